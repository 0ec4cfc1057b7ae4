"""SGMN-Logic."""

from types import SimpleNamespace

import torch
from torch import Tensor, nn
from torch.nn import functional

from .graph import ExpressionGraph, Phrases, Rows, take
from .language import PhraseEncoder
from .layers import MASKED, Linear, Model, Output, by_step
from .logic_scene import SceneEncoder

NODE, RELATION, DIRECTION, SENTENCE = range(4)  # the roles of a step's phrases


class AttendNode(nn.Module):
    """The logit `query · object + bias(query)`, as `[nodes, steps]`."""

    def __init__(self, phrase_size: int, width: int) -> None:
        super().__init__()
        self.query, self.bias = nn.Linear(phrase_size, width), nn.Linear(phrase_size, 1)

    def forward(self, phrases: Tensor, objects: Tensor, graph: ExpressionGraph) -> Tensor:
        query = graph.nodes.broadcast(self.query(phrases))
        bias = graph.nodes.broadcast(self.bias(phrases)[..., 0])
        return (query * take(objects, graph.image_nodes)[:, None]).sum(2) + bias


class AttendEdge(nn.Module):
    """`sigmoid(query · edge_ij + bias(query))` at the `used` steps: `[nodes, steps, j]`."""

    def __init__(self, phrase_size: int, edge_size: int, bias: bool) -> None:
        super().__init__()
        self.query = nn.Linear(phrase_size, edge_size)
        self.bias = nn.Linear(phrase_size, 1) if bias else None

    def forward(
        self, phrases: Tensor, used: Tensor, edges: Tensor, graph: ExpressionGraph
    ) -> Tensor:
        used = graph.nodes.broadcast(used)
        rows = Rows(used[:, :, None] & graph.edges.mask[:, None])
        i, step, j = rows.indices
        phrase = take(graph.nodes.segment, i) * phrases.shape[1] + step
        edge = graph.images.edge_at(take(graph.image_nodes, i), j)
        phrases = phrases.flatten(0, 1)
        logits = (take(self.query(phrases), phrase) * take(edges, edge)).sum(1)
        if self.bias:
            logits = logits + take(self.bias(phrases)[:, 0], phrase)
        return rows.unpack(logits.sigmoid())


def transfer(gamma: Tensor, p_j: Tensor) -> Tensor:
    """That some j is both related to i and in `p`: `1 - Π_j (1 - γ_ij p_j)`."""
    return -torch.expm1(torch.log1p(-(1 - 1e-6) * gamma * p_j).sum(1, keepdim=True))


def select(before: Tensor, p_j: Tensor, rank: Tensor) -> Tensor:
    """That exactly k - 1 of the objects in `p` come before i, with k one-hot in `rank`."""
    events = (before * p_j).transpose(0, 1).unsqueeze(2)
    none_yet = torch.arange(rank.size(1), device=rank.device) == 0
    counts = torch.ones_like(rank) * none_yet  # a Poisson-binomial for each i
    for j in range(events.size(0)):
        event = events[j]
        one_more = torch.cat([torch.zeros_like(event), counts[:, :-1]], 1)
        counts = counts * (1 - event) + one_more * event
    return (counts * rank).sum(1, keepdim=True)


def for_each_j(p: Tensor, peers: Tensor) -> Tensor:
    """From a map, `[nodes, 1]`, to that of each node's whole graph."""
    return p.index_select(0, peers.flatten()).reshape_as(peers)


def if_trusted(trust: Tensor, condition: Tensor) -> Tensor:
    """A condition holds anyway, as far as it is not trusted."""
    return trust * condition + (1 - trust)


