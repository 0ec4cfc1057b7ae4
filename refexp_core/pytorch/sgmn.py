"""SGMN, and the two baselines of its paper."""

from types import SimpleNamespace

import torch
from torch import Tensor, nn

from .graph import (
    ExpressionGraph,
    ImageGraph,
    Phrases,
    Repeated,
    Rows,
    centres,
    relative_location,
    take,
)
from .language import PhraseEncoder, WordAttention
from .layers import MLP, Linear, Model, Output, Scale, by_step, step_inputs, unit_length

LOOK, LOC, REL = range(3)  # the order of the word attentions and of β
_FAR = 1e30


def nearest_neighbours(images: ImageGraph, count: int) -> tuple[Tensor, Rows]:
    """`[image nodes, count]`: each object's nearest others in its image, and those that exist."""
    centre = centres(images.boxes)
    offsets = images.nodes.broadcast(images.nodes.unpack(centre)) - centre[:, None]
    distance = (offsets * offsets).sum(2).masked_fill(~images.others, _FAR)
    index = torch.arange(distance.shape[1], device=distance.device)
    nearest, real = [], []
    for _ in range(count):  # of equals `min` takes the first, which `topk` does not promise
        least, j = distance.min(-1, keepdim=True)
        distance = distance.masked_fill(index == j, _FAR)
        nearest.append(j)
        real.append(least < _FAR)
    return torch.cat(nearest, -1), Rows(torch.cat(real, -1))


class Cosine(nn.Module):
    """Between each step's query and each object's items: `[expressions, steps, objects, items]`."""

    def __init__(self, config: SimpleNamespace, size: int) -> None:
        super().__init__()
        self.image = MLP(size, config.width, config.dropout)
        self.query = MLP(config.embedding_size, config.width, config.dropout)

    def forward(
        self, items: Tensor, real: Rows | None, queries: Tensor, used: Rows, graph: ExpressionGraph
    ) -> Tensor:
        """`real` places the items, unless each object has one. `used` places the queries."""
        items = unit_length(self.image(items))
        items = take(real.unpack(items) if real else items[:, None], graph.image_nodes)
        queries = graph.nodes.broadcast(used.unpack(unit_length(self.query(queries))))
        return graph.nodes.unpack(queries @ items.transpose(1, 2)).transpose(1, 2)


class AttendNode(nn.Module):
    """Equation 5, for appearance or for location. `project` puts a linear layer first."""

    def __init__(self, config: SimpleNamespace, size: int, project: bool) -> None:
        super().__init__()
        self.scale = Scale(size)
        self.project = nn.Linear(size, config.width) if project else nn.Identity()
        self.match = Cosine(config, config.width if project else size)

    def forward(self, x: Tensor, queries: Tensor, used: Rows, graph: ExpressionGraph) -> Tensor:
        items = self.project(self.scale(x))
        return self.match(items, None, queries, used, graph)[..., 0]


class AttendRelation(nn.Module):
    """Equation 6: the weight of the edge from each object to each of its neighbours."""

    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__()
        self.scale_look, self.scale_loc = Scale(config.feature_size), Scale(5)
        self.project = Linear(config.feature_size + 5, config.width)
        self.match = Cosine(config, config.width)

    def forward(
        self, nearest: Tensor, real: Rows, queries: Tensor, used: Rows, graph: ExpressionGraph
    ) -> Tensor:
        images = graph.images
        i, j = real.segment, real.pack(images.peers.gather(1, nearest))
        r_ij = relative_location(take(images.boxes, i), take(images.boxes, j))
        edges = self.project(Repeated(self.scale_look(images.features), j), self.scale_loc(r_ij))
        return self.match(edges, real, queries, used, graph).relu()


def norm(attention: Tensor, enabled: bool) -> Tensor:
    """Into [-1, 1], with no gradient through the divisor."""
    largest = attention.detach().abs().amax([1], keepdim=True).clamp(min=1.0)
    return attention / largest if enabled else attention


def merge(earlier: Tensor, new: Tensor, by: str) -> Tensor:
    """Equation 8, and the paper's ablations of it."""
    if by == "sum":
        return earlier + new
    return torch.max(earlier, new) if by == "max" else torch.min(earlier, new)


