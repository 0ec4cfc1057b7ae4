"""SGMN-Logic."""

from types import SimpleNamespace

import torch
from torch import Tensor, nn
from torch.nn import functional

from .graph import ExpressionGraph, Phrases, Rows, centres, take
from .language import PhraseEncoder
from .layers import MASKED, Linear, Model, Output, by_step, step_inputs
from .logic_rules import execute
from .logic_scene import SceneEncoder, box_geometry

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


class AttendWords(nn.Module):
    """That an object fits every word, by its colour or by the rest of it, as `[nodes, steps]`."""

    def __init__(self, word_size: int, form_size: int, width: int) -> None:
        super().__init__()
        self.form, self.color = nn.Linear(word_size, form_size + 7), nn.Linear(word_size, width + 1)
        self.of_color = nn.Linear(word_size, 1)

    def forward(
        self, words: Tensor, said: Tensor, objects: Tensor, colors: Tensor, graph: ExpressionGraph
    ) -> Tensor:
        def logits(query: Tensor, rows: Tensor) -> Tensor:
            padded = graph.nodes.unpack(take(rows, graph.image_nodes))
            products = torch.einsum("eslw,eow->eosl", query[..., :-1], padded)
            return products + query[..., -1].unsqueeze(1) + 1

        of_color = (4 * self.of_color(words))[..., 0].sigmoid().unsqueeze(1)
        form = torch.cat([objects, 4 * box_geometry(graph.images)], 1)
        color = logits(self.color(words), colors)
        by_color = (3 * color.sign() * (color.abs() / 5).log1p()).sigmoid()
        fits = of_color * by_color + (1 - of_color) * logits(self.form(words), form).sigmoid()
        return graph.nodes.pack(fits.masked_fill(~said.unsqueeze(1), 1).prod(3))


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


def edge_objects(phrases: Tensor, source: Tensor) -> Tensor:
    """The phrase of each edge's object."""
    expression = torch.arange(source.shape[0], device=source.device)[:, None]
    return phrases[:, :, NODE][expression, source.long().clamp(min=0)]


