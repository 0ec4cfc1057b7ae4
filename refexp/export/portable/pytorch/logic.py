"""SGMN-Logic."""

from types import SimpleNamespace

import torch
from torch import Tensor, nn
from torch.nn import functional

from . import boxes
from .layers import MASKED, MLP, Linear, Model, Output, PhraseEncoder, by_step

NODE, RELATION, DIRECTION, SENTENCE = range(4)  # the roles of a step's phrases


class Perceptron(nn.Module):
    """Linear, ReLU, Linear."""

    def __init__(self, size: int, hidden: int, width: int) -> None:
        super().__init__()
        self.linear_1, self.linear_2 = Linear(size, hidden), nn.Linear(hidden, width)

    def forward(self, *parts: Tensor) -> Tensor:
        return self.linear_2(self.linear_1(*parts).relu())


def pair_geometry(box: Tensor, corners: Tensor) -> Tensor:
    """The corners' differences and sums, the sides' log ratios, and how much of i lies in j."""
    box_i, box_j = box[:, :, None], box[:, None]
    size_i, size_j = boxes.sides(box_i), boxes.sides(box_j)
    first = torch.max(box_i[..., :2], box_j[..., :2])
    end = torch.min(box_i[..., :2] + size_i, box_j[..., :2] + size_j)
    overlap = boxes.area((end - first).relu() / size_i)
    difference = corners[:, None] - corners[:, :, None]
    total = corners[:, None] + corners[:, :, None]
    parts = [4 * difference, (16 * difference).tanh(), 2 * (total - 1), (size_j / size_i).log()]
    return torch.cat([*parts, 4 * overlap], -1)


class SceneEncoder(nn.Module):
    """An image's objects, the edges between all their pairs, and those edges' geometry alone."""

    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__()
        width, edge_size = config.width, config.edge_size
        self.dropout = nn.Dropout(config.feature_dropout)
        self.look, self.place = MLP(config.feature_size, width), Perceptron(5, width, width)
        self.geometry = Perceptron(15, width, edge_size)
        self.traits = nn.Linear(width, edge_size)
        self.likeness = Perceptron(edge_size, edge_size, edge_size)
        self.shown = nn.Linear(edge_size, edge_size)
        self.context = Perceptron(width + edge_size, width, width)

    def forward(self, batch: SimpleNamespace) -> tuple[Tensor, Tensor, Tensor]:
        location = boxes.absolute_location(batch.boxes, batch.image_size)
        corners, log_area = location[..., :4], location[..., 4:].log()
        look = self.look(self.dropout(batch.features), counted=batch.object_mask)
        look = look + self.place(4 * corners - 2, log_area / 2 + 2)

        geometry, traits = self.geometry(pair_geometry(batch.boxes, corners)), self.traits(look)
        edges = geometry + self.likeness(traits[:, :, None] * traits[:, None])
        shown = self.shown(edges).relu() * boxes.pair_mask(batch.object_mask)[..., None]
        return look + self.context(look, shown.amax(2)), edges, geometry


def dot(queries: Tensor, items: Tensor) -> Tensor:
    """`[expressions, steps, size]` with `[expressions, i, j, size]`, for each step and item."""
    return torch.einsum("esw,eijw->esij", queries, items)


class Attend(nn.Module):
    """`query · item + bias(query)`."""

    def __init__(self, phrase_size: int, width: int) -> None:
        super().__init__()
        self.query, self.bias = nn.Linear(phrase_size, width), nn.Linear(phrase_size, 1)

    def forward(self, phrases: Tensor, items: Tensor) -> Tensor:
        return dot(self.query(phrases), items) + self.bias(phrases)[..., None]


class AttendOrder(nn.Module):
    """`z_ij - z_ji`, where `z_ij = query · geometry_ij`."""

    def __init__(self, phrase_size: int, edge_size: int) -> None:
        super().__init__()
        self.query = nn.Linear(phrase_size, edge_size)

    def forward(self, phrases: Tensor, geometry: Tensor) -> Tensor:
        return dot(self.query(phrases), geometry - geometry.transpose(1, 2))


def transfer(gamma: Tensor, p: Tensor) -> Tensor:
    """That some j is both related to i and in `p`: `1 - Π_j (1 - γ_ij p_j)`."""
    return -torch.expm1(torch.log1p(-(1 - 1e-6) * gamma * p[:, None]).sum(2))


def select(before: Tensor, p: Tensor, rank: Tensor) -> Tensor:
    """That exactly k - 1 of the objects in `p` come before i, with k one-hot in `rank`."""
    events = (before * p[:, None]).permute(2, 0, 1)[..., None]
    none_yet = torch.arange(rank.size(1), device=p.device) == 0
    counts = torch.ones_like(events[0]) * none_yet  # a Poisson-binomial for each i
    for j in range(events.size(0)):
        one_more = torch.cat([torch.zeros_like(events[j]), counts[:, :, :-1]], 2)
        counts = counts * (1 - events[j]) + one_more * events[j]
    return (counts * rank[:, None]).sum(2)


