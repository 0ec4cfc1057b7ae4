"""A config, checked and completed: the form that the rest of the code reads."""

import dataclasses
import math
from collections.abc import Iterator, Mapping
from typing import Any

from data_pipelines.readers.mganet_release import with_release_recipe
from data_pipelines.settings import DataSettings
from refexp import models
from refexp_core.errors import InputError, local_path
from refexp_core.layers.precision import PRECISIONS


@dataclasses.dataclass(frozen=True)
class TextSettings:
    min_count: int = 1  # words in fewer training expressions than this are unknown
    glove: str = ""  # a GloVe text file that the word vectors start from
    graphs: str = ""  # language graphs, one a line, that replace the parser's


@dataclasses.dataclass(frozen=True)
class TrainSettings:
    steps: int = 0  # 0: as many as `epochs` take
    epochs: int = 50
    images_per_batch: int = 30
    expressions_per_image: int = 0  # the most that an image brings to a batch; 0: all
    pairs_per_batch: int = 0  # the most pairs of objects, counted for each expression; 0: any
    micro_batches: int = 1  # a device takes its share in so many parts, and sums their gradients
    precision: str = "float32"  # of the wide layers' matrix products in a training step
    learning_rate: float = 1e-4
    schedule: str = "constant"
    warmup_steps: int = 0
    patience: int = 3  # validations without a better score before `plateau` cuts the rate
    beta1: float = 0.9
    beta2: float = 0.999
    clip_value: float = 0.3  # 0: gradients are not clipped
    weight_decay: float = 0.0
    init_from: str = ""  # another run, or an export, whose weights this one starts from
    split: str = ""  # "": the dataset's training split
    validation_split: str = ""  # "": the dataset's validation split
    validate_every: int = 0  # in steps; 0: after each epoch
    checkpoint_every: int = 500
    keep_checkpoints: int = 2  # the latest ones, beside the best
    log_every: int = 25


@dataclasses.dataclass(frozen=True)
class Settings:
    seed: int
    model: dict[str, Any]
    data: DataSettings
    text: TextSettings
    train: TrainSettings

    @classmethod
    def from_dict(cls, config: Mapping[str, Any]) -> "Settings":
        """Missing fields get their defaults, and paths become absolute."""
        fields = dict(flatten(config))
        model, dataset = (str(fields.get(name, "")) for name in ("model.name", "data.dataset"))
        if not model:
            raise InputError(f"model.name is not set; the models are {', '.join(models.MODELS)}")
        given = _completed(defaults(model, dataset), config)
        for name, value in flatten(given):
            _check_range(name, value)
        for section, field in _PATHS:
            value = given[section][field]
            path = local_path(value)
            is_name = value in _FEATURE_KINDS or not path.exists()
            if value and not (field in _PATHS_OR_NAMES and is_name):
                given[section][field] = str(path.absolute())
        return cls(
            seed=given["seed"],
            model=given["model"],
            data=with_release_recipe(DataSettings.from_dict(given["data"])),
            text=TextSettings(**given["text"]),
            train=TrainSettings(**given["train"]),
        )

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


def defaults(model: str, dataset: str) -> dict[str, Any]:
    """Every field of a config, with its default."""
    data = DataSettings(dataset=dataset)
    return Settings(
        0, models.default_fields(model), data, TextSettings(), TrainSettings()
    ).to_dict()


def flatten(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each field's dotted name and its value."""
    for key, value in config.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def unknown_field(prefix: str, key: str, section: Mapping[str, Any]) -> InputError:
    where = f"the fields of {prefix[:-1]}" if prefix else "the top-level fields"
    return InputError(f"unknown config field {prefix}{key}; {where} are {', '.join(section)}")


_PATHS = (
    *(("data", field) for field in ("source", "images", "cache_dir", "detections", "features")),
    *(("text", field) for field in ("glove", "graphs")),
    ("train", "init_from"),
)
_PATHS_OR_NAMES = ("features", "init_from")
_FEATURE_KINDS = ("labels", "patch", "release")
_FRACTIONS = ("dropout", "beta1", "beta2")
_POSITIVE = (
    *("_size", "_layers", ".width", ".pool_length", ".neighbours", ".min_count", ".epochs"),
    *(".images_per_batch", ".learning_rate", ".patience", ".checkpoint_every", ".log_every"),
    *(".keep_checkpoints", ".micro_batches"),
)
_CHOICES = {"train.schedule": ("constant", "cosine", "plateau"), "train.precision": PRECISIONS}


def _completed(base: dict[str, Any], given: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    completed = dict(base)
    for key, value in given.items():
        if key not in base:
            raise unknown_field(prefix, key, base)
        kind = type(base[key])
        if kind is dict and isinstance(value, Mapping):
            value = _completed(base[key], value, f"{prefix}{key}.")
        elif (kind, type(value)) in ((tuple, list), (list, tuple), (float, int)):
            value = kind(value)
        elif type(value) is not kind:
            raise InputError(f"{prefix}{key} must be of type {kind.__name__}, not {value!r}")
        if kind is tuple and base[key] and any(type(x) is not type(base[key][0]) for x in value):
            raise InputError(f"{prefix}{key} must hold values like {base[key][0]!r}, not {value}")
        completed[key] = value
    return completed


def _check_range(name: str, value: Any) -> None:
    if name in _CHOICES and value not in _CHOICES[name]:
        raise InputError(f"{name} is {value!r}; choose from {', '.join(_CHOICES[name])}")
    if type(value) not in (int, float) or name.startswith("data."):
        return
    if not (math.isfinite(value) and value >= 0):
        raise InputError(f"{name} must be a number of 0 or more, not {value}")
    if name.endswith(_POSITIVE) and value == 0:
        raise InputError(f"{name} must be above 0")
    if name.endswith(_FRACTIONS) and value >= 1:
        raise InputError(f"{name} must be below 1, not {value}")
    if name == "seed" and value >= 2**31:
        raise InputError(f"seed must be below {2**31}")