def execute(config: SimpleNamespace, neighbours: Tensor, steps: list[SimpleNamespace]) -> Tensor:
    """The referent's map."""
    merged = torch.zeros_like(steps[0].subject)
    maps, expression = [merged], torch.arange(len(merged), device=merged.device)
    for step in steps:
        object_map = torch.stack(maps)[step.source[:, 0].long() + 1, expression]  # zero for a leaf
        nearby = object_map.gather(1, neighbours.flatten(1)).reshape_as(neighbours)
        moved = (step.gamma * nearby).sum(2)  # eq. 7
        related = norm(torch.where(step.identity, object_map, moved), config.norm)
        new = norm(step.subject + step.beta_rel * related, config.norm)  # eq. 2, 4
        merged = torch.where(step.continues, merge(merged, new, config.merge), new)
        maps.append(torch.where(step.mask, norm(merged, config.norm), maps[-1]))
    return maps[-1]


class SGMN(Model):
    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__(config)
        self.encoder = PhraseEncoder(config)
        self.attention = WordAttention(2 * config.lstm_size, 3)
        self.module_weights = nn.Linear(2 * config.lstm_size, 3)
        self.look = AttendNode(config, config.feature_size, project=False)
        if config.location:
            self.loc = AttendNode(config, 5, project=True)
        if config.transfer:
            self.relation = AttendRelation(config)
        self.logit_scale = nn.Parameter(torch.tensor(20.0))

    def score_objects(self, graph: ExpressionGraph, phrases: Phrases) -> Output:
        batch, images, encoding = graph.batch, graph.images, self.encoder(phrases)
        v = self.attention(encoding, phrases)  # eq. 1, 3
        beta = phrases.rows.unpack(self.module_weights(encoding.whole).sigmoid())

        look = self.look(images.features, v[:, LOOK], phrases.rows, graph)
        subject = beta[..., LOOK, None] * look
        if self.config.location:
            loc = self.loc(images.locations, v[:, LOC], phrases.rows, graph)
            subject = subject + beta[..., LOC, None] * loc

        nearest, real = nearest_neighbours(images, self.config.neighbours)
        if self.config.transfer:
            used = Rows(phrases.rows.mask & (batch.step_source >= 0) & ~batch.step_identity)
            queries = used.pack(phrases.rows.unpack(v[:, REL]))
            beta_rel, gamma = beta[..., REL], self.relation(nearest, real, queries, used, graph)
        else:
            beta_rel = torch.zeros_like(beta[..., REL])
            gamma = beta_rel[..., None, None]

        neighbours = take(images.nodes.unpack(nearest), graph.image_index)
        per_step = by_step(subject=subject, beta_rel=beta_rel, gamma=gamma, **step_inputs(batch))
        scores = execute(self.config, neighbours, per_step)
        return Output(scores, scores * self.logit_scale)


class ObjectEncoder(nn.Module):
    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__()
        self.look, self.loc = Scale(config.feature_size), Scale(5)
        self.mlp = MLP(config.feature_size + 5, config.width, config.dropout)

    def forward(self, images: ImageGraph) -> Tensor:
        return self.mlp(self.look(images.features), self.loc(images.locations))


class CNN(Model):
    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__(config)
        self.objects, self.score = ObjectEncoder(config), nn.Linear(config.width, 1)

    def score_objects(self, graph: ExpressionGraph, phrases: Phrases) -> Output:
        per_object = self.score(self.objects(graph.images))[:, 0]
        scores = take(graph.images.nodes.unpack(per_object), graph.image_index)
        return Output(scores, scores)


class CNNLSTM(Model):
    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__(config)
        self.objects, self.encoder = ObjectEncoder(config), PhraseEncoder(config)
        self.query = MLP(2 * config.lstm_size, config.width, config.dropout)
        self.logit_scale = nn.Parameter(torch.tensor(20.0))

    def score_objects(self, graph: ExpressionGraph, phrases: Phrases) -> Output:
        query = unit_length(self.query(self.encoder(phrases).whole))
        objects = take(unit_length(self.objects(graph.images)), graph.image_nodes)
        products = objects * graph.nodes.broadcast(query)
        cosines = graph.nodes.unpack(products.sum(1))
        return Output(cosines, cosines * self.logit_scale)
