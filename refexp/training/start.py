"""A new run's first weights: random, or another run's with more words and labels than it knew."""

import logging
from pathlib import Path
from typing import Any

import jax
import numpy as np
from flax import traverse_util
from ml_collections import ConfigDict

from data_pipelines.features import open_encoder
from refexp.config import flatten
from refexp.run import Run
from refexp.training.glove import with_glove
from refexp_core.batch import Batch
from refexp_core.errors import InputError
from refexp_core.model import Model

logger = logging.getLogger(__name__)

# These change how a model trains or which parts it has, but not what its weights mean.
_FREE_FIELDS = (
    *("dropout", "feature_dropout", "word_dropout", "box_noise"),
    *("answer", "none_above", "gates", "location"),
)


def first_weights(run: Run, batch: Batch, parent: Run | None) -> dict[str, Any]:
    """Random, but for what the parent run and GloVe give."""
    variables = initial_variables(run.model, batch, run.config.seed)
    if parent:
        variables = inherit(variables, run, parent)
    if run.config.text.glove:
        layers = [layer for layer in variables["params"].values() if isinstance(layer, dict)]
        encoder = next((layer for layer in layers if "embedding" in layer), None)
        if encoder is None:
            raise InputError("text.glove is set, but this model has no word vectors")
        path, first = Path(run.config.text.glove), len(parent.preprocessor.words) if parent else 0
        encoder["embedding"] = with_glove(encoder["embedding"], run.preprocessor.words, path, first)
    return variables


def initial_variables(model: Model, batch: Batch, seed: int) -> dict[str, Any]:
    # Under jit the forward pass is dead code. The rest runs once, so it is not worth optimising.
    initialise = jax.jit(model.init, compiler_options={"xla_backend_optimization_level": 0})
    return jax.device_get(dict(initialise(jax.random.key(seed), batch)))


def check_fits(parent: Run, config: ConfigDict) -> None:
    """Refuses a run whose weights would mean something else under this config."""
    free = _FREE_FIELDS + (("phrasing",) if parent.preprocessor.phraser.follows_graphs else ())
    theirs, ours = (
        dict(flatten({"model": each.model, "data": open_encoder(each.data).settings}))
        for each in (parent.config, config)
    )
    names = ["model.name"] if theirs["model.name"] != ours["model.name"] else theirs
    changes = [
        f"{name}={theirs[name]!r}"
        for name in names
        if theirs[name] != ours.get(name, theirs[name]) and name.split(".")[-1] not in free
    ]
    if changes:
        raise InputError(f"to start from {parent.folder}, set its {', '.join(changes)}")


def inherit(fresh: dict[str, Any], run: Run, parent: Run) -> dict[str, Any]:
    """The parent's variables, and fresh ones for new words, new labels and new parts."""
    ours, theirs = run.preprocessor, parent.preprocessor
    new_labels = ours.feature_size - theirs.feature_size
    if bool(ours.labels) != bool(theirs.labels) or (new_labels and not ours.labels):
        raise InputError(
            f"{parent.folder} was trained on other features: "
            f"{theirs.feature_size} numbers of {parent.config.data.features}, "
            f"not {ours.feature_size} of {run.config.data.features}"
        )
    old = traverse_util.flatten_dict(parent.variables())
    variables = traverse_util.flatten_dict(fresh)
    for path in variables.keys() & old.keys():
        if variables[path].shape == old[path].shape:
            variables[path] = old[path]
            continue
        inherited = np.ones(len(variables[path]), bool)
        if path[-1] == "embedding":
            inherited[len(theirs.words) :] = False
        else:
            for offset in run.model.feature_offsets(path[1], ours.feature_size):
                inherited[offset + theirs.feature_size : offset + ours.feature_size] = False
        variables[path] = variables[path].copy()
        variables[path][inherited] = old[path]
    new_words = len(ours.words) - len(theirs.words)
    new_parts = sorted({path[1] for path in variables.keys() - old.keys()})
    logger.info(
        f"starting from {parent.folder}, with {new_words:,} new words, {new_labels:,} new labels "
        f"and these new parts: {', '.join(new_parts) or 'none'}"
    )
    return traverse_util.unflatten_dict(variables)
