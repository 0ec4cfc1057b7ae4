"""Referring expressions from scene graphs, as in section 4 of the SGMN paper.

`facts` prepares a scene graph by the word `lists`; `sampling` draws patterns in the `layouts` and
keeps those that `matching` finds unique; `balancing` picks among them; `templates` and `programs`
spell them out; `writing` stores them. `pipeline` runs all this in order.
"""

from data_pipelines.generator.pipeline import generate
from data_pipelines.generator.settings import GeneratorSettings

__all__ = ["GeneratorSettings", "generate"]
