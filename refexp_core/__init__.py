"""What the models, the data pipelines and the exports share: scenes, batches, text and layers.

An export carries all of it that needs no JAX, unchanged, under the name `refexp_portable`. Those
modules therefore import each other relatively.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from .errors import InputError

if TYPE_CHECKING:
    from .exported.predictor import ExportedPredictor

__all__ = ["InputError", "load"]


def load(folder: str | Path) -> "ExportedPredictor":
    """A predictor with the weights of the `torch` or `onnx` export in `folder`."""
    from .exported.predictor import ExportedPredictor  # imports Pillow

    return ExportedPredictor(folder)
