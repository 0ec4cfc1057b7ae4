"""Finds the object in an image that a sentence refers to, and shows its reasoning."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from refexp_core.errors import InputError

if TYPE_CHECKING:
    from refexp.configs import get_config
    from refexp.evaluation.command import evaluate
    from refexp.export.command import export_run
    from refexp.export.importing import import_run
    from refexp.prediction.predictor import load
    from refexp.sweep.command import run_sweep
    from refexp.training.command import train

# XLA logs pages of false alarms about CPU features whenever it loads cached code. Real failures
# are raised as exceptions.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

# Imported on first use, so that the command line starts without JAX.
_HOMES = {
    "evaluate": "refexp.evaluation.command",
    "export_run": "refexp.export.command",
    "get_config": "refexp.configs",
    "import_run": "refexp.export.importing",
    "load": "refexp.prediction.predictor",
    "run_sweep": "refexp.sweep.command",
    "train": "refexp.training.command",
}

__all__ = [
    "InputError",
    "evaluate",
    "export_run",
    "get_config",
    "import_run",
    "load",
    "run_sweep",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'refexp' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
