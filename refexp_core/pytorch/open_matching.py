"""How the open-vocabulary model scores objects against a phrase, and against a whole sentence."""

import torch
from torch import Tensor, nn

from .graph import ExpressionGraph, take
from .layers import MASKED, Linear

_HEADS, _VALUE_SIZE, _ROUNDS, _RANK = 8, 4, 2, 32


def beside_best(evidence: Tensor, graph: ExpressionGraph) -> Tensor:
    """`[nodes, phrases, 2 * kinds]`: the evidence as it is, and less the best object's."""
    padded = evidence.transpose(1, 2)
    best = padded.masked_fill(~graph.nodes.mask[..., None, None], MASKED).amax(1, keepdim=True)
    return graph.nodes.pack(torch.cat([padded, padded - best], 3))


class Affinity(nn.Module):
    """A learned product of a phrase's embedding and an object's, as `[nodes, phrases]`."""

    def __init__(self, phrase_size: int, object_size: int) -> None:
        super().__init__()
        self.phrases = nn.Parameter(0.1 * torch.randn(phrase_size, _RANK))
        self.objects = nn.Parameter(torch.zeros(object_size, _RANK))

    def forward(self, phrases: Tensor, image_objects: Tensor, graph: ExpressionGraph) -> Tensor:
        objects, nodes = take(image_objects @ self.objects, graph.image_nodes), graph.nodes
        mean = nodes.unpack(objects).sum(1) / nodes.mask.sum(1, keepdim=True).clamp(min=1)
        objects = 2.5 * (objects - nodes.broadcast(mean))
        return (nodes.broadcast(phrases @ self.phrases) * objects[:, None]).sum(2)

    def square(self) -> Tensor:
        """That of the product's whole matrix."""
        return ((self.phrases.T @ self.phrases) * (self.objects.T @ self.objects)).sum()


class Match(nn.Module):
    """The logit that each object fits each phrase, `[nodes, steps]`, and its hidden layer."""

    def __init__(self, phrase_size: int, kinds: int, width: int) -> None:
        super().__init__()
        self.query, self.shift = nn.Linear(phrase_size, width), nn.Linear(phrase_size, width)
        self.weights, self.evidence = nn.Linear(phrase_size, kinds), nn.Linear(kinds, width)
        self.score, self.bias = nn.Linear(width, 1), nn.Linear(phrase_size, 1)

    def forward(
        self, phrases: Tensor, evidence: Tensor, objects: Tensor, graph: ExpressionGraph
    ) -> tuple[Tensor, Tensor]:
        layers = (self.query, self.shift, self.weights, self.bias)
        query, shift, weights, bias = (graph.nodes.broadcast(layer(phrases)) for layer in layers)
        product = query * objects[:, None]
        hidden = product + shift + self.evidence(evidence)
        logits = product.sum(2) + ((2 + 5 * weights) * evidence).mean(2)
        return logits + (self.score(hidden.relu()) + bias)[..., 0], hidden


class ReadSentence(nn.Module):
    """Each object's log-odds from the unparsed sentence, after comparisons with the others."""

    def __init__(self, words_size: int, kinds: int, width: int, edge_size: int) -> None:
        super().__init__()
        self.match, self.fit = Match(words_size, kinds, width), Linear(width + 1, width)
        self.query = nn.Linear(words_size, edge_size)
        self.edge, self.score = nn.Linear(edge_size, _ROUNDS * _HEADS), nn.Linear(width, 1)
        message_size = _HEADS * (1 + _VALUE_SIZE)
        for i in range(_ROUNDS):
            self.add_module(f"norm_{i}", nn.LayerNorm(width, eps=1e-6))
            self.add_module(f"send_{i}", nn.Linear(width, message_size))
            self.add_module(f"hear_{i}", Linear(width + message_size, width))
            self.add_module(f"steer_{i}", nn.Linear(words_size, 2 * width))
            self.add_module(f"update_{i}", nn.Linear(width, width))

    def forward(
        self,
        words: Tensor,
        evidence: Tensor,
        objects: Tensor,
        image_edges: Tensor,
        graph: ExpressionGraph,
    ) -> Tensor:
        logits, x = self.match(words[:, None], evidence, objects, graph)
        x = x[:, 0] + self.fit(objects, (logits / 4).tanh())
        query = graph.edges.broadcast(graph.nodes.broadcast(1 + self.query(words)))
        leanings = self.edge(take(image_edges, graph.image_edges) * query).split(_HEADS, 1)
        for i, leaning in enumerate(leanings):
            names = ("norm", "send", "hear", "steer", "update")
            norm, send, hear, steer, update = (self.get_submodule(f"{name}_{i}") for name in names)
            state = norm(x)
            sent = take(send(state), graph.senders)
            attention = (leaning + sent[:, :_HEADS] - 2).sigmoid()
            values = sent[:, _HEADS:] * torch.cat([attention] * _VALUE_SIZE, 1)
            heard = graph.segment_sum(torch.cat([attention, values], 1))
            gain, shift = graph.nodes.broadcast(steer(words)).chunk(2, 1)
            x = x + update((hear(state, heard.asinh()) * (1 + gain) + shift).relu())
        return (logits + self.score(x))[:, 0]
