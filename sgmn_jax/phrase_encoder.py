"""Word vectors and a BiLSTM over each phrase."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from refexp_core.layers.dropout import Dropout
from refexp_core.layers.phrases import Phrases
from refexp_core.layers.recurrent import BiLSTM
from refexp_core.layers.rows import take


class Encoding(NamedTuple):
    words: Float[Array, "slots size"]  # f
    contexts: tuple[Float[Array, "slots width"], Float[Array, "slots width"]]  # h_t
    whole: Float[Array, "phrase_rows 2*width"]  # h: the two final states, forward first


class PhraseEncoder(nn.Module):
    vocabulary_size: int
    embedding_size: int
    lstm_size: int
    dropout: float
    embedding_scale: float = 1.0  # of the initial word vectors

    @nn.compact
    def __call__(self, phrases: Phrases, *, train: bool) -> Encoding:
        shape = (self.vocabulary_size, self.embedding_size)
        embedding = self.param("embedding", nn.initializers.normal(self.embedding_scale), shape)
        words = Dropout(self.dropout)(take(embedding, phrases.tokens), train=train)
        forward, backward = BiLSTM(self.lstm_size, name="lstm")(words, phrases)
        whole = jnp.concatenate([phrases.at_end(forward), phrases.at_start(backward)], -1)
        return Encoding(words, (forward, backward), whole)