def execute(
    peers: Tensor,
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
    """The referent's probabilities. The arguments from `node` on are `[steps, nodes, _]`."""
    places = torch.arange(node.size(0), device=node.device)[:, None, None]
    maps = torch.zeros_like(node)
    answer, merged = maps[0], maps[0]
    for t in range(node.size(0)):
        object_map = (maps * (places == source[t])).sum(0)
        moved = transfer(gamma[t], for_each_j(object_map, peers))
        related = torch.where(identity[t], object_map, moved)
        new = if_trusted(trust_edge[t] * (source[t] >= 0), related)  # a leaf has no edge
        joined = torch.where(either[t], merged + new - merged * new, merged * new)
        merged = torch.where(continues[t], joined, new)
        p = node[t] * merged
        if bool(rank[t].sum() > 0):
            trust = trust_ordinal[t] * rank[t].sum(1, keepdim=True)
            p = p * if_trusted(trust, select(before[t], for_each_j(p, peers), rank[t]))
        answer = torch.where(mask[t], p, answer)
        maps = torch.where(places == t, answer, maps)
    return answer


class SGMNLogic(Model):
    uses_pairs = True

    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__(config)
        size = config.embedding_size + 2 * config.lstm_size
        self.roles = 3 + (config.phrasing == "parts_and_sentence")
        self.scene, self.encoder = SceneEncoder(config), PhraseEncoder(config)
        self.dropout = nn.Dropout(config.dropout)
        self.attend_node = AttendNode(size, config.width)
        self.attend_relation = AttendEdge(size, config.edge_size, bias=True)
        self.attend_order = AttendEdge(size, config.edge_size, bias=False)
        if config.gates:
            self.trust_edge, self.trust_ordinal = Linear(2 * size, 1), nn.Linear(size, 1)
        if self.roles > SENTENCE:
            self.attend_sentence = AttendNode(size, config.width)
        self.execute = execute  # an ONNX export puts its script here

    def score_objects(self, graph: ExpressionGraph, phrases: Phrases) -> tuple[Tensor, Tensor]:
        batch, nodes = graph.batch, graph.nodes
        objects, edges, geometry = self.scene(graph.images)
        encoded = self._encode_phrases(phrases)

        node = self.attend_node(encoded[:, :, NODE], objects, graph).sigmoid()
        related = batch.step_mask & (batch.step_source >= 0) & ~batch.step_identity
        gamma = self.attend_relation(encoded[:, :, RELATION], related, edges, graph)
        lead = geometry - graph.images.reverse(geometry)  # before_ij = sigmoid(z_ij - z_ji)
        before = self.attend_order(encoded[:, :, DIRECTION], batch.step_rank.any(2), lead, graph)

        steps = [batch.step_mask, batch.step_source, batch.step_continues, batch.step_identity]
        steps += [batch.step_either, batch.step_rank.to(node)]
        per_node = map(nodes.broadcast, (*self._trust(encoded, batch.step_source), *steps))
        p = self.execute(graph.peers, *by_step(node, gamma, before, *per_node))

        sets = self.config.answer == "set"
        logits = (p + 1e-12).log()
        if sets:
            logits = logits - ((1 - p).relu() + 1e-7).log()
        if self.roles > SENTENCE:
            sentence = encoded[:, :, SENTENCE].sum(1, keepdim=True)  # one step holds it
            logits = logits + self.attend_sentence(sentence, objects, graph)
        logits = nodes.unpack(logits[:, 0]).masked_fill(~nodes.mask, MASKED)
        return logits.sigmoid() if sets else logits.softmax(-1), logits

    def loss(self, output: Output, referents: Tensor) -> Tensor:
        """Binary cross-entropy against the set of referents, or cross-entropy for a ranking."""
        if self.config.answer != "set":
            return super().loss(output, referents)
        return functional.softplus(torch.where(referents, -output.logits, output.logits)).sum(-1)

    def _encode_phrases(self, phrases: Phrases) -> Tensor:
        """`[expressions, steps, roles, size]`: the words' sum beside the BiLSTM's state."""
        encoding = self.encoder(phrases)
        whole = self.dropout(0.3 * torch.cat([encoding.words.sum(1), encoding.whole], 1))
        whole = phrases.rows.unpack(whole)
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
