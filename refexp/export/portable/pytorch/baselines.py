"""The SGMN paper's two baselines."""

from types import SimpleNamespace

import torch
from torch import Tensor, nn

from .language import PhraseEncoder
from .layers import MLP, Model, Scale, unit_length
from .layout import Layout, take


class ObjectEncoder(nn.Module):
    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__()
        self.look, self.loc = Scale(config.feature_size), Scale(5)
        self.mlp = MLP(config.feature_size + 5, config.width, config.dropout)

    def forward(self, layout: Layout) -> Tensor:
        return self.mlp(self.look(layout.features), self.loc(layout.locations))


class CNN(Model):
    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__(config)
        self.objects, self.score = ObjectEncoder(config), nn.Linear(config.width, 1)

    def score_objects(self, layout: Layout) -> tuple[Tensor, Tensor]:
        scores = take(layout.objects.unpack(self.score(self.objects(layout))[:, 0]), layout.image)
        return scores, scores


class CNNLSTM(Model):
    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__(config)
        self.objects, self.encoder = ObjectEncoder(config), PhraseEncoder(config)
        self.query = MLP(2 * config.lstm_size, config.width, config.dropout)
        self.logit_scale = nn.Parameter(torch.tensor(20.0))

    def score_objects(self, layout: Layout) -> tuple[Tensor, Tensor]:
        query = unit_length(self.query(self.encoder(layout).whole))
        objects = take(unit_length(self.objects(layout)), layout.candidate_object)
        products = objects * take(query, layout.candidate_expression)
        cosines = layout.candidates.unpack(products.sum(1))
        return cosines, cosines * self.logit_scale
