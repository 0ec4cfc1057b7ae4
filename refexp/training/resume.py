"""Whether a command may go on with an existing run."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from refexp.run import Run
from refexp.settings import Settings, flatten
from refexp_core.errors import InputError
from refexp_core.scene import Scene

_LENGTH = ("train.steps", "train.epochs")
# Where things lie may change when a run moves to another machine. What they hold may not.
_PLACES = ("data.source", "data.cache_dir")


def lasting_fields(settings: Settings) -> dict[str, Any]:
    """Those that are the same on every machine."""
    return {name: value for name, value in flatten(settings.to_dict()) if name not in _PLACES}


def check_same_config(run: Run, settings: Settings) -> None:
    if not run.training_data:
        raise InputError(
            f"{run.folder} was imported, so it has no training to resume; to train it further, "
            f"use a new workdir and --config.train.init_from={run.folder}"
        )
    old, new = dict(flatten(run.settings.to_dict())), dict(flatten(settings.to_dict()))
    differing = [name for name in old | new if old.get(name) != new.get(name)]
    if "model.name" in differing:
        differing = ["model.name"]
    refused = [name for name in differing if name not in _LENGTH + _PLACES]
    if refused:
        changes = (f"{name} ({old.get(name)!r}, now {new.get(name)!r})" for name in refused)
        raise InputError(
            f"{run.folder} was started with another config: {', '.join(changes)}. "
            "Only train.steps and train.epochs may grow; otherwise use a new workdir"
        )


def check_same_data(run: Run, settings: Settings, scenes: Sequence[Scene]) -> None:
    old, new = run.training_data, fingerprint(scenes)
    # Features extracted again on other hardware differ in their last digits.
    if old["annotations"] != new["annotations"] or not np.allclose(
        old["feature_sample"], new["feature_sample"], rtol=1e-2, atol=1e-4
    ):
        raise InputError(
            f"{run.folder} was started on other training data than data.source "
            f"({settings.data.source or settings.data.dataset}) now gives; use a new workdir"
        )


def fingerprint(scenes: Sequence[Scene]) -> dict[str, Any]:
    digest = hashlib.sha256()
    for scene in scenes:
        expressions = [(e.text, tuple(map(int, e.referents))) for e in scene.expressions]
        digest.update(ascii((scene.id, scene.labels, expressions)).encode())
        digest.update(np.asarray(scene.boxes, "<f4").tobytes())
    sample = (scene.features for scene in scenes[:: max(1, len(scenes) // 16)])
    means = [float(np.abs(features).mean()) for features in sample if features is not None]
    return {"annotations": digest.hexdigest(), "feature_sample": means}
