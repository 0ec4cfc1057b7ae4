"""Pictures, boxes and features, in the forms that users hold them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from data_pipelines.box_files import Labels, listed_boxes, read_boxes
from data_pipelines.features import is_feature_file
from data_pipelines.files import hdf5_array, open_hdf5, opening, parsing
from data_pipelines.images import read_image, upright_rgb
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
            picture = upright_rgb(picture)
    return picture, picture.size


def as_boxes(boxes: BoxesInput, width: int, height: int) -> tuple[np.ndarray, tuple[Labels, ...]]:
    """The boxes of a file or of a list, clipped to the picture, and their labels."""
    if isinstance(boxes, str | Path):
        return read_boxes(boxes, width, height)
    return listed_boxes(boxes, width, height, "the list")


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
