"""Features that are ready in a file, and where a store of features gets its rows."""

import abc
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from data_pipelines.cache import file_stamp
from data_pipelines.files import hdf5_array, open_hdf5, opening
from refexp_core.errors import InputError, local_path
from refexp_core.scene import Scene
from refexp_core.vision.encoder import Encoder as Encoder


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
