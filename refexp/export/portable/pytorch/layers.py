"""What the models share."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import rnn

MASKED = -1e9  # far below any score, yet finite


class Output(NamedTuple):
    """Both are `[expressions, objects]`, and `MASKED` for padded objects."""

    scores: Tensor  # as the model's paper defines them
    logits: Tensor  # what the loss and the probabilities are made of


class Model(nn.Module):
    """`config` holds the `model` section of config.json, `vocabulary_size` and `feature_size`."""

    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__()
        self.config = config

    def forward(self, inputs: Mapping[str, Any]) -> Output:
        """Takes the inputs by name, as tensors or NumPy arrays."""
        device = next(self.parameters()).device
        tensors = {
            name: (x if torch.is_tensor(x) else torch.tensor(x)).to(device)
            for name, x in inputs.items()
        }
        batch = SimpleNamespace(**tensors)
        batch.image_index = batch.image_index.long()
        padding = ~batch.object_mask[batch.image_index]
        return Output(*(x.masked_fill(padding, MASKED) for x in self.score_objects(batch)))

    def score_objects(self, batch: SimpleNamespace) -> tuple[Tensor, Tensor]:
        """The scores and the logits, with anything in the padding."""
        raise NotImplementedError

    def loss(self, output: Output, referents: Tensor) -> Tensor:
        """Each expression's cross-entropy. `referents` is boolean, `[expressions, objects]`."""
        return -(output.logits.log_softmax(-1) * referents).sum(-1)


def masked_softmax(logits: Tensor, mask: Tensor) -> Tensor:
    """Softmax over the last axis where `mask` holds; zero elsewhere, and where it never does."""
    return logits.masked_fill(~mask, MASKED).softmax(-1) * mask


def unit_length(x: Tensor) -> Tensor:
    return x * (x * x).sum(-1, keepdim=True).clamp(min=1e-24).rsqrt()


class Linear(nn.Linear):
    """A linear layer on the concatenation of its arguments, which broadcast against each other."""

    def forward(self, *parts: Tensor) -> Tensor:
        blocks = self.weight.split([int(part.shape[-1]) for part in parts], 1)
        return sum(map(functional.linear, parts, blocks), self.bias)


class BatchNorm(nn.Module):
    """Normalises the last axis by the statistics of the `counted` entries."""

    running_mean: Tensor
    running_var: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))
        self.register_buffer("running_mean", torch.zeros(width))
        self.register_buffer("running_var", torch.ones(width))

    def forward(self, x: Tensor, counted: Tensor) -> Tensor:
        mean, variance = self.running_mean, self.running_var
        if self.training and len(rows := x[counted]) > 1:  # a single row has no spread
            variance, mean = torch.var_mean(rows, 0, correction=0)
            self.running_mean.lerp_(mean.detach(), 0.1)
            self.running_var.lerp_(variance.detach() * len(rows) / (len(rows) - 1), 0.1)
        return (x - mean) * (self.weight * (variance + 1e-5).rsqrt()) + self.bias


class MLP(nn.Module):
    """Linear, BatchNorm, ReLU, dropout, Linear, BatchNorm; with `rectify`, ReLU and BatchNorm."""

    def __init__(self, size: int, width: int, dropout: float = 0, rectify: bool = False) -> None:
        super().__init__()
        self.linear_1, self.norm_1 = Linear(size, width), BatchNorm(width)
        self.dropout = nn.Dropout(dropout)
        self.linear_2, self.norm_2 = nn.Linear(width, width), BatchNorm(width)
        self.norm_3 = BatchNorm(width) if rectify else None

    def forward(self, *parts: Tensor, counted: Tensor) -> Tensor:
        x = self.norm_1(self.linear_1(*parts), counted).relu()
        x = self.norm_2(self.linear_2(self.dropout(x)), counted)
        return self.norm_3(x.relu(), counted) if self.norm_3 else x


class Scale(nn.Module):
    """`x / ‖x‖` times a learned vector."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.full((size,), 20.0))

    def forward(self, x: Tensor) -> Tensor:
        return unit_length(x) * self.weight


class Phrases(NamedTuple):
    """Encoded phrases. Padding and empty phrases are zero."""

    mask: Tensor  # [expressions, phrases, length]
    words: Tensor  # [expressions, phrases, length, size]
    contexts: Tensor  # [expressions, phrases, length, 2 * width]
    whole: Tensor  # [expressions, phrases, 2 * width]: the two final states, forward first


def bilstm(size: int, width: int, layers: int = 1) -> nn.LSTM:
    return nn.LSTM(size, width, layers, batch_first=True, bidirectional=True)


def read_phrases(lstm: nn.LSTM, words: Tensor, mask: Tensor) -> Phrases:
    expressions, phrases, length = mask.shape
    lengths = mask.sum(-1).flatten().clamp(min=1).cpu()
    packed = rnn.pack_padded_sequence(words.flatten(0, 1), lengths, True, enforce_sorted=False)
    states, (final, _) = lstm(packed)
    contexts, _ = rnn.pad_packed_sequence(states, True, total_length=length)
    contexts = contexts.reshape(expressions, phrases, length, -1)
    whole = torch.cat([final[-2], final[-1]], -1).reshape(expressions, phrases, -1)
    real = mask[..., None]
    return Phrases(mask, words * real, contexts * real, whole * mask[..., :1])


class PhraseEncoder(nn.Module):
    """Word vectors and a BiLSTM over each phrase."""

    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__()
        self.embedding = nn.Embedding(config.vocabulary_size, config.embedding_size)
        self.dropout = nn.Dropout(config.dropout)
        self.lstm = bilstm(config.embedding_size, config.lstm_size)

    def forward(self, tokens: Tensor) -> Phrases:
        return read_phrases(self.lstm, self.dropout(self.embedding(tokens)), tokens != 0)


class WordAttention(nn.Module):
    """Sums of each phrase's word vectors under several softmaxes: `[..., heads, size]`."""

    def __init__(self, context_size: int, heads: int) -> None:
        super().__init__()
        self.score = nn.Linear(context_size, heads)

    def forward(self, phrases: Phrases, attendable: Tensor) -> Tensor:
        # A phrase whose every word is barred attends to them all.
        attendable = attendable | (phrases.mask & ~attendable.any(-1, keepdim=True))
        logits = self.score(phrases.contexts).transpose(2, 3)
        return masked_softmax(logits, attendable[:, :, None]) @ phrases.words


def by_step(*tensors: Tensor) -> list[Tensor]:
    """From `[expressions, steps, ...]` to `[steps, expressions, ...]`, with at least three axes."""
    return [(x[..., None] if x.dim() == 2 else x).transpose(0, 1) for x in tensors]
