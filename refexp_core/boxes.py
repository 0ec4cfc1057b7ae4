"""The geometry that the models see. A box is `(x, y, w, h)` in pixels."""

import jax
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


def overlap(box_i: Float[Array, "... 4"], box_j: Float[Array, "... 4"]) -> Float[Array, "... 2"]:
    """The share of box i in box j: first where j reaches lower, second where it does not."""
    end_i, end_j = (box[..., :2] + sides(box) for box in (box_i, box_j))
    common = jnp.minimum(end_i, end_j) - jnp.maximum(box_i[..., :2], box_j[..., :2])
    share = (jax.nn.relu(common) / sides(box_i)).prod(-1, keepdims=True)
    lower = end_j[..., 1:] > end_i[..., 1:]
    return share * jnp.concatenate([lower, ~lower], -1)


def jittered(box: Float[Array, "... 4"], spread: float, key: Array) -> Float[Array, "... 4"]:
    """Boxes moved and stretched at random, by about `spread` of their own sides."""
    return box + spread * jnp.tile(box[..., 2:], 2) * jax.random.normal(key, box.shape)
