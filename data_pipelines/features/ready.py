"""Features that someone else computed."""

from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from data_pipelines.cache import file_stamp
from data_pipelines.features.source import FeatureSource
from data_pipelines.files import hdf5_array, open_hdf5, opening
from refexp_core.errors import InputError
from refexp_core.scene import Scene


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
