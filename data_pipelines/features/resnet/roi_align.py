"""One pass over the image, then the mean of each box's 7 x 7 RoIAlign bins (He et al., 2017).

That is the mean of bilinear samples on an even grid, so it is a weighted sum of the map's cells
whose weights are a row's times a column's: two small products, with no bins ever built.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from PIL import Image

from data_pipelines.boxes import crop_corners
from data_pipelines.features.resnet.network import Map, join_stages

BINS = 7
_ASPECTS = (1 / 2, 2 / 3, 1, 3 / 2, 2)  # width over height; each is one compilation
_BOXES_AT_ONCE = 16

AxisWeights = Float[np.ndarray, "boxes cells"]


def preprocess(picture: Image.Image, boxes: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """The resized picture, and the boxes' corners in its pixels."""
    shape = input_shape(*picture.size, side)
    corners = crop_corners(boxes, *picture.size) * np.tile(np.divide(shape, picture.size), 2)
    return np.asarray(picture.resize(shape, Image.Resampling.BICUBIC)), corners


def input_shape(width: int, height: int, shorter_side: int) -> tuple[int, int]:
    """The nearest of a few shapes. Pictures are stretched to it: padding would reach the maps."""
    aspect = min(_ASPECTS, key=lambda each: abs(math.log(each * height / width)))
    return round(shorter_side * max(aspect, 1)), round(shorter_side / min(aspect, 1))


def pool_boxes(
    maps: list[Map], strides: list[int], corners: Float[np.ndarray, "boxes 4"]
) -> Float[np.ndarray, "boxes size"]:
    """The joined stages of boxes given as `(left, top, right, bottom)` in the input's pixels."""
    padded = np.pad(corners, ((0, -len(corners) % _BOXES_AT_ONCE), (0, 0)), "edge")
    rows = []
    for group in padded.reshape(-1, _BOXES_AT_ONCE, 4):
        weights = [
            (
                _axis_weights(group[:, 1::2], step, each.shape[0]),
                _axis_weights(group[:, 0::2], step, each.shape[1]),
            )
            for each, step in zip(maps, strides, strict=True)
        ]
        rows.append(np.asarray(_weighted_sums(maps, weights)))
    return np.concatenate(rows)[: len(corners)]


def _axis_weights(spans: Float[np.ndarray, "boxes 2"], step: int, cells: int) -> AxisWeights:
    """Each cell's share in the samples between a start and an end, along one axis."""
    weights = np.zeros((len(spans), cells), np.float32)
    # Cell i is centred on pixel i * step, whose own centre is half a pixel further.
    for row, (start, end) in zip(weights, (spans - 0.5) / step, strict=True):
        count = BINS * math.ceil((end - start) / BINS)  # samples are at most a cell apart
        samples = (start + (np.arange(count) + 0.5) * (end - start) / count).clip(0, cells - 1)
        row[:] = np.maximum(1 - np.abs(samples[:, None] - np.arange(cells)), 0).mean(0)
    return weights


@jax.jit
def _weighted_sums(
    maps: list[Map], weights: list[tuple[AxisWeights, AxisWeights]]
) -> Float[Array, "boxes size"]:
    pooled = [
        jnp.einsum("by,bx,yxc->bc", rows, columns, each, precision=jax.lax.Precision.HIGHEST)
        for each, (rows, columns) in zip(maps, weights, strict=True)
    ]
    return join_stages(pooled)
