"""What describes a dataset's objects to a model: labels, a file of features, or pixels."""

import abc
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from ml_collections import ConfigDict
from PIL import Image

from data_pipelines.cache import file_stamp
from data_pipelines.files import hdf5_array, open_hdf5, opening
from refexp_core.errors import InputError, local_path
from refexp_core.scene import Scene


class Encoder:
    """What `data.features` stands for. Making one loads nothing.

    Attributes:
        needs: What an object must come with.
        data: The config's `data` section.
        name: For reports.
    """

    needs: ClassVar[Literal["labels", "features", "pixels"]]

    def __init__(self, data: ConfigDict) -> None:
        self.data, self.name = data, data.features

    @property
    def settings(self) -> dict[str, Any]:
        """The fields of `data` that decide what the features mean."""
        return {"features": self.data.features}

    @property
    def fingerprint(self) -> Any:
        """All but its code that decides the output, fit for JSON. The cache goes by it."""
        return self.settings

    def propose(self, picture: Image.Image) -> np.ndarray | None:
        """Candidate boxes for a picture that comes without any; None if it cannot find objects."""
        return None

    def embed_phrases(self, phrases: Sequence[str]) -> np.ndarray:
        """`[phrases, size]`, for a model that reads embeddings."""
        raise InputError(f"the model reads phrase embeddings, but {self.name} embeds no text")

    def store_phrases(self, phrases: Sequence[str]) -> None:
        """Says that a dataset's phrases are about to be embedded, for an encoder with a cache."""

    def describe_classes(self, names: Sequence[str]) -> np.ndarray:
        """`[names, size]`: what is known of an object of each class without its picture."""
        raise InputError(f"train.mix_labels is set, but {self.name} describes no classes")


class Labels(Encoder):
    """An object's annotated class and attributes. The run's vocabulary gives each a place."""

    needs = "labels"


class ReadyFeatures(Encoder):
    """Features that someone else computed: those in `file`, or else the dataset's own."""

    needs = "features"

    def __init__(self, data: ConfigDict, file: str = "") -> None:
        super().__init__(data)
        self.file = local_path(file) if file else None
        self.name = self.file.name if self.file else "release"

    @property
    def settings(self) -> dict[str, Any]:
        return {}  # all that can be checked is their size


class FeatureSource(abc.ABC):
    """Where the store gets the features of scenes that each have at least one object."""

    @abc.abstractmethod
    def identity(self, scenes: Sequence[Scene]) -> Any:
        """Whatever decides the features besides the scenes' ids and boxes, fit for JSON."""

    @abc.abstractmethod
    def rows(self, scenes: Sequence[Scene]) -> Generator[np.ndarray, None, None]:
        """`[objects, size]` for each scene in turn, holding only a few in memory."""


class FeatureFile(FeatureSource):
    """An HDF5 file with one `[objects, size]` array for each image, named by the image's id."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def identity(self, scenes: Sequence[Scene]) -> Any:
        return file_stamp(self.path)

    def rows(self, scenes: Sequence[Scene]) -> Generator[np.ndarray, None, None]:
        with open_hdf5(self.path) as file, opening(self.path):
            for scene in scenes:
                array = hdf5_array(file, scene.id)
                if array.ndim != 2 or len(array) != len(scene.boxes) or not array.size:
                    raise InputError(
                        f"{self.path} has the shape {array.shape} for image {scene.id}, "
                        f"which needs a row for each of its {len(scene.boxes)} boxes"
                    )
                yield array[()]
