"""The models by name. A config's `model` section holds a name and that model's fields."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from mganet_jax import MGANet
from refexp_core.errors import InputError
from refexp_core.model import Model
from sgmn_jax import CNN, CNNLSTM, SGMN, SGMNLogic

MODELS: dict[str, type[Model]] = {
    "mganet": MGANet,
    "sgmn": SGMN,
    "logic": SGMNLogic,
    "cnn": CNN,
    "cnn_lstm": CNNLSTM,
}


def default_fields(name: str) -> dict[str, Any]:
    """The `model` section at the paper's sizes."""
    if name not in MODELS:
        raise InputError(f"unknown model {name!r}; the models are {', '.join(MODELS)}")
    not_settings = ("vocabulary_size", "parent", "name")
    fields = dataclasses.fields(MODELS[name])
    return {"name": name} | {f.name: f.default for f in fields if f.name not in not_settings}


def build_model(section: Mapping[str, Any], vocabulary_size: int) -> Model:
    fields = dict(section)
    return MODELS[fields.pop("name")](vocabulary_size=vocabulary_size, **fields)
