"""An image's objects, and edges between all their pairs, encoded once for all its expressions."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from refexp_core import boxes
from refexp_core.layers.dropout import Dropout
from refexp_core.layers.layout import Layout
from refexp_core.layers.linear import Linear
from refexp_core.layers.mlp import MLP
from refexp_core.layers.rows import take


class SceneEncoding(NamedTuple):
    objects: Float[Array, "object_rows width"]
    edges: Float[Array, "pair_rows edge_size"]  # geometry and looks
    geometry: Float[Array, "pair_rows edge_size"]


class Perceptron(nn.Module):
    """Linear, ReLU, Linear."""

    hidden: int
    width: int

    @nn.compact
    def __call__(self, *parts: Float[Array, "rows _"]) -> Float[Array, "rows width"]:
        hidden = nn.relu(Linear(self.hidden, name="linear_1")(*parts))
        return Linear(self.width, name="linear_2")(hidden)


class SceneEncoder(nn.Module):
    width: int
    edge_size: int
    feature_dropout: float

    @nn.compact
    def __call__(self, layout: Layout, train: bool) -> SceneEncoding:
        real = layout.objects.real
        features = Dropout(self.feature_dropout)(layout.features, train=train)
        log_area = jnp.log(layout.locations[:, 4:])
        place = jnp.concatenate([4 * layout.locations[:, :4] - 2, log_area / 2 + 2], -1)
        look = MLP(self.width, name="look")(features, counted=real, train=train)
        look += Perceptron(self.width, self.width, name="place")(place)

        geometry = Perceptron(self.width, self.edge_size, name="geometry")(pair_geometry(layout))
        traits = Linear(self.edge_size, name="traits")(look)
        shared = take(traits, layout.pair_i) * take(traits, layout.pair_j)
        edges = geometry + Perceptron(self.edge_size, self.edge_size, name="likeness")(shared)

        # The most that any edge shows of each kind, such as being covered or being left of a peer.
        shown = jnp.where(
            layout.pairs.real[:, None], Linear(self.edge_size, name="shown")(edges), 0
        )
        context = jnp.zeros((real.shape[0], self.edge_size)).at[layout.pair_i].max(shown)
        objects = look + Perceptron(self.width, self.width, name="context")(look, context)
        return SceneEncoding(objects, edges, geometry)


def pair_geometry(layout: Layout) -> Float[Array, "pair_rows 15"]:
    """The corners' differences and sums, the sides' log ratios, and how much of i lies in j."""
    corners_i, corners_j = (
        take(layout.locations, k)[:, :4] for k in (layout.pair_i, layout.pair_j)
    )
    box_i, box_j = layout.pair_boxes
    size_i, size_j = boxes.sides(box_i), boxes.sides(box_j)
    first = jnp.maximum(box_i[:, :2], box_j[:, :2])
    end = jnp.minimum(box_i[:, :2] + size_i, box_j[:, :2] + size_j)
    overlap = (nn.relu(end - first) / size_i).prod(-1, keepdims=True)
    difference = corners_j - corners_i
    return jnp.concatenate(
        [
            4 * difference,
            jnp.tanh(16 * difference),  # a close-up of near ties
            2 * (corners_i + corners_j - 1),
            jnp.log(size_j / size_i),
            4 * overlap,
        ],
        -1,
    )
