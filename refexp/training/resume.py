"""Whether a command may go on with an existing run."""

import logging
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from data_pipelines.examples import Selection
from refexp import migrations
from refexp.config import flatten
from refexp.run import Run
from refexp_core.errors import InputError

logger = logging.getLogger(__name__)

_LENGTH = ("train.steps", "train.epochs")
# Where things lie may change when a run moves to another machine. What they hold may not.
_PLACES = ("data.source", "data.images", "data.cache_dir")


def lasting_fields(config: ConfigDict) -> dict[str, Any]:
    """Those that are the same on every machine."""
    return {name: value for name, value in flatten(config) if name not in _PLACES}


def match_config(run: Run, config: ConfigDict) -> None:
    """Refuses another config than the run's. Where the recipes have changed, the run's holds."""
    if not run.training_data:
        raise InputError(
            f"{run.folder} was imported, so it has no training to resume; to train it further, "
            f"use a new workdir and --config.train.init_from={run.folder}"
        )
    run.pass_on_normalization(config)
    for name in migrations.CHANGED_RECIPE_FIELDS if run.first_format_version == 1 else ():
        if config[name] != run.config[name]:
            logger.info(f"release 0.1.0 started this run, so it keeps {name}={run.config[name]}")
            config.update_from_flattened_dict({name: run.config[name]})
    old, new = lasting_fields(run.config), lasting_fields(config)
    differing = [name for name in old | new if old.get(name) != new.get(name)]
    if "model.name" in differing:
        differing = ["model.name"]
    if refused := [name for name in differing if name not in _LENGTH]:
        changes = (f"{name} ({old.get(name)!r}, now {new.get(name)!r})" for name in refused)
        raise InputError(
            f"{run.folder} was started with another config: {', '.join(changes)}. "
            "Only train.steps and train.epochs may grow; otherwise use a new workdir"
        )


def check_same_data(run: Run, config: ConfigDict, training: Selection) -> None:
    old, new = run.training_data, training.fingerprint()
    # Features extracted again on other hardware differ in their last digits.
    if old["annotations"] != new["annotations"] or not np.allclose(
        old["feature_sample"][: len(new["feature_sample"])],
        new["feature_sample"],
        rtol=1e-2,
        atol=1e-4,
    ):
        raise InputError(
            f"{run.folder} was started on other training data than data.source "
            f"({config.data.source or config.data.dataset}) now gives; use a new workdir"
        )
