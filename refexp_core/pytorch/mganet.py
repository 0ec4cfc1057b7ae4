"""MGA-Net."""

from types import SimpleNamespace

import torch
from torch import Tensor, nn

from .graph import ExpressionGraph, ImageGraph, Phrases, Repeated, Rows, relative_location, take
from .language import BiLSTM, WordAttention
from .layers import MLP, Linear, Model, Output, masked_softmax, project


class LanguageAttention(nn.Module):
    """A query `[expressions, modules, size]` and a weight for each module."""

    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__()
        self.pool_length = config.pool_length
        self.embedding = nn.Embedding(config.vocabulary_size, config.embedding_size)
        self.word = nn.Linear(config.embedding_size, config.word_size)
        self.lstm = BiLSTM(config.word_size, config.lstm_size, config.lstm_layers)
        self.attention = WordAttention(2 * config.lstm_size, len(config.modules))
        self.module_weights = nn.Linear(config.word_size, len(config.modules))

    def forward(self, phrases: Phrases) -> tuple[Tensor, Tensor]:
        distinct, index = phrases.tokens.flatten().unique(return_inverse=True)
        e = self.word(self.embedding(distinct)).relu()
        sentences = self.lstm.read(e, index.reshape_as(phrases.tokens), phrases.words.mask)
        s = self.attention(sentences, phrases)  # eq. 1, 2
        pooled = sentences.words.sum(1) / self.pool_length
        return s, self.module_weights(pooled).softmax(-1)  # eq. 11


class Attention(nn.Module):
    """Equations 3 and 9: a softmax over an expression's objects, or over an object's edges."""

    def __init__(self, query_size: int, size: int, width: int) -> None:
        super().__init__()
        self.language, self.item = Linear(query_size, width), Linear(size, width)
        self.score = nn.Linear(width, 1)

    def forward(self, s: Repeated, items: Repeated, rows: Rows) -> Tensor:
        hidden = (self.language(s) + self.item(items)).tanh()
        return masked_softmax(rows.unpack(self.score(hidden)[:, 0]), rows.mask)


class Match(nn.Module):
    """Equation 10."""

    def __init__(self, query_size: int, size: int, width: int) -> None:
        super().__init__()
        self.language, self.item = nn.Linear(query_size, width), nn.Linear(size, width)

    def forward(self, s: Tensor, item: Tensor, graph: ExpressionGraph) -> Tensor:
        """`item` has been through `self.item`, which callers may apply before repeating rows."""
        language = graph.nodes.broadcast(self.language(s).tanh())
        return graph.nodes.unpack((language * item.tanh()).sum(1))


class ObjectModule(nn.Module):
    """`att` or `loc`."""

    def __init__(self, config: SimpleNamespace, size: int) -> None:
        super().__init__()
        self.attention = Attention(config.word_size, size, config.width)
        self.match = Match(config.word_size, size, config.width)

    def forward(self, s: Tensor, x: Tensor, graph: ExpressionGraph) -> Tensor:
        rows, items = graph.nodes, Repeated(x, graph.image_nodes)
        a = self.attention(Repeated(s, graph.nodes.segment), items, rows)  # eq. 3
        linear = self.match.item
        x_hat = rows.pack(a)[:, None] * project(items, linear.weight) + linear.bias  # eq. 4
        return self.match(s, x_hat, graph)


class RelationModule(nn.Module):
    """`rel_vis` or `rel_loc`: a gated graph neural network over an image's objects."""

    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__()
        self.steps = config.steps
        self.attention = Attention(config.word_size, config.width, config.width)
        if config.steps:
            self.gru = nn.GRUCell(config.width, config.width)
        self.match = Match(config.word_size, config.width, config.width)

    def forward(self, s: Tensor, e: Tensor, graph: ExpressionGraph) -> Tensor:
        nodes, edges = graph.nodes, graph.edges
        query = Repeated(s, edges.broadcast(nodes.segment))
        a = self.attention(query, Repeated(e, graph.image_edges), edges)  # eq. 9
        h = graph.segment_sum(edges.pack(a).unsqueeze(1) * take(e, graph.image_edges))
        a = nodes.unpack(a)
        for _ in range(self.steps):  # eq. 7
            h = self.gru(nodes.pack(a @ nodes.unpack(h)).tanh(), h)
        return self.match(s, self.match.item(h), graph)  # eq. 8


class MGANet(Model):
    uses_pairs = True

    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__(config)
        size, width, used = config.feature_size, config.width, config.modules

        def mlp(size: int) -> MLP:
            return MLP(size, width, config.dropout, rectify=True)

        self.language = LanguageAttention(config)
        if "att" in used or "loc" in used:
            self.f_u = mlp(size)
        if "att" in used:
            self.att = ObjectModule(config, width)
        if "loc" in used:
            self.f_l, self.loc = mlp(5), ObjectModule(config, 2 * width)
        if "rel_vis" in used:
            self.f_rel_vis, self.rel_vis = mlp(2 * (size + 5)), RelationModule(config)
        if "rel_loc" in used:
            self.f_rel_loc, self.rel_loc = mlp(5 + size + 5), RelationModule(config)

    def score_objects(self, graph: ExpressionGraph, phrases: Phrases) -> Output:
        s, w = self.language(phrases)
        x = self._represent(graph.images)
        p = [
            getattr(self, name)(s[:, index], x[name], graph)
            for index, name in enumerate(self.config.modules)
        ]
        total = (w[..., None] * torch.stack(p, 1)).sum(1)  # eq. 12
        return Output(total, total)

    def _represent(self, images: ImageGraph) -> dict[str, Tensor]:
        """Each module's representation of the nodes or edges, shared by all expressions."""
        u, location = images.features, images.locations
        x_vis = torch.cat([u, location], 1)
        x_i, x_j = Repeated(x_vis, images.receivers), Repeated(x_vis, images.senders)

        x, used = {}, self.config.modules
        if "att" in used or "loc" in used:
            x["att"] = self.f_u(u)
        if "loc" in used:
            x["loc"] = torch.cat([x["att"], self.f_l(location)], 1)
        if "rel_vis" in used:  # eq. 5
            x["rel_vis"] = self.f_rel_vis(x_i, x_j)
        if "rel_loc" in used:  # eq. 6
            box_i, box_j = images.ends(images.boxes)
            # Seen from an empty box, r_ij is in the thousands and would swamp the statistics.
            counted = (box_i[:, 2] >= 1) & (box_i[:, 3] >= 1)
            r_ij = relative_location(box_i, box_j)
            x["rel_loc"] = self.f_rel_loc(r_ij, x_j, counted=counted)
        return x
