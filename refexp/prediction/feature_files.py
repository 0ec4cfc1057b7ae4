"""A picture's features from a file, and which array of an HDF5 file they are.

Training goes by the image's id. In a user's own dataset that is not the picture's name, and
`24.jpg` may well have the id 25.
"""

import contextlib
import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from data_pipelines.boxes import stack_boxes
from data_pipelines.cache import file_stamp
from data_pipelines.features import is_hdf5
from data_pipelines.files import hdf5_array, open_hdf5, opening
from data_pipelines.image_paths import NameIndex
from data_pipelines.readers.coco import CocoFile, CocoImage
from refexp_core.errors import InputError, local_path
from refexp_core.pixel_boxes import clip_boxes
from refexp_core.prediction.inputs import read_npy
from refexp_core.scene import Scene

_ADVICE = "give a .npy file, or an HDF5 file with this picture's array alone"


def read_features(
    name: str | Path, picture: Path | None, scene: Scene, data: ConfigDict
) -> np.ndarray:
    """The array in a `.npy` file, or the picture's in an HDF5 file."""
    path = local_path(name)
    if is_hdf5(path.name):
        with open_hdf5(path) as file, opening(path):
            key = _array_name(path, list(file), picture, scene, data)
            return hdf5_array(file, key)[()].astype(np.float32)
    return read_npy(path)


def _array_name(
    file: Path, names: Sequence[str], picture: Path | None, scene: Scene, data: ConfigDict
) -> str:
    """The one of `names`, the arrays in `file`, that belongs to the picture; or a refusal."""
    beside = _images(file.parent) if file.name == "features.h5" else []
    custom = data.dataset == "custom"
    images = beside or (_images(local_path(data.source)) if custom and data.source else [])
    by_id = bool(images) and (beside or file.resolve() == local_path(data.features).resolve())
    if len(names) == 1 and not (by_id and picture):
        return names[0]
    if picture is None:
        raise InputError(f"{file} has {len(names)} arrays, but the image has no name; {_ADVICE}")

    alike = (image.file_name for image in images if image.file_name.endswith(picture.name))
    close = NameIndex(alike).closest(picture.absolute().as_posix())
    listed = [image for image in images if image.file_name in close]
    if by_id:
        if len(listed) != 1:
            raise InputError(
                f"{file} goes by the ids in boxes.json, which lists {picture.name} "
                f"{'more than once' if listed else 'nowhere'}; {_ADVICE}"
            )
        if not (data.detections or _has_boxes(listed[0], scene)):
            raise InputError(
                f"{file} describes the boxes that boxes.json has for {picture.name}, in their "
                "order, but other boxes were given"
            )
        return listed[0].id

    other_ids = {image.id for image in images} - {image.id for image in listed}
    if picture.stem in other_ids or (custom and not images and picture.stem.isdigit()):
        raise InputError(
            f"the array {picture.stem!r} of {file} may be that of the image with this id, and "
            f"not that of {picture.name}; {_ADVICE}"
        )
    return picture.stem


def _images(folder: Path) -> list[CocoImage]:
    with contextlib.suppress(InputError):  # a run is used far from its dataset too
        return _listed(file_stamp(folder / "boxes.json"))
    return []


@functools.lru_cache(maxsize=1)
def _listed(stamp: tuple[str, int, int, int]) -> list[CocoImage]:
    return list(CocoFile(Path(stamp[0])).images.values())


def _has_boxes(image: CocoImage, scene: Scene) -> bool:
    boxes = clip_boxes(stack_boxes(image.boxes), image.width, image.height)
    return boxes.shape == scene.boxes.shape and np.allclose(boxes, scene.boxes, atol=1)
