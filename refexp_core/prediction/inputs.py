"""Pictures and boxes, in the forms that users hold them."""

import numbers
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..box_lists import Labels, listed_boxes, read_boxes
from ..errors import InputError
from ..values import opening, parsing
from ..vision.images import read_image, upright_rgb

ImageInput = str | Path | bytes | Image.Image | np.ndarray | tuple[int, int]
BoxesInput = str | Path | np.ndarray | Sequence[Any]
FeaturesInput = str | Path | np.ndarray


def as_picture(image: ImageInput) -> tuple[Image.Image | None, tuple[int, int]]:
    """The upright RGB picture and its size. Where `image` is only a size, there is no picture."""
    if isinstance(image, tuple) and all(isinstance(side, numbers.Number) for side in image):
        return None, image
    if isinstance(image, list | tuple | set):
        raise InputError(
            f"the image is a {type(image).__name__}, {image!r:.60}; give one image in each call: "
            "a path, bytes, a PIL image, a uint8 array or the tuple (width, height)"
        )
    if isinstance(image, str | os.PathLike):
        picture = read_image(image)
    elif isinstance(image, bytes | bytearray | memoryview):
        picture = read_image(bytes(image))
    else:
        with parsing("the image"):
            picture = image if isinstance(image, Image.Image) else _from_pixels(np.asarray(image))
            picture = upright_rgb(picture)
    return picture, picture.size


def as_boxes(boxes: BoxesInput) -> tuple[np.ndarray, tuple[Labels, ...]]:
    """The boxes of a file or of a list, and their labels."""
    if isinstance(boxes, str | os.PathLike):
        return read_boxes(boxes)
    return listed_boxes(boxes, "the list")


def _from_pixels(pixels: np.ndarray) -> Image.Image:
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,), (4,)):
        raise InputError(
            f"the image is an array of {pixels.dtype} with the shape {pixels.shape}; "
            "give uint8 as [height, width] or [height, width, 3 or 4]"
        )
    return Image.fromarray(pixels)


def read_npy(path: Path) -> np.ndarray:
    with opening(path), path.open("rb") as file:
        try:
            return np.lib.format.read_array(file, allow_pickle=False).astype(np.float32)
        except (ValueError, TypeError) as error:
            raise InputError(f"{path} is no whole .npy file of numbers, nor named .h5") from error
