"""Generates referring expressions from scene graphs, as in section 4 of the SGMN paper.

`matching` finds the objects that an expression fits. `sampling` fills the `layouts` with parts of
a scene graph and keeps a balanced set of those that fit one object. `wording` puts them into
English, and `writing` stores them. `pipeline` runs these steps in order.
"""

from data_pipelines.generator.pipeline import GeneratorSettings, generate

__all__ = ["GeneratorSettings", "generate"]
