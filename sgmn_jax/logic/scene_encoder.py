"""An image's objects, and edges between all their pairs, encoded once for all its expressions."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from refexp_core.layers.dropout import Dropout
from refexp_core.layers.layout import Layout
from refexp_core.layers.linear import Linear
from refexp_core.layers.masking import unit_length
from refexp_core.layers.mlp import MLP
from refexp_core.layers.rows import take
from sgmn_jax.logic.geometry import box_geometry, overlap, pair_geometry, precedence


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
    standing: bool

    @nn.compact
    def __call__(self, layout: Layout, train: bool) -> SceneEncoding:
        i, j, real = layout.pair_i, layout.pair_j, layout.objects.real
        features = Dropout(self.feature_dropout)(layout.features, train=train)
        place, covering = box_geometry(layout), overlap(layout)
        look = MLP(self.width, name="look")(features, counted=real, train=train)
        alone = look + Perceptron(self.width, self.width, name="place")(place)

        # A difference of positions orders objects consistently, which a free edge need not.
        position = 2 * Perceptron(self.width, self.edge_size, name="position")(place)
        free = Perceptron(self.width, self.edge_size, name="geometry")
        geometry = free(pair_geometry(layout), covering) + take(position, j) - take(position, i)
        traits = Linear(self.edge_size, name="traits")(alone)
        likeness = Perceptron(self.edge_size, self.edge_size, name="likeness")
        edges = geometry + likeness(take(traits, i) * take(traits, j))

        # The most that any edge shows of each kind, such as being covered or being left of a peer.
        shown = jnp.concatenate([Linear(self.edge_size // 2, name="shown")(edges), 2 * covering], 1)
        shown = jnp.where(layout.pairs.real[:, None], shown, 0)
        most = jnp.zeros((real.shape[0], shown.shape[1])).at[i].max(shown)
        standing = [Standing(name="standing")(look, place, layout)] if self.standing else []
        context = Perceptron(self.width, self.width, name="context")(alone, most, *standing)
        shortcut = Linear(self.width, name="shortcut")(jnp.tanh(most[:, -2:]), *standing)
        return SceneEncoding(alone + context + shortcut, edges, geometry)


class Standing(nn.Module):
    """Where an object stands among those that look like it: how many lie to each side of it."""

    @nn.compact
    def __call__(
        self, look: Float[Array, "rows width"], place: Float[Array, "rows 6"], layout: Layout
    ) -> Float[Array, "rows 20"]:
        i, j, direction = layout.pair_i, layout.pair_j, unit_length(look)
        cosine = (take(direction, i) * take(direction, j)).sum(-1, keepdims=True)
        alike = nn.sigmoid(20 * (cosine - 0.8))
        # People overlook small objects when they count.
        log_area = jnp.log(layout.locations[:, 4:])
        noticed = nn.sigmoid(Perceptron(16, 1, name="noticed")(place) + log_area + 5)
        weight = jnp.where(layout.pairs.real[:, None], alike * take(noticed, j), 0)
        exceeds = precedence(layout)
        sides = weight * jnp.concatenate([exceeds, 1 - exceeds], -1)
        counts = jax.ops.segment_sum(sides, i, look.shape[0])
        more, less = jnp.split(counts, 2, -1)
        balance = (more - less) / (more + less + 0.5)
        return jnp.concatenate([jnp.log1p(counts), 2 * jnp.exp(-2 * counts), 2 * balance], -1)
