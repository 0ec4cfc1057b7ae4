"""A batch as graphs, whose nodes are objects and whose edges join every two objects of an image.

As in jraph, all graphs of a batch share one list of nodes and one of edges, so no layer computes
padding. A model encodes the `ImageGraph` once, and reasons on each expression's copy of it.
"""

from functools import cached_property
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from refexp_core import boxes
from refexp_core.batch import Batch, pair_mask
from refexp_core.layers.rows import MASKED, Rows, take


class Graph:
    """Several complete directed graphs. The papers' edge ij runs from sender j to receiver i.

    Attributes:
        nodes: The real entries of `[graphs, objects]`.
    """

    def __init__(
        self,
        mask: Bool[Array, "graphs objects"],
        node_rows: Int[Array, " nodes"] | None,
        edge_rows: Int[Array, " edges"] | None,
    ) -> None:
        self.nodes = Rows(mask, node_rows)
        self._edge_rows = edge_rows

    @cached_property
    def edges(self) -> Rows:
        """The real entries of `[graphs, i, j]`."""
        if self._edge_rows is not None and not self._edge_rows.size:
            raise ValueError(
                "this batch has no edges; set `uses_pairs = True` on the model's class"
            )
        return Rows(pair_mask(self.nodes.mask), self._edge_rows)

    @cached_property
    def receivers(self) -> Int[Array, " edges"]:
        """Each edge's node i."""
        graph, i, _ = self.edges.indices()
        return self.nodes.position[graph, i]

    @cached_property
    def senders(self) -> Int[Array, " edges"]:
        """Each edge's node j."""
        graph, _, j = self.edges.indices()
        return self.nodes.position[graph, j]

    def ends(
        self, x: Float[Array, "nodes ..."]
    ) -> tuple[Float[Array, "edges ..."], Float[Array, "edges ..."]]:
        """`x_i` and `x_j` for every edge ij."""
        return take(x, self.receivers), take(x, self.senders)

    def reverse(self, x: Float[Array, "edges ..."]) -> Float[Array, "edges ..."]:
        """`x_ji` for every edge ij."""
        return take(x, self.edges.pack(self.edges.position.mT))

    def segment_sum(self, x: Float[Array, "edges ..."]) -> Float[Array, "nodes ..."]:
        """`Σ_j x_ij` for every node i."""
        count = self.nodes.real.shape[0]
        return jax.ops.segment_sum(x, jnp.where(self.edges.real, self.receivers, count), count)

    def segment_max(self, x: Float[Array, "edges ..."]) -> Float[Array, "nodes ..."]:
        """`max(0, max_j x_ij)` for every node i."""
        count = self.nodes.real.shape[0]
        receivers = jnp.where(self.edges.real, self.receivers, count)
        return jnp.zeros((count, *x.shape[1:])).at[receivers].max(x)

    def by_receiver(self, x: Float[Array, " edges"]) -> Float[Array, "nodes objects"]:
        """`x_ij` as a matrix with a row for every node i. It is zero where j sends no edge."""
        return take(jnp.append(x, 0), self.nodes.pack(self.edges.position))


class ImageGraph(Graph):
    """One graph for each image.

    Attributes:
        features: `[nodes, size]`, what each object looks like.
        boxes: `[nodes, 4]`, as `(x, y, w, h)` in pixels.
        locations: `[nodes, 5]`, the papers' `l`.
    """

    def __init__(self, batch: Batch) -> None:
        rows = batch.packing
        super().__init__(jnp.asarray(batch.object_mask), rows and rows.objects, rows and rows.pairs)
        self.features, self.boxes = self.nodes.pack(batch.features), self.nodes.pack(batch.boxes)
        self.locations = boxes.absolute_location(self.boxes, self.nodes.broadcast(batch.image_size))


class StepEdges(NamedTuple):
    """The edges of an `ExpressionGraph`, once for each step that has a relation or an ordinal."""

    rows: Rows  # the real entries of [edges, steps]
    expression: Int[Array, " rows"]
    step: Int[Array, " rows"]
    image_edge: Int[Array, " rows"]


class ExpressionGraph(Graph):
    """One graph for each expression: a copy of its image's.

    Attributes:
        images: The graphs that these are copies of.
        image_nodes: `[nodes]`, the node of `images` that each node is a copy of.
    """

    def __init__(self, batch: Batch) -> None:
        rows = batch.packing
        super().__init__(
            _candidates(batch), rows and rows.candidates, rows and rows.candidate_pairs
        )
        self.images, self._batch = ImageGraph(batch), batch
        self.image_nodes = self.nodes.pack(self.images.nodes.position[batch.image_index])

    @cached_property
    def image_edges(self) -> Int[Array, " edges"]:
        """The edge of `images` that each edge is a copy of."""
        expression, i, j = self.edges.indices()
        return self.images.edges.position[jnp.asarray(self._batch.image_index)[expression], i, j]

    @cached_property
    def step_edges(self) -> StepEdges:
        steps, packing = self._batch.steps, self._batch.packing
        assert steps is not None
        mask = self.edges.broadcast(steps.compares_objects()) & self.edges.real[:, None]
        rows = Rows(mask, packing and packing.step_pairs)
        edge, step = rows.indices()
        return StepEdges(rows, self.edges.indices()[0][edge], step, self.image_edges[edge])


def mask_scores(
    scores: Float[Array, "expressions objects"], batch: Batch
) -> Float[Array, "expressions objects"]:
    """Gives padded objects and expressions the score `MASKED`, as an `Output` must."""
    return jnp.where(_candidates(batch), scores, MASKED)


def _candidates(batch: Batch) -> Bool[Array, "expressions objects"]:
    return jnp.asarray(batch.object_mask)[batch.image_index] & batch.expression_mask[:, None]
