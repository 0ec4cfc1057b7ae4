"""A config's fields, with their defaults and their checks. A `ConfigDict` is its only form."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from data_pipelines.features import ENCODERS
from data_pipelines.readers import reader_class
from data_pipelines.readers.mganet_release import set_release_recipe
from data_pipelines.settings import DataSettings, check_resnet
from refexp import migrations, registry
from refexp.optimizer import OPTIMIZERS
from refexp_core.errors import InputError, local_path
from refexp_core.layers import PRECISIONS

_PATHS = (
    *("data.source", "data.images", "data.cache_dir", "data.detections"),
    *("text.glove", "text.graphs"),
)
_PATHS_OR_NAMES = ("data.features", "train.init_from")
_FRACTIONS = ("dropout", "none_above", "beta1", "beta2")
_POSITIVE = (
    *("_size", "_layers", ".width", ".pool_length", ".neighbours", ".min_count", ".epochs"),
    *(".images_per_batch", ".learning_rate", ".patience", ".checkpoint_every", ".log_every"),
    *(".keep_checkpoints", ".micro_batches", ".padding"),
)
_MIXES = ("train.mix", "train.mix_labels")
_CHOICES = {
    "data.boxes": ("given", "proposed", "both"),
    "train.optimizer": tuple(OPTIMIZERS),
    "train.schedule": ("constant", "cosine", "plateau"),
    "train.precision": PRECISIONS,
}


def _fields(model: str, dataset: str) -> ConfigDict:
    config = ConfigDict()
    config.seed = 0
    config.model = registry.model_fields(model)
    config.data = DataSettings(dataset)

    config.text = text = ConfigDict()
    text.min_count = 1  # words in fewer training expressions than this are unknown
    text.glove = ""  # a GloVe text file that the word vectors start from
    text.require_glove = False  # refuse to start without one
    text.graphs = ""  # language graphs, one a line, that replace the parser's

    config.train = train = ConfigDict()
    train.split = ""  # by default the dataset's own
    train.validation_split = ""
    train.init_from = ""  # a run, an export or `bundled`, whose weights this one starts from
    train.mix = ()  # more datasets, each as "DATASET:FOLDER"; steps go to all in turn
    train.mix_labels = ()  # the same for datasets without pictures, which teach by their classes
    train.most_objects = 0  # images with more are left out; 0: none is
    train.most_words = 0  # and likewise the expressions with more words
    train.one_referent = False  # and those with none or several, as for a model that ranks
    train.steps = 0  # 0: as many as `epochs` take
    train.epochs = 50

    train.images_per_batch = 30
    train.images_without_pictures = 0  # in a batch of `mix_labels`; 0: as in any other
    train.expressions_per_image = 0  # the most that an image brings to a batch; 0: all
    train.pairs_per_batch = 50_000  # of objects, counted for each expression; 0: any number
    train.padding = 2.0  # standard deviations of room in a batch; one that needs more compiles anew
    train.micro_batches = 1  # a device takes its shard in so many parts, and sums their gradients
    train.precision = "float32"  # of the matrix products in a training step
    train.augment = {"mirror": False, "hide_lookalikes": 0.0, "class_names": 0.0}
    train.augment.generated = 0  # sentences for each image: class names, plurals, absent things
    train.augment.composed = 0  # and with ranks, relations, negations and unions
    train.augment.detected_names = 0  # and about things that only the encoder has found

    train.optimizer = "adam"
    train.beta1 = 0.9
    train.beta2 = 0.999
    train.clip_value = 0.3  # 0: gradients are not clipped
    train.weight_decay = 0.0
    train.learning_rate = 1e-4
    train.schedule = "constant"
    train.warmup_steps = 0
    train.patience = 3  # validations without a better score before `plateau` cuts the rate
    train.freeze = ()  # parts of the model, such as "encoder.embedding"
    train.part_rates = ()  # multiples of the rate, such as "encoder=0.1"

    train.validate_every = 0  # in steps; 0: after each epoch
    train.checkpoint_every = 500
    train.keep_checkpoints = 2  # the latest ones, beside the best
    train.log_every = 25
    return config.lock()


def default_config(model: str, argument: str) -> ConfigDict:
    """What a recipe starts from: every field's default, and those of `DATASET[,small]`."""
    dataset, comma, size = argument.partition(",")
    if comma and size != "small":
        raise InputError(f"unknown config {model}:{argument}; give MODEL:DATASET[,small]")
    config = _fields(model, dataset)
    config.update_from_flattened_dict(reader_class(dataset).defaults(small=bool(size)))
    return config


