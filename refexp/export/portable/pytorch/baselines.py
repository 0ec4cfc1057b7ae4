"""The SGMN paper's two baselines."""

from types import SimpleNamespace

import torch
from torch import Tensor, nn

from . import boxes
from .layers import MLP, Model, PhraseEncoder, Scale, unit_length


class ObjectEncoder(nn.Module):
    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__()
        self.look, self.loc = Scale(config.feature_size), Scale(5)
        self.mlp = MLP(config.feature_size + 5, config.width, config.dropout)

    def forward(self, batch: SimpleNamespace) -> Tensor:
        place = self.loc(boxes.absolute_location(batch.boxes, batch.image_size))
        return self.mlp(self.look(batch.features), place, counted=batch.object_mask)


class CNN(Model):
    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__(config)
        self.objects, self.score = ObjectEncoder(config), nn.Linear(config.width, 1)

    def score_objects(self, batch: SimpleNamespace) -> tuple[Tensor, Tensor]:
        scores = self.score(self.objects(batch))[..., 0][batch.image_index]
        return scores, scores


class CNNLSTM(Model):
    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__(config)
        self.objects, self.encoder = ObjectEncoder(config), PhraseEncoder(config)
        self.query = MLP(2 * config.lstm_size, config.width, config.dropout)
        self.logit_scale = nn.Parameter(torch.tensor(20.0))

    def score_objects(self, batch: SimpleNamespace) -> tuple[Tensor, Tensor]:
        sentences = self.encoder(batch.tokens)
        query = unit_length(self.query(sentences.whole, counted=sentences.mask[..., 0]))
        cosines = (unit_length(self.objects(batch))[batch.image_index] * query).sum(-1)
        return cosines, cosines * self.logit_scale
