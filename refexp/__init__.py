"""Finds the object in an image that a sentence refers to, and shows its reasoning."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from refexp_core.errors import InputError

if TYPE_CHECKING:
    from refexp.config import default_config as default_config
    from refexp.config_files import get_config as get_config
    from refexp.data import build_model as build_model
    from refexp.data import builder as builder
    from refexp.data import dataset as dataset
    from refexp.evaluation.evaluate import evaluate as evaluate
    from refexp.evaluation.scoring import score as score
    from refexp.export.exporting import export_run as export_run
    from refexp.export.importing import import_run as import_run
    from refexp.prediction.predictor import load as load
    from refexp.registry import register as register
    from refexp.sweep import run_sweep as run_sweep
    from refexp.training.train import train as train

# XLA logs pages of false alarms about CPU features whenever it loads cached code. Real failures
# are raised as exceptions.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

# Imported on first use, so that the command line starts without JAX.
_HOMES = {
    "build_model": "refexp.data",
    "builder": "refexp.data",
    "dataset": "refexp.data",
    "default_config": "refexp.config",
    "evaluate": "refexp.evaluation.evaluate",
    "export_run": "refexp.export.exporting",
    "get_config": "refexp.config_files",
    "import_run": "refexp.export.importing",
    "load": "refexp.prediction.predictor",
    "register": "refexp.registry",
    "run_sweep": "refexp.sweep",
    "score": "refexp.evaluation.scoring",
    "train": "refexp.training.train",
}
__all__ = ["InputError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'refexp' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
