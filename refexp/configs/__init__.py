"""The bundled configs, named `MODEL:DATASET[,small]`. Each model has a file here."""

import importlib

from ml_collections import ConfigDict

from refexp import settings
from refexp.configs import datasets
from refexp_core.errors import InputError


def get_config(name: str) -> ConfigDict:
    """A locked config: the paper's sizes and recipe, or with `small` one for a laptop."""
    model, colon, rest = name.partition(":")
    dataset, comma, size = rest.partition(",")
    if not colon or (comma and size != "small"):
        raise InputError(f"unknown config {name!r}: give MODEL:DATASET[,small] or a .py file")
    if dataset not in datasets.NAMES:
        known = ", ".join(datasets.NAMES)
        raise InputError(f"unknown dataset {dataset!r} in {name!r}; the datasets are {known}")
    config = ConfigDict(settings.defaults(model, dataset)).lock()
    datasets.configure(config, small=bool(size))
    importlib.import_module(f"refexp.configs.{model}").configure(config, small=bool(size))
    return config
