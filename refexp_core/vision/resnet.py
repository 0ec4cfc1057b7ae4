"""What a ResNet is given for a picture's boxes, and which of its cells each box is made of."""

import io
import math
from typing import Any

import numpy as np
from PIL import Image

from ..box_geometry import crop_corners

BINS = 7
_ASPECTS = (1 / 2, 2 / 3, 1, 3 / 2, 2)  # width over height; each is one compilation


def stride(stage: int) -> int:
    """Cell `i` of this stage's output is centred on the input's pixel `i * stride`."""
    return 2 ** (stage + 1)


def preprocess(picture: Image.Image, boxes: np.ndarray, settings: Any) -> Any:
    """A square crop for each box. For `roi_align`, the resized picture and the boxes' corners."""
    corners, side = crop_corners(boxes, *picture.size), settings.size
    if settings.pooling == "roi_align":
        shape = input_shape(*picture.size, side)
        pixels = np.asarray(picture.resize(shape, Image.Resampling.BICUBIC))
        return pixels, corners * np.tile(np.divide(shape, picture.size), 2)
    # Halves round up, since rounding them to even could leave a box without a pixel.
    crops = (picture.crop(tuple(each)) for each in np.floor(corners + 0.5).astype(int).tolist())
    return [
        np.asarray(crop.resize((side, side), Image.Resampling.BICUBIC))
        for crop in (map(_as_released, crops) if settings.jpeg_crops else crops)
    ]


def input_shape(width: int, height: int, shorter_side: int) -> tuple[int, int]:
    """The nearest of a few shapes. Pictures are stretched to it: padding would reach the maps."""
    aspect = min(_ASPECTS, key=lambda each: abs(math.log(each * height / width)))
    return round(shorter_side * max(aspect, 1)), round(shorter_side / min(aspect, 1))


def cell_weights(corners: np.ndarray, step: int, shape: Any) -> tuple[np.ndarray, np.ndarray]:
    """`[boxes, rows]` and `[boxes, columns]`, whose product is a cell's share in a box's RoIAlign.

    `corners` are `(left, top, right, bottom)` in the input's pixels, and `shape` is the map's.
    """
    return (
        _axis_weights(corners[:, 1::2], step, shape[0]),
        _axis_weights(corners[:, 0::2], step, shape[1]),
    )


def _axis_weights(spans: np.ndarray, step: int, cells: int) -> np.ndarray:
    """Each cell's share in the samples between a start and an end, along one axis."""
    weights = np.zeros((len(spans), cells), np.float32)
    # Cell i is centred on pixel i * step, whose own centre is half a pixel further.
    for row, (start, end) in zip(weights, (spans - 0.5) / step, strict=True):
        count = BINS * math.ceil((end - start) / BINS)  # samples are at most a cell apart
        samples = (start + (np.arange(count) + 0.5) * (end - start) / count).clip(0, cells - 1)
        row[:] = np.maximum(1 - np.abs(samples[:, None] - np.arange(cells)), 0).mean(0)
    return weights


def _as_released(crop: Image.Image) -> Image.Image:
    """MGA-Net's authors cut a pixel short, and kept their crops as Pillow's default JPEG."""
    file = io.BytesIO()
    short = crop.crop((0, 0, max(crop.width - 1, 1), max(crop.height - 1, 1)))
    short.save(file, "JPEG", quality=75)
    return Image.open(file)
