"""The built-in dataset: seeded CLEVR-like pictures with referring expressions.

A new construction needs its meaning and program in `phrases`, a method of `composing.Composer`, its
English in `grammar`, and a category in `dataset`. `everyday` has the other wording.
"""

from data_pipelines.shapes.dataset import SplitSettings, write_split

__all__ = ["SplitSettings", "write_split"]
