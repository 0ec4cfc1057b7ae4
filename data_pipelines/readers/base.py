"""What a dataset's reader provides."""

import abc
import collections
import functools
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from data_pipelines.features import open_encoder
from data_pipelines.features.encoder import Encoder, FeatureFile, FeatureSource, ReadyFeatures
from data_pipelines.features.extractor import Extractor
from data_pipelines.image_paths import find_images
from refexp_core.errors import InputError, local_path
from refexp_core.scene import Scene, referent_boxes


class Reader(abc.ABC):
    """Turns a dataset's files into scenes. Making one reads nothing.

    Attributes:
        version: Raised whenever the same files would give other scenes, to retire cached ones.
        synthetic: Whether pictures and sentences are generated, so that every answer is exact.
        default_splits: The splits to train and to validate on.
        split_schemes: The values that `data.split_by` may take.
        checks_boxes: Whether `scenes` has checked the scale of its boxes already.
        compares_boxes: Whether it has gRefCOCO's measures, which match boxes one to one.
        notes: Counts of whatever `scenes` left out or could not match, by description.
    """

    version = 1
    synthetic = False
    default_splits = ("train", "val")
    split_schemes: tuple[str, ...] = ()
    checks_boxes = False
    compares_boxes = False

    def __init__(self, settings: ConfigDict) -> None:
        self.settings = settings
        self.notes: collections.Counter[str] = collections.Counter()

    @classmethod
    def defaults(cls, small: bool) -> dict[str, Any]:
        """The fields that this dataset sets in a config, whichever the model."""
        if not small:
            return {"data.features": "timm/resnet101.tv_in1k"}
        resnet = {"data.resnet.stages": (1, 2, 3), "data.resnet.size": 64}
        return {"data.features": "timm/resnet50.a1_in1k", **resnet}

    @abc.abstractmethod
    def splits(self) -> list[str]:
        """The splits that the source has; at least one, or an InputError."""

    @abc.abstractmethod
    def files(self, split: str) -> list[Path]:
        """The files that `scenes` reads. The cache hashes their content."""

    @abc.abstractmethod
    def scenes(self, split: str) -> Iterator[Scene]:
        """Every scene of the split, without features, in the same order each time."""

    def require_split(self, name: str) -> None:
        if name not in (splits := self.splits()):
            raise InputError(
                f"{self.settings.source or self.settings.dataset} has no split {name!r}; "
                f"it has {', '.join(splits)}"
            )

    def identity(self, split: str) -> Any:
        """Whatever decides the scenes besides `files`, in a form that JSON can hold."""
        return None

    def image_folder(self) -> Path:
        """The folder that `Scene.image` is relative to."""
        if self.settings.images:
            return _folder("data.images", self.settings.images)
        return self.usual_image_folder()

    def usual_image_folder(self) -> Path:
        return self.source

    def image_paths(self, names: Iterable[str]) -> Mapping[str, str]:
        """Where the pictures lie within `image_folder`, for those of `names` that may differ."""
        return find_images(names, self.image_folder()) if self.settings.images else {}

    def ready_features(self, split: str) -> FeatureSource:
        """The features that come with the dataset."""
        raise InputError(
            f"{self.settings.dataset} in this layout has no features of its own; "
            "set data.features to labels, patch, a ResNet or an HDF5 file"
        )

    @functools.cached_property
    def encoder(self) -> Encoder:
        return open_encoder(self.settings)

    def feature_source(self, split: str) -> FeatureSource | None:
        """What the encoder needs of this dataset; None for labels."""
        encoder = self.encoder
        if isinstance(encoder, Extractor):
            _ = encoder.fingerprint  # finds the weights, so that a mistake shows now
            return encoder.source(self.image_folder())
        if not isinstance(encoder, ReadyFeatures):
            return None
        if encoder.file:
            return FeatureFile(encoder.file)
        if self.settings.detections:
            raise InputError(
                "the dataset's own features describe its own boxes, not those of data.detections"
            )
        return self.ready_features(split)

    def categorized(self, scenes: list[Scene]) -> list[Scene]:
        """The scenes with any categories that are too costly to work out for training."""
        return scenes

    def target_boxes(self, split: str) -> Mapping[str, np.ndarray]:
        """Each expression's annotated boxes by its id, whatever the candidates are."""
        return referent_boxes(self.scenes(split))

    def has_candidates(self) -> bool:
        """False if the scenes hold their targets alone, among which choosing would be no test."""
        return True

    def has_detected_boxes(self) -> bool:
        """Whether the dataset's own candidates are a detector's."""
        return False

    def category_names(self) -> Mapping[str, str]:
        """The class names that a detection's `category_id` stands for."""
        return {}

    @property
    def source(self) -> Path:
        """The dataset's folder, which exists."""
        if not self.settings.source:
            raise InputError(
                f"{self.settings.dataset} needs data.source, the dataset's folder "
                "(--source in eval and score)"
            )
        return _folder("data.source", self.settings.source)


def _folder(field: str, name: str) -> Path:
    folder = local_path(name)
    if not folder.is_dir():
        problem = "is not a folder" if folder.exists() else "does not exist"
        raise InputError(f"{field} {folder} {problem}")
    return folder
