"""Starting from another run's weights, with more words and labels than it knew."""

import logging
from typing import Any

import numpy as np
from flax import traverse_util

from data_pipelines.features import is_feature_file
from refexp.run import Run
from refexp.settings import Settings, flatten
from refexp_core.errors import InputError

logger = logging.getLogger(__name__)

# These change how a model trains or which parts it has, but not what its weights mean.
_FREE_FIELDS = ("dropout", "feature_dropout", "box_noise", "answer", "gates", "location")


def check_fits(parent: Run, settings: Settings) -> None:
    """Refuses a run whose weights would mean something else under these settings."""
    free = _FREE_FIELDS + (("phrasing",) if parent.encoder.reader.follows_graphs else ())
    theirs, ours = _meaning(parent.settings), _meaning(settings)
    names = ["model.name"] if theirs["model.name"] != ours["model.name"] else theirs
    changes = [
        f"{name}={theirs[name]!r}"
        for name in names
        if theirs[name] != ours.get(name, theirs[name]) and name.split(".")[-1] not in free
    ]
    if changes:
        raise InputError(f"to start from {parent.folder}, set its {', '.join(changes)}")


def _meaning(settings: Settings) -> dict[str, Any]:
    data = settings.to_dict()["data"]
    if data["features"] == "labels":
        features = {"features": "labels"}
    elif data["features"] == "release" or is_feature_file(data["features"]):
        features = {}  # all that can be checked is their size
    else:
        extractor = "patch_size" if data["features"] == "patch" else "resnet"
        features = {field: data[field] for field in ("features", extractor)}
    return dict(flatten({"model": settings.model, "data": features}))


def inherit(fresh: dict[str, Any], run: Run, parent: Run) -> dict[str, Any]:
    """The parent's variables, and fresh ones for new words, new labels and new parts."""
    new_labels = run.feature_size - parent.feature_size
    if bool(run.encoder.labels) != bool(parent.encoder.labels) or (
        new_labels and not run.encoder.labels
    ):
        raise InputError(
            f"{parent.folder} was trained on other features: "
            f"{parent.feature_size} numbers of {parent.settings.data.features}, "
            f"not {run.feature_size} of {run.settings.data.features}"
        )
    old = traverse_util.flatten_dict(parent.variables())
    variables = traverse_util.flatten_dict(fresh)
    for path in variables.keys() & old.keys():
        if variables[path].shape == old[path].shape:
            variables[path] = old[path]
            continue
        inherited = np.ones(len(variables[path]), bool)
        if path[-1] == "embedding":
            inherited[len(parent.encoder.words) :] = False
        else:
            for offset in run.model.feature_offsets(path[1], run.feature_size):
                inherited[offset + parent.feature_size : offset + run.feature_size] = False
        variables[path] = variables[path].copy()
        variables[path][inherited] = old[path]
    new_words = len(run.encoder.words) - len(parent.encoder.words)
    new_parts = sorted({path[1] for path in variables.keys() - old.keys()})
    logger.info(
        f"starting from {parent.folder}, with {new_words:,} new words, {new_labels:,} new labels "
        f"and these new parts: {', '.join(new_parts) or 'none'}"
    )
    return traverse_util.unflatten_dict(variables)
