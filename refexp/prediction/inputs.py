"""Pictures, boxes and features, in the forms that users hold them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from data_pipelines.box_files import Candidates, Labels, read_boxes
from data_pipelines.boxes import as_box, clip_boxes, refuse_corner_boxes
from data_pipelines.features import is_feature_file
from data_pipelines.files import as_labels, hdf5_array, open_hdf5, opening, parsing
from data_pipelines.images import _to_rgb, read_image
from refexp_core import limits
from refexp_core.errors import InputError

ImageInput = str | Path | Image.Image | np.ndarray | tuple[int, int]
BoxesInput = str | Path | np.ndarray | Sequence[Any]
FeaturesInput = str | Path | np.ndarray


def as_picture(image: ImageInput) -> tuple[Image.Image | None, tuple[int, int]]:
    """The upright RGB picture and its size. Where `image` is only a size, there is no picture."""
    if isinstance(image, tuple):
        if len(image) != 2 or not all(isinstance(side, int | np.integer) for side in image):
            raise InputError(f"the size {image!r:.60} is not (width, height) in whole pixels")
        return None, (int(image[0]), int(image[1]))
    if isinstance(image, str | Path):
        picture = read_image(image)
    else:
        with parsing("the image"):
            picture = image if isinstance(image, Image.Image) else _from_pixels(np.asarray(image))
            picture = _to_rgb(ImageOps.exif_transpose(picture))
    return picture, picture.size


def as_boxes(boxes: BoxesInput, width: int, height: int) -> tuple[np.ndarray, tuple[Labels, ...]]:
    """As `read_boxes`, which gets the files; a list holds what such a file would."""
    if isinstance(boxes, str | Path):
        return read_boxes(boxes, width, height)
    with parsing("the list of boxes"):
        if len(boxes) > limits.MAX_OBJECTS:
            raise InputError(f"there are {len(boxes)} boxes; the limit is {limits.MAX_OBJECTS}")
    found = Candidates()
    for position, entry in enumerate(boxes):
        with parsing(f"box {position}"):
            entry = entry if isinstance(entry, Mapping) else {"bbox": entry}
            labels = entry.get("labels") or []
            labels = as_labels(list(labels) if isinstance(labels, tuple) else labels)
            found.add(as_box(np.asarray(entry["bbox"]).tolist()), labels)
    refuse_corner_boxes(found.boxes, (width, height), Path("the list"))
    return clip_boxes(found.boxes, width, height), found.scene_labels


def as_features(features: FeaturesInput, image_id: str) -> np.ndarray:
    """A float32 copy of an array, or the array in a `.npy` or an HDF5 file."""
    if not isinstance(features, str | Path):
        with parsing("the array of features"):
            return np.array(features, np.float32)
    path = Path(features)
    if is_feature_file(path.name):
        with open_hdf5(path) as file, opening(path):
            name = next(iter(file)) if len(file) == 1 else image_id
            return hdf5_array(file, name)[()].astype(np.float32)
    with opening(path), path.open("rb") as file:
        try:
            return np.lib.format.read_array(file, allow_pickle=False).astype(np.float32)
        except (ValueError, TypeError) as error:
            raise InputError(f"{path} is no whole .npy file of numbers, nor named .h5") from error


def _from_pixels(pixels: np.ndarray) -> Image.Image:
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,), (4,)):
        raise InputError(
            f"the image is an array of {pixels.dtype} with the shape {pixels.shape}; "
            "give uint8 as [height, width] or [height, width, 3 or 4]"
        )
    return Image.fromarray(pixels)
