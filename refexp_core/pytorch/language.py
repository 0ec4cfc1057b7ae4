"""From tokens to encoded phrases. Everything here has a row for each phrase that is not empty."""

from collections.abc import Iterable
from types import SimpleNamespace
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import rnn

from .graph import Phrases, Repeated, take
from .layers import masked_softmax, project


class Encoding(NamedTuple):
    """Padding is zero."""

    words: Tensor  # [phrases, length, size]
    contexts: Tensor  # [phrases, length, 2 * width]
    whole: Tensor  # [phrases, 2 * width]: the two final states, forward first


class BiLSTM(nn.LSTM):
    def __init__(self, size: int, width: int, layers: int = 1) -> None:
        super().__init__(size, width, layers, batch_first=True, bidirectional=True)

    def read(self, vectors: Tensor, index: Tensor, mask: Tensor) -> Encoding:
        """`index`, `[phrases, length]`, gives each token's row in `vectors`."""
        lengths, width = mask.sum(1), self.hidden_size
        words = functional.embedding(index, vectors) * mask[..., None]
        if words.is_cpu:
            packed = rnn.pack_padded_sequence(index, lengths, True, enforce_sorted=False)
            states = self._on_cpu(Repeated(vectors, packed.data), packed.batch_sizes.tolist())
            packed = packed._replace(data=states)
        else:
            packed, _ = self(rnn.pack_padded_sequence(words, lengths.cpu(), True, False))
        contexts, _ = rnn.pad_packed_sequence(packed, True, total_length=mask.shape[1])
        first = torch.arange(mask.shape[0], device=mask.device) * mask.shape[1]
        last = take(contexts.flatten(0, 1), first + lengths - 1)
        return Encoding(words, contexts, torch.cat([last[:, :width], contexts[:, 0, width:]], 1))

    def _on_cpu(self, x: Tensor | Repeated, sizes: list[int]) -> Tensor:
        """What `nn.LSTM` gives for a packed sequence. Its own gradient is far slower on a CPU."""
        for layer in range(self.num_layers):
            states = []
            for side, order in enumerate((1, -1)):
                weight_ih, weight_hh, bias_ih, bias_hh = self.all_weights[2 * layer + side]
                gates = project(x, weight_ih, bias_ih + bias_hh).split(sizes)
                states.append(torch.cat(_recur(gates[::order], weight_hh)[::order]))
            x = output = torch.cat(states, 1)
        return output


def _recur(inputs: Iterable[Tensor], weight: Tensor) -> list[Tensor]:
    h = c = weight.new_zeros(0, weight.shape[1])
    states, transposed = [], weight.T
    for x in inputs:
        if change := len(x) - len(h):  # phrases end, or on the way back begin
            h, c = functional.pad(h, (0, 0, 0, change)), functional.pad(c, (0, 0, 0, change))
        i, f, g, o = torch.addmm(x, h, transposed).chunk(4, 1)
        c = f.sigmoid() * c + i.sigmoid() * g.tanh()
        h = o.sigmoid() * c.tanh()
        states.append(h)
    return states


class PhraseEncoder(nn.Module):
    """Word vectors and a BiLSTM over each phrase."""

    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__()
        self.embedding = nn.Embedding(config.vocabulary_size, config.embedding_size)
        self.dropout = nn.Dropout(config.dropout)
        self.lstm = BiLSTM(config.embedding_size, config.lstm_size)

    def forward(self, phrases: Phrases) -> Encoding:
        vectors = self.dropout(self.embedding(phrases.words.pack(phrases.tokens)))
        return self.lstm.read(vectors, phrases.words.position, phrases.words.mask)


class WordAttention(nn.Module):
    """Sums of each phrase's word vectors under several softmaxes: `[phrases, heads, size]`."""

    def __init__(self, context_size: int, heads: int) -> None:
        super().__init__()
        self.score = nn.Linear(context_size, heads)

    def forward(self, encoding: Encoding, phrases: Phrases) -> Tensor:
        logits = self.score(encoding.contexts).transpose(1, 2)
        return masked_softmax(logits, phrases.attendable[:, None]) @ encoding.words
