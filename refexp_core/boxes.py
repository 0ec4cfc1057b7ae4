"""The geometry that the models see. A box is `(x, y, w, h)` in pixels."""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float


def sides(boxes: Float[Array, "... 4"]) -> Float[Array, "... 2"]:
    """Width and height. A side under one pixel counts as one pixel."""
    return jnp.maximum(boxes[..., 2:], 1.0)


def is_empty(boxes: Float[Array, "... 4"]) -> Bool[Array, "..."]:
    """Whether a side is under one pixel, as for a fully hidden object."""
    return (boxes[..., 2:] < 1.0).any(-1)


def centres(boxes: Float[Array, "... 4"]) -> Float[Array, "... 2"]:
    return boxes[..., :2] + sides(boxes) / 2


def absolute_location(
    boxes: Float[Array, "... 4"], image_size: Float[Array, "... 2"]
) -> Float[Array, "... 5"]:
    """`l`: the box's first and last pixel and its area, as shares of the image."""
    first, size = boxes[..., :2], sides(boxes)
    area = (size / image_size).prod(-1, keepdims=True)
    return jnp.concatenate([first / image_size, (first + size - 1) / image_size, area], -1)


def relative_location(
    box_i: Float[Array, "... 4"], box_j: Float[Array, "... 4"]
) -> Float[Array, "... 5"]:
    """`r_ij`: the corners and the area of box j, from the centre of box i and in its units."""
    offset, size_i, size_j = box_j[..., :2] - centres(box_i), sides(box_i), sides(box_j)
    area = (size_j / size_i).prod(-1, keepdims=True)
    return jnp.concatenate([offset / size_i, (offset + size_j) / size_i, area], -1)
