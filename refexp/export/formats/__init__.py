"""One module for each format, imported only when it is asked for."""

import importlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol, cast

import numpy as np

from refexp.export.front_end import FrontEnd
from refexp.run import Run
from refexp_core.errors import InputError

Inputs = Mapping[str, np.ndarray]
Scorer = Callable[[Inputs], Mapping[str, Any]]

NAMES = ("safetensors", "torch", "onnx", "stablehlo", "saved_model")
_EXTRAS = ("torch", "onnx")


class Format(Protocol):
    USAGE: str  # code that gets `scores` from `inputs`, within the export's folder

    def write(self, run: Run, variables: Any, folder: Path) -> None:
        """Adds the model to a folder that holds its settings already."""

    def load(self, folder: Path) -> Scorer:
        """The model that was written, in its own framework."""


class PictureFormat(Format, Protocol):
    """One that `refexp_portable.load` runs."""

    def write_networks(self, front: FrontEnd, folder: Path) -> None:
        """Adds the pretrained networks that the export does not merely name."""


def load(name: str) -> Format:
    if name not in NAMES:
        raise InputError(f"unknown format {name!r}; the formats are {', '.join(NAMES)}")
    try:
        return cast(Format, importlib.import_module(f"{__name__}.{name}"))
    except ModuleNotFoundError as error:
        install = f"'refexp-jax[{name}]'" if name in _EXTRAS else error.name
        raise InputError(f"the {name} format needs {error.name}: pip install {install}") from None