def if_trusted(trust: Tensor, condition: Tensor) -> Tensor:
    """A condition holds anyway, as far as it is not trusted."""
    return trust * condition + (1 - trust)


def execute(
    node: Tensor,
    gamma: Tensor,
    before: Tensor,
    trust_edge: Tensor,
    trust_ordinal: Tensor,
    mask: Tensor,
    source: Tensor,
    continues: Tensor,
    identity: Tensor,
    either: Tensor,
    rank: Tensor,
) -> Tensor:
    """The referent's probabilities. All arguments lead with the step axis."""
    places = torch.arange(node.size(0), device=node.device)[:, None, None]
    maps = torch.zeros_like(node)
    answer, merged = maps[0], maps[0]
    for t in range(node.size(0)):
        object_map = (maps * (places == source[t])).sum(0)
        related = torch.where(identity[t], object_map, transfer(gamma[t], object_map))
        new = if_trusted(trust_edge[t] * (source[t] >= 0), related)  # a leaf has no edge
        joined = torch.where(either[t], merged + new - merged * new, merged * new)
        merged = torch.where(continues[t], joined, new)
        p = node[t] * merged
        trust = trust_ordinal[t] * rank[t].sum(1, keepdim=True)
        p = p * if_trusted(trust, select(before[t], p, rank[t]))
        answer = torch.where(mask[t], p, answer)
        maps = torch.where(places == t, answer, maps)
    return answer


class SGMNLogic(Model):
    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__(config)
        size = config.embedding_size + 2 * config.lstm_size
        self.roles = 3 + (config.phrasing == "parts_and_sentence")
        self.scene, self.encoder = SceneEncoder(config), PhraseEncoder(config)
        self.dropout = nn.Dropout(config.dropout)
        self.attend_node = Attend(size, config.width)
        self.attend_relation = Attend(size, config.edge_size)
        self.attend_order = AttendOrder(size, config.edge_size)
        if config.gates:
            self.trust_edge, self.trust_ordinal = Linear(2 * size, 1), nn.Linear(size, 1)
        if self.roles > SENTENCE:
            self.attend_sentence = Attend(size, config.width)
        self.execute = execute  # an ONNX export puts its script here

    def score_objects(self, batch: SimpleNamespace) -> tuple[Tensor, Tensor]:
        objects, edges, geometry = (x[batch.image_index] for x in self.scene(batch))
        objects, real = objects[:, None], batch.object_mask[batch.image_index]
        pairs = boxes.pair_mask(real)[:, None]
        phrases = self._encode_phrases(batch.tokens)

        node = self.attend_node(phrases[:, :, NODE], objects)[:, :, 0].sigmoid()
        gamma = self.attend_relation(phrases[:, :, RELATION], edges).sigmoid() * pairs
        before = self.attend_order(phrases[:, :, DIRECTION], geometry).sigmoid() * pairs
        seen = (node, gamma, before, *self._trust(phrases, batch.step_source))
        steps = (batch.step_mask, batch.step_source, batch.step_continues, batch.step_identity)
        p = self.execute(*by_step(*seen, *steps, batch.step_either, batch.step_rank.to(node)))

        sets = self.config.answer == "set"
        logits = (p + 1e-12).log()
        if sets:
            logits = logits - ((1 - p).relu() + 1e-7).log()
        if self.roles > SENTENCE:
            sentence = phrases[:, :, SENTENCE].sum(1, keepdim=True)  # one step holds it
            logits = logits + self.attend_sentence(sentence, objects)[:, 0, 0]
        logits = logits.masked_fill(~real, MASKED)
        return logits.sigmoid() if sets else logits.softmax(-1), logits

    def loss(self, output: Output, referents: Tensor) -> Tensor:
        """Binary cross-entropy against the set of referents, or cross-entropy for a ranking."""
        if self.config.answer != "set":
            return super().loss(output, referents)
        return functional.softplus(torch.where(referents, -output.logits, output.logits)).sum(-1)

    def _encode_phrases(self, tokens: Tensor) -> Tensor:
        """`[expressions, steps, roles, size]`: the words' sum beside the BiLSTM's state."""
        phrases = self.encoder(tokens)
        whole = self.dropout(torch.cat([phrases.words.sum(2), phrases.whole], -1))
        return whole.reshape(whole.shape[0], -1, self.roles, int(whole.shape[2]))

    def _trust(self, phrases: Tensor, source: Tensor) -> tuple[Tensor, Tensor]:
        """For each step's edge, from its relation and its object, and for its ordinal."""
        if not self.config.gates:
            certain = torch.ones_like(phrases[:, :, 0, 0])
            return certain, certain
        expression = torch.arange(source.shape[0], device=source.device)[:, None]
        objects = phrases[:, :, NODE][expression, source.long().clamp(min=0)]
        edge = self.trust_edge(phrases[:, :, RELATION], objects)
        ordinal = self.trust_ordinal(phrases[:, :, DIRECTION])
        return (edge + 2).sigmoid(), (ordinal + 2).sigmoid()
