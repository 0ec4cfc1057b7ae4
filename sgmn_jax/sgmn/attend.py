"""The image semantic graph (section 3.1.1), and the modules that attend to it (3.2.2)."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from refexp_core import boxes
from refexp_core.layers.layout import Layout
from refexp_core.layers.linear import Linear
from refexp_core.layers.masking import unit_length
from refexp_core.layers.mlp import MLP
from refexp_core.layers.precision import einsum
from refexp_core.layers.rows import Repeated, Rows, take
from sgmn_jax.matching import Scale


class Neighbours(NamedTuple):
    """Each object's nearest others, as indices within its image."""

    objects: Int[Array, "object_rows neighbours"]
    real: Bool[Array, "object_rows neighbours"]


class Queries(NamedTuple):
    vectors: Float[Array, "phrase_rows size"]
    used: Bool[Array, " phrase_rows"]  # which of them count in the statistics
    rows: Rows  # their places among [expressions, steps]


def nearest_neighbours(layout: Layout, count: int) -> Neighbours:
    """By the distance between centres in pixels; of equals, the lower index."""
    image, own = map(layout.objects.coordinate, range(2))
    others = boxes.centres(jnp.asarray(layout.batch.boxes))[image]
    distance = jnp.square(others - boxes.centres(layout.boxes)[:, None]).sum(-1)
    is_other = layout.objects.mask[image] & (jnp.arange(distance.shape[1]) != own[:, None])
    nearness = jnp.where(is_other & layout.objects.real[:, None], -distance, -jnp.inf)
    spare = jnp.pad(nearness, ((0, 0), (0, count)), constant_values=-jnp.inf)  # for small images
    nearness, objects = jax.lax.top_k(spare, count)
    real = nearness > -jnp.inf
    return Neighbours(jnp.where(real, objects, 0), real)


class Cosine(nn.Module):
    """The cosine between an MLP of each of an object's items and an MLP of each step's query."""

    width: int
    dropout: float

    @nn.compact
    def __call__(
        self,
        items: Float[Array, "object_rows*k size"],
        real: Bool[Array, "object_rows k"],
        queries: Queries,
        layout: Layout,
        train: bool,
    ) -> Float[Array, "expressions steps objects k"]:
        image_mlp, query_mlp = (MLP(self.width, self.dropout, name=n) for n in ("image", "query"))
        image = unit_length(image_mlp(items, counted=real.ravel(), train=train))
        query = unit_length(query_mlp(queries.vectors, counted=queries.used, train=train))
        image = take(image.reshape(*real.shape, self.width), layout.candidate_object)
        query = take(queries.rows.unpack(query), layout.candidates.coordinate(0))
        cosines = einsum("csw,ckw->csk", query, image)
        cosines *= take(real, layout.candidate_object)[:, None]
        return layout.candidates.unpack(cosines).swapaxes(1, 2)


class AttendNode(nn.Module):
    """Equation 5, for appearance or for location. `project` puts a linear layer first."""

    width: int
    dropout: float
    project: bool

    @nn.compact
    def __call__(
        self, x: Float[Array, "object_rows size"], queries: Queries, layout: Layout, train: bool
    ) -> Float[Array, "expressions steps objects"]:
        x = Scale(name="scale")(x)
        if self.project:
            x = Linear(self.width, name="project")(x)
        cosine = Cosine(self.width, self.dropout, name="match")
        return cosine(x, layout.objects.real[:, None], queries, layout, train)[..., 0]


class AttendRelation(nn.Module):
    """Equation 6: the weight of the edge from each object to each of its neighbours."""

    width: int
    dropout: float

    @nn.compact
    def __call__(
        self, neighbours: Neighbours, queries: Queries, layout: Layout, train: bool
    ) -> Float[Array, "expressions steps objects neighbours"]:
        j = layout.objects.position[layout.objects.coordinate(0)[:, None], neighbours.objects]
        r_ij = boxes.relative_location(layout.boxes[:, None], take(layout.boxes, j))
        v_j = Repeated(Scale(name="scale_look")(layout.features), j.ravel())
        edges = Linear(self.width, name="project")(
            v_j, Scale(name="scale_loc")(r_ij.reshape(-1, 5))
        )
        cosine = Cosine(self.width, self.dropout, name="match")
        return nn.relu(cosine(edges, neighbours.real, queries, layout, train))