class GraphFollower(Model):
    """Encodes the steps' phrases and executes the graph. A subclass scores the nodes."""

    uses_pairs = True

    def __init__(self, config: SimpleNamespace, roles: int) -> None:
        super().__init__(config)
        size = config.embedding_size + 2 * config.lstm_size
        self.roles, self.phrase_size = roles, size
        self.encoder, self.dropout = PhraseEncoder(config), nn.Dropout(config.dropout)
        direct = config.direct_geometry
        measures = (15 + bool(config.color_features)) * direct
        self.attend_relation = AttendEdge(size, config.edge_size + measures, bias=True)
        self.attend_order = AttendEdge(size, config.edge_size + 8 * direct, bias=False)
        if config.gates:
            self.trust_edge, self.trust_ordinal = Linear(2 * size, 1), nn.Linear(size, 1)
        self.nearness = nn.Linear(size, 1) if "anchor" in config.rules else None
        self.flanking = nn.Linear(size, 5) if "between" in config.rules else None

    def _by_role(self, x: Tensor) -> Tensor:
        """From `[expressions, phrases, ...]` to `[expressions, steps, roles, ...]`."""
        return x.unflatten(1, (x.shape[1] // self.roles, self.roles))

    def _encode_phrases(self, phrases: Phrases) -> Tensor:
        """`[expressions, steps, roles, size]`: the words' sum beside the BiLSTM's state."""
        encoding = self.encoder(phrases)
        whole = self.dropout(0.3 * torch.cat([encoding.words.sum(1), encoding.whole], 1))
        return self._by_role(phrases.rows.unpack(whole))

    def _follow(
        self,
        node: Tensor,
        phrases: Tensor,
        edges: Tensor,
        geometry: Tensor,
        graph: ExpressionGraph,
        **more: Tensor,
    ) -> Tensor:
        """The referent's probabilities, `[nodes, 1]`. `more` goes to `execute` for each step."""
        batch, nodes = graph.batch, graph.nodes
        wordless = self._by_role(batch.tokens)[:, :, NODE, 0] == 0
        node = node.masked_fill(nodes.broadcast(wordless), 1)  # such as a union
        related = batch.step_mask & (batch.step_source >= 0) & ~batch.step_identity
        gamma = self.attend_relation(phrases[:, :, RELATION], related, edges, graph)
        lead = geometry - graph.images.reverse(geometry)  # before_ij = sigmoid(z_ij - z_ji)
        before = self.attend_order(phrases[:, :, DIRECTION], batch.step_rank.any(2), lead, graph)

        steps = step_inputs(batch) | more | {"rank": batch.step_rank.to(node)}
        steps["trust_edge"], steps["trust_ordinal"] = self._trust(phrases, batch.step_source)
        if self.nearness:
            steps["nearness"] = 4 * self.nearness(phrases[:, :, DIRECTION])
        if self.flanking:
            steps["flanking"] = 4 * self.flanking(phrases[:, :, RELATION])
        steps = {name: nodes.broadcast(x) for name, x in steps.items()}
        centre = take(centres(graph.images.boxes), graph.image_nodes)
        offsets = nodes.broadcast(nodes.unpack(centre)) - centre[:, None]
        per_step = by_step(node=node, gamma=gamma, before=before, **steps)
        return execute(graph, offsets, per_step)

    def _trust(self, phrases: Tensor, source: Tensor) -> tuple[Tensor, Tensor]:
        """For each step's edge, from its relation and its object, and for its ordinal."""
        if not self.config.gates:
            certain = torch.ones_like(phrases[:, :, 0, 0])
            return certain, certain
        edge = self.trust_edge(phrases[:, :, RELATION], edge_objects(phrases, source))
        ordinal = self.trust_ordinal(phrases[:, :, DIRECTION])
        return (edge + 2).sigmoid(), (ordinal + 2).sigmoid()


class SGMNLogic(GraphFollower):
    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__(config, 3 + (config.phrasing == "parts_and_sentence"))
        self.scene, object_size = SceneEncoder(config), config.width + 15 * config.direct_geometry
        if config.color_features:
            self.attend_words = AttendWords(config.embedding_size, object_size, config.width)
        else:
            self.attend_node = AttendNode(self.phrase_size, object_size)
        if self.roles > SENTENCE:
            self.attend_sentence = AttendNode(self.phrase_size, object_size)

    def score_objects(self, graph: ExpressionGraph, phrases: Phrases) -> Output:
        objects, edges, geometry, *colors = self.scene(graph.images)
        nodes, encoded = graph.nodes, self._encode_phrases(phrases)
        if colors:
            tokens = self._by_role(graph.batch.tokens)[:, :, NODE].long()
            words = self.encoder.embedding(tokens)
            node = self.attend_words(words, tokens != 0, objects, *colors, graph)
        else:
            node = self.attend_node(encoded[:, :, NODE], objects, graph).sigmoid()
        p = self._follow(node, encoded, edges, geometry, graph)

        sets = self.config.answer == "set"
        logits = (p + 1e-12).log()
        if sets:
            logits = logits - ((1 - p).relu() + 1e-7).log()
        if self.roles > SENTENCE:
            sentence = encoded[:, :, SENTENCE].sum(1, keepdim=True)  # one step holds it
            logits = logits + self.attend_sentence(sentence, objects, graph)
        logits = nodes.unpack(logits[:, 0]).masked_fill(~nodes.mask, MASKED)
        return Output(logits.sigmoid() if sets else logits.softmax(-1), logits)

    def loss(self, output: Output, referents: Tensor) -> Tensor:
        """Binary cross-entropy against the set of referents, or cross-entropy for a ranking."""
        if self.config.answer != "set":
            return super().loss(output, referents)
        return functional.softplus(torch.where(referents, -output.logits, output.logits)).sum(-1)
