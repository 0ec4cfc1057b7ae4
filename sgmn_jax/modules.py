"""SGMN's image semantic graph (section 3.1.1) and its neural modules (3.2.2)."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from refexp_core import boxes
from refexp_core.batch import Steps, pair_mask
from refexp_core.layers import (
    MLP,
    Deferred,
    ExpressionGraph,
    ImageGraph,
    Linear,
    Repeated,
    Rows,
    einsum,
    take,
    unit_length,
)
from sgmn_jax.executor import Map
from sgmn_jax.layers import Scale

# Equation 8, and the paper's ablations of it.
MERGES = {"sum": jnp.add, "max": jnp.maximum, "min": jnp.minimum}


class Neighbours(NamedTuple):
    """SGMN's edges: each node of the images receives one from each of its nearest others."""

    objects: Int[Array, "image_nodes neighbours"]  # the senders, numbered within their image
    senders: Int[Array, "image_nodes neighbours"]  # the same, as nodes
    real: Bool[Array, "image_nodes neighbours"]


class Queries(NamedTuple):
    """One module's phrase vector for each step."""

    vectors: Float[Array, "phrases size"]
    used: Bool[Array, " phrases"]  # which of them count in the statistics
    rows: Rows  # their places among [expressions, steps]


def nearest_neighbours(images: ImageGraph, count: int) -> Neighbours:
    """By the distance between centres in pixels; of equals, the lower index."""
    nodes, centres = images.nodes, boxes.centres(images.boxes)
    distance = jnp.square(nodes.broadcast(nodes.unpack(centres)) - centres[:, None]).sum(-1)
    nearness = jnp.where(nodes.pack(pair_mask(nodes.mask)), -distance, -jnp.inf)
    spare = jnp.pad(nearness, ((0, 0), (0, count)), constant_values=-jnp.inf)  # for small images
    nearness, objects = jax.lax.top_k(spare, count)
    real = nearness > -jnp.inf
    objects = jnp.where(real, objects, 0)
    senders = jnp.take_along_axis(nodes.broadcast(nodes.position), objects, axis=1)
    return Neighbours(objects, senders, real)


class Cosine(nn.Module):
    """The cosine between an MLP of each of a node's k items and an MLP of each step's query."""

    width: int
    dropout: float

    @nn.compact
    def __call__(
        self,
        items: Float[Array, "image_nodes*k size"] | Deferred,
        real: Bool[Array, "image_nodes k"],
        queries: Queries,
        graph: ExpressionGraph,
        train: bool,
    ) -> Float[Array, "expressions steps objects k"]:
        image_mlp, query_mlp = (MLP(self.width, self.dropout, name=n) for n in ("image", "query"))
        image = unit_length(image_mlp(items, counted=real.ravel(), train=train))
        query = unit_length(query_mlp(queries.vectors, counted=queries.used, train=train))
        image = take(image.reshape(*real.shape, self.width), graph.image_nodes)
        query = graph.nodes.broadcast(queries.rows.unpack(query))
        cosines = einsum("nsw,nkw->nsk", query, image)
        cosines *= take(real, graph.image_nodes)[:, None]
        return graph.nodes.unpack(cosines).swapaxes(1, 2)


class AttendNode(nn.Module):
    """Equation 5, for appearance or for location. `project` puts a linear layer first."""

    width: int
    dropout: float
    project: bool

    @nn.compact
    def __call__(
        self,
        x: Float[Array, "image_nodes size"],
        queries: Queries,
        graph: ExpressionGraph,
        train: bool,
    ) -> Float[Array, "expressions steps objects"]:
        x = Scale(name="scale")(x)
        if self.project:
            x = Linear(self.width, name="project")(x)
        cosine = Cosine(self.width, self.dropout, name="match")
        return cosine(x, graph.images.nodes.real[:, None], queries, graph, train)[..., 0]


class AttendRelation(nn.Module):
    """Equation 6: the weight of the edge from each object to each of its neighbours."""

    width: int
    dropout: float

    @nn.compact
    def __call__(
        self, neighbours: Neighbours, queries: Queries, graph: ExpressionGraph, train: bool
    ) -> Float[Array, "expressions steps objects neighbours"]:
        images, j = graph.images, neighbours.senders
        r_ij = boxes.relative_location(images.boxes[:, None], take(images.boxes, j))
        v_j = Repeated(Scale(name="scale_look")(images.features), j.ravel())
        place = Scale(name="scale_loc")(r_ij.reshape(-1, 5))
        edges = Linear(self.width, name="project").deferred(v_j, place)
        cosine = Cosine(self.width, self.dropout, name="match")
        return nn.relu(cosine(edges, neighbours.real, queries, graph, train))


class StepAttention(NamedTuple):
    """The attention modules' output for one step."""

    subject: Map  # β_look λ_look + β_loc λ_loc
    beta_rel: Float[Array, ""]
    gamma: Float[Array, "objects neighbours"] | None  # None: the model has no Transfer


def norm(x: Map) -> Map:
    """Into [-1, 1], with no gradient through the divisor."""
    return x / jax.lax.stop_gradient(jnp.maximum(jnp.abs(x).max(), 1))


def transfer(
    gamma: Float[Array, "objects neighbours"],
    neighbours: Int[Array, "objects neighbours"],
    object_map: Map,
) -> Map:
    """Equation 7."""
    return (gamma * object_map[neighbours]).sum(-1)


@dataclasses.dataclass
class SGMNRules:
    """Transfer, Merge and Norm for one expression. Padded objects stay zero."""

    neighbours: Int[Array, "objects neighbours"]
    merge_by: str = "sum"
    use_norm: bool = True

    def leaf(self, attention: StepAttention) -> Map:
        return self._norm(attention.subject)  # eq. 2

    def edge(self, step: Steps, attention: StepAttention, objects: Sequence[Map]) -> Map:
        if attention.gamma is None:
            return self.leaf(attention)
        moved = transfer(attention.gamma, self.neighbours, objects[0])
        related = self._norm(jnp.where(step.identity, objects[0], moved))
        return self._norm(attention.subject + attention.beta_rel * related)  # eq. 4

    def merge(self, step: Steps, earlier: Map, new: Map) -> Map:
        return MERGES[self.merge_by](earlier, new)

    def finish(
        self, step: Steps, attention: StepAttention, merged: Map, objects: Sequence[Map]
    ) -> Map:
        return self._norm(merged)

    def _norm(self, x: Map) -> Map:
        return norm(x) if self.use_norm else x
