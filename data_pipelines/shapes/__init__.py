"""The built-in dataset: seeded CLEVR-like pictures with referring expressions."""

from data_pipelines.shapes.settings import SplitSettings
from data_pipelines.shapes.writing import write_split

__all__ = ["SplitSettings", "write_split"]
