"""The models in PyTorch, on padded batches. Equation numbers are those of each model's paper."""

import json
from pathlib import Path
from types import SimpleNamespace

import torch

from .layers import Model
from .logic import SGMNLogic
from .mganet import MGANet
from .open_logic import OpenLogic
from .sgmn import CNN, CNNLSTM, SGMN

MODELS: dict[str, type[Model]] = {
    "mganet": MGANet,
    "sgmn": SGMN,
    "logic": SGMNLogic,
    "open_logic": OpenLogic,
    "cnn": CNN,
    "cnn_lstm": CNNLSTM,
}


def build_model(folder: str | Path) -> Model:
    """The model that the export in `folder` describes, with new weights."""
    facts, config, names = (
        json.loads(Path(folder, f"{name}.json").read_bytes())
        for name in ("export", "config", "vocabulary")
    )
    sizes = {"vocabulary_size": len(names["words"]), "feature_size": facts["feature_size"]}
    fields = SimpleNamespace(**config["model"], **sizes, rules=facts.get("rules", ()))
    return MODELS[fields.name](fields)


def load_model(folder: str | Path) -> Model:
    """The model of a `torch` export, in evaluation mode."""
    model = build_model(folder)
    model.load_state_dict(torch.load(Path(folder, "model.pt"), weights_only=True))
    return model.eval()
