"""A padded batch as graphs, whose nodes are objects and whose edges join every two of an image.

All graphs of a batch share one list of nodes and one of edges, so no layer computes padding.
"""

from types import SimpleNamespace
from typing import NamedTuple

import torch
from torch import Tensor


def take(rows: Tensor, index: Tensor) -> Tensor:
    """`rows[index]` for a vector of indices, with a faster gradient."""
    return rows.index_select(0, index)


class Rows:
    """The real entries of a padded array.

    Attributes:
        mask: Which entries are real.
        indices: For each axis of the padded array, each row's index along it.
        segment: The first of `indices`, such as a node's image or expression.
        position: Each real entry's row. Padding gets that of some real one.
    """

    def __init__(self, mask: Tensor) -> None:
        self.mask, self.indices = mask, mask.nonzero(as_tuple=True)
        self.segment = self.indices[0]
        self.position = (mask.flatten().long().cumsum(0) - 1).clamp(min=0).reshape_as(mask)
        self._source = mask.flatten().nonzero(as_tuple=True)[0]

    def broadcast(self, x: Tensor) -> Tensor:
        """Gives each row the value of its segment."""
        return take(x, self.segment)

    def pack(self, padded: Tensor) -> Tensor:
        return take(padded.flatten(0, self.mask.dim() - 1), self._source)

    def unpack(self, rows: Tensor) -> Tensor:
        """The rows in their places. Padding is zero."""
        flat = rows.new_zeros(self.mask.flatten().shape[0], *rows.shape[1:])
        flat[self._source] = rows
        return flat.reshape(*self.mask.shape, *rows.shape[1:])


class Repeated(NamedTuple):
    """`rows[index]`, left unbuilt so that a `Linear` projects each row only once."""

    rows: Tensor
    index: Tensor  # type: ignore[assignment]


class Graph:
    """Several complete directed graphs. The papers' edge ij runs from sender j to receiver i.

    Attributes:
        nodes: The real entries of `[graphs, objects]`.
        peers: `[nodes, objects]`, the nodes of each node's graph.
        others: `[nodes, objects]`, which of its peers are real and not the node itself.
        edges: The real entries of `others`. Like the next two, it exists only `with_edges`.
        receivers: `[edges]`, each edge's node i.
        senders: `[edges]`, each edge's node j.
    """

    def __init__(self, mask: Tensor, with_edges: bool) -> None:
        self.nodes = nodes = Rows(mask)
        self.peers = nodes.broadcast(nodes.position)
        objects = torch.arange(mask.shape[1], device=mask.device)
        self.others = nodes.broadcast(mask) & (objects != nodes.indices[1][:, None])
        if with_edges:
            self.edges = Rows(self.others)
            self.receivers, self.senders = self.edges.segment, self.edges.pack(self.peers)

    def ends(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """`x_i` and `x_j` for every edge ij."""
        return take(x, self.receivers), take(x, self.senders)

    def edge_at(self, i: Tensor, j: Tensor) -> Tensor:
        """The edges that the nodes i receive from the j-th objects of their graphs."""
        return take(self.edges.position.flatten(), i * self.others.shape[1] + j)

    def reverse(self, x: Tensor) -> Tensor:
        """`x_ji` for every edge ij."""
        return take(x, self.edge_at(self.senders, take(self.nodes.indices[1], self.receivers)))

    def segment_sum(self, x: Tensor) -> Tensor:
        """`Σ_j x_ij` for every node i, from `[edges, size]`."""
        zeros = x.new_zeros(self.others.shape[0], int(x.shape[1]))
        return zeros.scatter_add(0, self.receivers.unsqueeze(1).expand_as(x), x)

    def segment_max(self, x: Tensor) -> Tensor:
        """`max(0, max_j x_ij)` for every node i, from `[edges, size]`."""
        return self.edges.unpack(x.relu()).amax(1)


class ImageGraph(Graph):
    """One graph for each image, with its nodes' `features`, `boxes` and `locations`."""

    def __init__(self, batch: SimpleNamespace, with_edges: bool) -> None:
        super().__init__(batch.object_mask, with_edges)
        self.features, self.boxes = self.nodes.pack(batch.features), self.nodes.pack(batch.boxes)
        self.locations = absolute_location(self.boxes, self.nodes.broadcast(batch.image_size))


class ExpressionGraph(Graph):
    """One graph for each expression: a copy of its image's.

    Attributes:
        batch: The padded inputs.
        images: The graphs that these are copies of.
        image_index: `[expressions]`, each graph's image.
        image_nodes: `[nodes]`, the node of `images` that each node is a copy of.
        image_edges: `[edges]`, the same for each edge.
    """

    def __init__(self, batch: SimpleNamespace, with_edges: bool) -> None:
        self.batch, self.image_index = batch, batch.image_index.long()
        super().__init__(take(batch.object_mask, self.image_index), with_edges)
        self.images = images = ImageGraph(batch, with_edges)
        self.image_nodes = self.nodes.pack(take(images.nodes.position, self.image_index))
        if with_edges:
            self.image_edges = self.edges.pack(take(images.edges.position, self.image_nodes))


class Phrases:
    """A batch's phrases.

    Attributes:
        rows: The real phrases among `[expressions, phrases of each]`.
        words: The real entries of `tokens` and `attendable`, which are `[phrases, length]`.
    """

    def __init__(self, batch: SimpleNamespace) -> None:
        self.rows = Rows(batch.tokens[:, :, 0] != 0)
        self.tokens = self.rows.pack(batch.tokens).long()
        self.words = Rows(self.tokens != 0)
        attendable = self.rows.pack(batch.attendable)
        # A phrase whose every word is barred attends to them all.
        self.attendable = attendable | (self.words.mask & ~attendable.any(1, keepdim=True))


def sides(boxes: Tensor) -> Tensor:
    """The width and height of boxes `(x, y, w, h)`. A side under one pixel counts as one."""
    return boxes[..., 2:].clamp(min=1)


def centres(boxes: Tensor) -> Tensor:
    return boxes[..., :2] + sides(boxes) / 2


def area(size: Tensor) -> Tensor:
    return size[..., :1] * size[..., 1:]


def absolute_location(boxes: Tensor, image_size: Tensor) -> Tensor:
    """`l`: the box's first and last pixel and its area, as shares of the image."""
    first, size = boxes[..., :2], sides(boxes)
    last = first + size - 1
    return torch.cat([first / image_size, last / image_size, area(size / image_size)], -1)


def relative_location(box_i: Tensor, box_j: Tensor) -> Tensor:
    """`r_ij`: the corners and the area of box j, from the centre of box i and in its units."""
    offset, size_i, size_j = box_j[..., :2] - centres(box_i), sides(box_i), sides(box_j)
    return torch.cat([offset / size_i, (offset + size_j) / size_i, area(size_j / size_i)], -1)
