"""MGA-Net."""

from types import SimpleNamespace

import torch
from torch import Tensor, nn
from torch.nn import functional

from . import boxes
from .layers import MLP, Model, WordAttention, bilstm, masked_softmax, read_phrases


class LanguageAttention(nn.Module):
    """A query `[expressions, modules, size]` and a weight for each module."""

    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__()
        self.pool_length = config.pool_length
        self.embedding = nn.Embedding(config.vocabulary_size, config.embedding_size)
        self.word = nn.Linear(config.embedding_size, config.word_size)
        self.lstm = bilstm(config.word_size, config.lstm_size, config.lstm_layers)
        self.attention = WordAttention(2 * config.lstm_size, len(config.modules))
        self.module_weights = nn.Linear(config.word_size, len(config.modules))

    def forward(self, tokens: Tensor, attendable: Tensor) -> tuple[Tensor, Tensor]:
        sentences = read_phrases(self.lstm, self.word(self.embedding(tokens)).relu(), tokens != 0)
        s = self.attention(sentences, attendable)[:, 0]  # eq. 1, 2
        pooled = sentences.words[:, 0].sum(1) / self.pool_length
        return s, self.module_weights(pooled).softmax(-1)  # eq. 11


class Attention(nn.Module):
    """Equations 3 and 9. `items` is `[images, rows, objects, size]`; each row gets a softmax."""

    def __init__(self, query_size: int, size: int, width: int) -> None:
        super().__init__()
        self.language, self.item = nn.Linear(query_size, width), nn.Linear(size, width)
        self.score = nn.Linear(width, 1)

    def forward(self, s: Tensor, items: Tensor, mask: Tensor, image: Tensor) -> Tensor:
        hidden = (self.language(s)[:, None, None] + self.item(items)[image]).tanh()
        return masked_softmax(self.score(hidden)[..., 0], mask[image])


class Match(nn.Module):
    """Equation 10."""

    def __init__(self, query_size: int, size: int, width: int) -> None:
        super().__init__()
        self.language, self.item = nn.Linear(query_size, width), nn.Linear(size, width)

    def forward(self, s: Tensor, x_hat: Tensor) -> Tensor:
        return (self.language(s).tanh()[:, None] * self.item(x_hat).tanh()).sum(-1)


class ObjectModule(nn.Module):
    """`att` or `loc`."""

    def __init__(self, config: SimpleNamespace, size: int) -> None:
        super().__init__()
        self.attention = Attention(config.word_size, size, config.width)
        self.match = Match(config.word_size, size, config.width)

    def forward(self, s: Tensor, x: Tensor, mask: Tensor, image: Tensor) -> Tensor:
        a = self.attention(s, x[:, None], mask[:, None], image)[:, 0]  # eq. 3
        return self.match(s, a[..., None] * x[image])  # eq. 4


class GRUCell(nn.GRUCell):
    """Spelt out, since PyTorch's own cannot go to ONNX with open sizes."""

    def forward(self, x: Tensor, state: Tensor) -> Tensor:  # type: ignore[override]
        x_r, x_z, x_n = functional.linear(x, self.weight_ih, self.bias_ih).chunk(3, -1)
        h_r, h_z, h_n = functional.linear(state, self.weight_hh, self.bias_hh).chunk(3, -1)
        new = (x_n + (x_r + h_r).sigmoid() * h_n).tanh()
        return new + (x_z + h_z).sigmoid() * (state - new)


class RelationModule(nn.Module):
    """`rel_vis` or `rel_loc`: a gated graph neural network over an image's objects."""

    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__()
        self.steps = config.steps
        self.attention = Attention(config.word_size, config.width, config.width)
        if config.steps:
            self.gru = GRUCell(config.width, config.width)
        self.match = Match(config.word_size, config.width, config.width)

    def forward(self, s: Tensor, e: Tensor, mask: Tensor, image: Tensor) -> Tensor:
        a = self.attention(s, e, boxes.pair_mask(mask), image)  # eq. 9
        h = (a[..., None] * e[image]).sum(2)
        for _ in range(self.steps):  # eq. 7
            h = self.gru((a @ h).tanh(), h)
        return self.match(s, h)  # eq. 8


class MGANet(Model):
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

    def score_objects(self, batch: SimpleNamespace) -> tuple[Tensor, Tensor]:
        s, w = self.language(batch.tokens, batch.attendable)
        x = self._represent(batch)
        p = [
            getattr(self, name)(s[:, index], x[name], batch.object_mask, batch.image_index)
            for index, name in enumerate(self.config.modules)
        ]
        total = (w[..., None] * torch.stack(p, 1)).sum(1)  # eq. 12
        return total, total

    def _represent(self, batch: SimpleNamespace) -> dict[str, Tensor]:
        """Each module's representation of the objects or edges, shared by all expressions."""
        u, location = batch.features, boxes.absolute_location(batch.boxes, batch.image_size)
        objects, pairs = batch.object_mask, boxes.pair_mask(batch.object_mask)
        x_vis = torch.cat([u, location], -1)
        x_i, x_j = x_vis[:, :, None], x_vis[:, None]

        x, used = {}, self.config.modules
        if "att" in used or "loc" in used:
            x["att"] = self.f_u(u, counted=objects)
        if "loc" in used:
            x["loc"] = torch.cat([x["att"], self.f_l(location, counted=objects)], -1)
        if "rel_vis" in used:  # eq. 5
            x["rel_vis"] = self.f_rel_vis(x_i, x_j, counted=pairs)
        if "rel_loc" in used:  # eq. 6
            box_i, box_j = batch.boxes[:, :, None], batch.boxes[:, None]
            # Seen from an empty box, r_ij is in the thousands and would swamp the statistics.
            counted = pairs & (box_i[..., 2] >= 1) & (box_i[..., 3] >= 1)
            r_ij = boxes.relative_location(box_i, box_j)
            x["rel_loc"] = self.f_rel_loc(r_ij, x_j, counted=counted)
        return x