def complete(given: ConfigDict | Mapping[str, Any]) -> ConfigDict:
    """A checked copy, in which missing fields have their defaults and paths are absolute."""
    fields = migrations.upgraded_fields(dict(flatten(given)))
    if not fields.get("model.name"):
        raise InputError(f"model.name is not set; the models are {', '.join(registry.MODELS)}")
    config = _fields(str(fields["model.name"]), str(fields.get("data.dataset", "")))
    for name, value in fields.items():
        config.update_from_flattened_dict({name: _checked(name, value, field_value(config, name))})
    check_resnet(config.data.resnet)
    for name in _PATHS + _PATHS_OR_NAMES:
        path = local_path(config[name])
        if config[name] and (name in _PATHS or (config[name] not in ENCODERS and path.exists())):
            config.update_from_flattened_dict({name: str(path.absolute())})
    for name in _MIXES:
        entries = (f"{dataset}:{folder}" for dataset, folder in mixed_datasets(config[name]))
        config.update_from_flattened_dict({name: tuple(entries)})
    set_release_recipe(config.data)
    return config


def without_paths(config: ConfigDict) -> ConfigDict:
    """A copy with nothing that tells where files lie on their owner's machine."""
    cleared = config.copy_and_resolve_references()
    for name in _PATHS + _PATHS_OR_NAMES:
        if (path := Path(config[name])).is_absolute():
            cleared.update_from_flattened_dict({name: path.name if name == "data.features" else ""})
    for name in _MIXES:
        datasets = tuple(dataset for dataset, _ in mixed_datasets(config[name]))
        cleared.update_from_flattened_dict({name: datasets})
    cleared.text.graphs = "graphs.jsonl" if config.text.graphs else ""
    return cleared


def mixed_datasets(entries: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """The name and the absolute folder, if any, in each entry of `train.mix` or `mix_labels`."""
    for entry in entries:
        dataset, _, folder = entry.partition(":")
        yield dataset, folder and str(local_path(folder).absolute())


def flatten(config: ConfigDict | Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each field's dotted name and its value."""
    for key, value in config.items():
        if isinstance(value, ConfigDict | Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def field_value(config: ConfigDict, name: str) -> Any:
    """The value under a dotted name. The error for any other name lists the fields that exist."""
    value = config
    path: list[str] = []
    for key in name.split("."):
        if not isinstance(value, ConfigDict):
            raise InputError(f"unknown config field {name}; {'.'.join(path)} has no fields")
        if key not in value:
            where = f"the fields of {'.'.join(path)}" if path else "the top-level fields"
            unknown = ".".join([*path, key])
            raise InputError(f"unknown config field {unknown}; {where} are {', '.join(value)}")
        value, path = value[key], [*path, key]
    if isinstance(value, ConfigDict):
        raise InputError(f"{name} is a section; its fields are {', '.join(value)}")
    return value


def _checked(name: str, value: Any, like: Any) -> Any:
    kind = type(like)
    if (kind, type(value)) in ((tuple, list), (float, int)):
        value = kind(value)
    elif type(value) is not kind:
        raise InputError(f"{name} must be of type {kind.__name__}, not {value!r}")
    if kind is tuple and any(type(item) is not type((*like, "")[0]) for item in value):
        raise InputError(f"{name} must hold values like {(*like, 'text')[0]!r}, not {value}")
    if name in _CHOICES and value not in _CHOICES[name]:
        raise InputError(f"{name} is {value!r}; choose from {', '.join(_CHOICES[name])}")
    if kind not in (int, float) or name.startswith("data."):
        return value
    if not (math.isfinite(value) and (value >= 0 or like < 0)):
        raise InputError(f"{name} must be a number of 0 or more, not {value}")
    if name.endswith(_POSITIVE) and value == 0 != like:
        raise InputError(f"{name} must be above 0")
    if name.endswith(_FRACTIONS) and value >= 1:
        raise InputError(f"{name} must be below 1, not {value}")
    if name == "seed" and value >= 2**31:
        raise InputError(f"seed must be below {2**31}")
    return value
