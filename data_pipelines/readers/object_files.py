"""Objects in the layout of GQA's feature release, which Ref-Reasoning shares.

`NAME_info.json` gives each image's size and its row in one of the files `NAME_0.h5`, `NAME_1.h5`
and so on, whose `bboxes` and `features` are padded to the same number of objects.
"""

import contextlib
import dataclasses
import functools
from collections.abc import Generator, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from data_pipelines import files
from data_pipelines.cache import file_stamp
from data_pipelines.features.encoder import FeatureSource
from refexp_core.errors import InputError
from refexp_core.scene import Scene


@dataclasses.dataclass(frozen=True, slots=True)
class _Entry:
    file: int
    row: int
    objects: int
    width: int
    height: int
    labels: tuple[tuple[str, ...], ...]


class ObjectFiles(FeatureSource):
    """Reads one image's boxes or features at a time."""

    def __init__(self, folder: Path, name: str) -> None:
        self.folder = folder
        self.name = name
        self.info_file = folder / f"{name}_info.json"

    def stamps(self) -> list[Any]:
        """Identifies the HDF5 files, which are too large to hash on every run."""
        return [file_stamp(path) for path in sorted(self.folder.glob(f"{self.name}_*.h5"))]

    def scenes(self, images: Sequence[str]) -> Iterator[Scene]:
        """The images with their boxes, and no expressions yet."""
        for image, corners in zip(images, self._read("bboxes", images), strict=True):
            if corners.shape[1] != 4:
                raise InputError(f"the bboxes of image {image} in {self.folder} are not 4 numbers")
            boxes = corners.astype(np.float32)
            boxes[:, 2:] += 1 - boxes[:, :2]  # both corners lie inside the box
            entry = self._entry(image)
            yield Scene(
                image, entry.width, entry.height, boxes, labels=entry.labels, image=f"{image}.jpg"
            )

    def identity(self, scenes: Sequence[Scene]) -> Any:
        return [file_stamp(self.info_file), self.stamps()]

    def rows(self, scenes: Sequence[Scene]) -> Generator[np.ndarray, None, None]:
        return self._read("features", (scene.id for scene in scenes))

    @functools.cached_property
    def _info(self) -> dict[str, Any]:
        return files.read_json(self.info_file)

    def _entry(self, image: str) -> _Entry:
        with files.parsing(self.info_file):
            info = self._info[image]
        with files.parsing(f"image {image} of {self.info_file}"):
            keys = ("file", "idx", "objectsNum", "width", "height")
            file, row, objects, width, height = (files.as_index(info[key]) for key in keys)
            labels = tuple(map(files.as_labels, info.get("labels", ())))
        return _Entry(file, row, objects, width, height, labels)

    def _read(self, name: str, images: Iterable[str]) -> Generator[np.ndarray, None, None]:
        with contextlib.ExitStack() as open_files:

            @functools.cache
            def padded(path: Path) -> Any:
                return files.hdf5_array(open_files.enter_context(files.open_hdf5(path)), name)

            for image in images:
                entry = self._entry(image)
                path = self.folder / f"{self.name}_{entry.file}.h5"
                array = padded(path)
                shape = array.shape
                if not (
                    len(shape) == 3 and 0 <= entry.row < shape[0] and 0 <= entry.objects <= shape[1]
                ):
                    raise InputError(
                        f"{name} in {path} has the shape {shape}, but image {image} is listed "
                        f"with {entry.objects} objects in row {entry.row}"
                    )
                with files.opening(path):
                    rows = array[entry.row, : entry.objects]
                yield rows
