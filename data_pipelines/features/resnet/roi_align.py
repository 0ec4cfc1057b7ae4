"""One pass over the image, then the mean of each box's 7 x 7 RoIAlign bins (He et al., 2017).

That is the mean of bilinear samples on an even grid, so it is a weighted sum of the map's cells
whose weights are a row's times a column's: two small products, with no bins ever built.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from data_pipelines.features.resnet.network import Map, join_stages
from refexp_core.vision.resnet import cell_weights

_BOXES_AT_ONCE = 16

AxisWeights = Float[np.ndarray, "boxes cells"]


def pool_boxes(
    maps: list[Map], strides: list[int], corners: Float[np.ndarray, "boxes 4"]
) -> Float[np.ndarray, "boxes size"]:
    """The joined stages of boxes given as `(left, top, right, bottom)` in the input's pixels."""
    padded = np.pad(corners, ((0, -len(corners) % _BOXES_AT_ONCE), (0, 0)), "edge")
    rows = []
    for group in padded.reshape(-1, _BOXES_AT_ONCE, 4):
        weights = [
            cell_weights(group, step, x.shape) for x, step in zip(maps, strides, strict=True)
        ]
        rows.append(np.asarray(_weighted_sums(maps, weights)))
    return np.concatenate(rows)[: len(corners)]


@jax.jit
def _weighted_sums(
    maps: list[Map], weights: list[tuple[AxisWeights, AxisWeights]]
) -> Float[Array, "boxes size"]:
    pooled = [
        jnp.einsum("by,bx,yxc->bc", rows, columns, each, precision=jax.lax.Precision.HIGHEST)
        for each, (rows, columns) in zip(maps, weights, strict=True)
    ]
    return join_stages(pooled)
