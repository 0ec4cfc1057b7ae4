"""What a detector finds in a picture."""

import dataclasses

import numpy as np
from PIL import Image

from ..errors import InputError

MAX_ASPECT = 100  # the network's input would be a few pixels thin


@dataclasses.dataclass(frozen=True)
class Detections:
    """What a detector found in a picture, surest first.

    Attributes:
        boxes: `[objects, 4]` float32, as `(x, y, w, h)` inside the picture.
        classes: Each box's class, by name: COCO's for the default detector.
        scores: `[objects]`, the probability of that class.
    """

    boxes: np.ndarray
    classes: tuple[str, ...]
    scores: np.ndarray


def check_aspect(picture: Image.Image) -> None:
    width, height = picture.size
    if max(width, height) > MAX_ASPECT * min(width, height):
        raise InputError(f"a picture of {width} x {height} is too thin for the detector")
