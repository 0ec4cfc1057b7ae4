"""The language attention network (section 3.1) and the modules' weights."""

from typing import NamedTuple

import flax.linen as nn
from jaxtyping import Array, Float

from refexp_core.batch import Batch
from refexp_core.layers.linear import Linear
from refexp_core.layers.phrases import Phrases, WordAttention
from refexp_core.layers.recurrent import BiLSTM
from refexp_core.layers.rows import Repeated


class Language(NamedTuple):
    attention: Float[Array, "expressions modules length"]  # a, equation 1
    queries: Float[Array, "expressions modules size"]  # s, equation 2
    module_weights: Float[Array, "expressions modules"]  # w, equation 11


class LanguageAttention(nn.Module):
    """Splits an expression into one query for each module. `MGANet` describes the fields."""

    modules: int
    vocabulary_size: int
    embedding_size: int
    word_size: int
    lstm_size: int
    lstm_layers: int
    pool_length: int

    @nn.compact
    def __call__(self, batch: Batch) -> Language:
        sentences = Phrases(batch)
        shape = (self.vocabulary_size, self.embedding_size)
        embedding = self.param("embedding", nn.initializers.normal(1.0), shape)
        embedded = Repeated(embedding, sentences.tokens).distinct()
        e = embedded._replace(rows=nn.relu(Linear(self.word_size, name="word")(embedded.rows)))
        h = BiLSTM(self.lstm_size, self.lstm_layers, name="lstm")(e, sentences)

        words = sentences.slots.unpack(e.build())
        a, s = WordAttention(self.modules, name="attention")(sentences, h, words)  # eq. 1, 2
        # The release divides by the batch's longest expression; a constant keeps scores apart.
        pooled = words.sum(1) / self.pool_length
        w = nn.softmax(Linear(self.modules, name="module_weights")(pooled))  # eq. 11
        return Language(*(sentences.rows.unpack(x)[:, 0] for x in (a, s, w)))
