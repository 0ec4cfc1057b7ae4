"""The layers that SGMN, its baselines and SGMN-Logic share."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from refexp_core.layers import BiLSTM, Dropout, Phrases, take, unit_length
from refexp_core.model import Model

INITIAL_SCALE = 20.0


class Encoding(NamedTuple):
    words: Float[Array, "slots size"]  # f
    contexts: tuple[Float[Array, "slots width"], Float[Array, "slots width"]]  # h_t
    whole: Float[Array, "phrases 2*width"]  # h: the two final states, forward first


class PhraseEncoder(nn.Module):
    """Word vectors and a BiLSTM over each phrase."""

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


class Scale(nn.Module):
    """`x / ‖x‖` times a learned vector."""

    @nn.compact
    def __call__(self, x: Float[Array, "... size"]) -> Float[Array, "... size"]:
        initial = nn.initializers.constant(INITIAL_SCALE)
        return unit_length(x) * self.param("scale", initial, x.shape[-1:])


def sharpen(model: Model, scores: Array) -> Array:
    """Scores within [-1, 1] times a learned scalar, without which a softmax stays too flat."""
    return scores * model.param("logit_scale", nn.initializers.constant(INITIAL_SCALE), ())
