"""What the boxes alone say about an object or a pair, scaled to a spread of about one."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from refexp_core import boxes
from refexp_core.layers.layout import Layout
from refexp_core.layers.rows import take


def box_geometry(layout: Layout) -> Float[Array, "object_rows 6"]:
    """The corners, the log area and the log aspect."""
    corners, area = layout.locations[:, :4], layout.locations[:, 4:]
    width, height = jnp.split(boxes.sides(layout.boxes), 2, -1)
    return jnp.concatenate(
        [4 * corners - 2, jnp.log(area) / 2 + 2, 2 * jnp.log(width / height)], -1
    )


def pair_geometry(layout: Layout) -> Float[Array, "pair_rows 14"]:
    """The corners' differences and sums, and the sides' log ratios."""
    corners = layout.locations[:, :4]
    corners_i, corners_j = take(corners, layout.pair_i), take(corners, layout.pair_j)
    size_i, size_j = map(boxes.sides, layout.pair_boxes)
    difference = corners_j - corners_i
    close_up = jnp.tanh(16 * difference)  # of near ties
    return jnp.concatenate(
        [4 * difference, close_up, 2 * (corners_i + corners_j - 1), jnp.log(size_j / size_i)], -1
    )


def overlap(layout: Layout) -> Float[Array, "pair_rows 2"]:
    """How much of box i lies in box j: first where j reaches lower, second where it does not."""
    box_i, box_j = layout.pair_boxes
    end_i, end_j = (box[:, :2] + boxes.sides(box) for box in (box_i, box_j))
    common = jnp.minimum(end_i, end_j) - jnp.maximum(box_i[:, :2], box_j[:, :2])
    share = (jax.nn.relu(common) / boxes.sides(box_i)).prod(-1, keepdims=True)
    lower = end_j[:, 1:] > end_i[:, 1:]
    return 4 * share * jnp.concatenate([lower, ~lower], -1)


def precedence(layout: Layout) -> Float[Array, "pair_rows 4"]:
    """Softly, whether j exceeds i in its centre's x and y, in its bottom edge and in its area."""
    first, last, area = jnp.split(layout.locations, (2, 4), -1)
    keys = jnp.concatenate([(first + last) / 2, last[:, 1:], jnp.log(area) / 4], -1)
    return jax.nn.sigmoid(40 * (take(keys, layout.pair_j) - take(keys, layout.pair_i)))


def jittered(box: Float[Array, "... 4"], spread: float, key: Array) -> Float[Array, "... 4"]:
    """Boxes moved and stretched at random, by about `spread` of their own sides."""
    return box + spread * jnp.tile(box[..., 2:], 2) * jax.random.normal(key, box.shape)
