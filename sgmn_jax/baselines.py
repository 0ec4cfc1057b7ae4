"""The SGMN paper's two baselines (section 5.3), at SGMN's sizes."""

import flax.linen as nn
from jaxtyping import Array, Float

from refexp_core.batch import Batch
from refexp_core.layers.layout import Layout
from refexp_core.layers.linear import Linear
from refexp_core.layers.masking import unit_length
from refexp_core.layers.mlp import MLP
from refexp_core.layers.phrases import Phrases
from refexp_core.layers.rows import take
from refexp_core.model import Model, Output
from sgmn_jax.matching import Scale, sharpen
from sgmn_jax.phrase_encoder import PhraseEncoder


class CNN(Model):
    """Scores each object from its features and its location, without reading the expression."""

    width: int = 1024
    dropout: float = 0.2

    @nn.compact
    def __call__(self, batch: Batch, *, train: bool = False, explain: bool = False) -> Output:
        layout = Layout(batch)
        objects = _ObjectEncoder(self.width, self.dropout, name="objects")(layout, train)
        per_object = Linear(1, name="score")(objects)[:, 0]
        scores = layout.mask_scores(layout.per_expression(layout.objects.unpack(per_object)))
        return Output(scores, scores, {})


class CNNLSTM(Model):
    """Scores the cosine between each object and the whole sentence."""

    embedding_size: int = 300
    lstm_size: int = 512
    width: int = 1024
    dropout: float = 0.2

    @nn.compact
    def __call__(self, batch: Batch, *, train: bool = False, explain: bool = False) -> Output:
        layout, sentences = Layout(batch), Phrases(batch)
        objects = _ObjectEncoder(self.width, self.dropout, name="objects")(layout, train)
        encoding = PhraseEncoder(
            self.vocabulary_size, self.embedding_size, self.lstm_size, self.dropout, name="encoder"
        )(sentences, train=train)
        query = MLP(self.width, self.dropout, name="query")(
            encoding.whole, counted=sentences.rows.real, train=train
        )
        query = sentences.rows.unpack(unit_length(query))[:, 0]
        candidates = take(unit_length(objects), layout.candidate_object)
        products = candidates * take(query, layout.candidates.coordinate(0))
        cosines = layout.candidates.unpack(products.sum(-1))
        return Output(layout.mask_scores(cosines), layout.mask_scores(sharpen(self, cosines)), {})


class _ObjectEncoder(nn.Module):
    width: int
    dropout: float

    @nn.compact
    def __call__(self, layout: Layout, train: bool) -> Float[Array, "object_rows width"]:
        look, place = Scale(name="look")(layout.features), Scale(name="loc")(layout.locations)
        mlp = MLP(self.width, self.dropout, name="mlp")
        return mlp(look, place, counted=layout.objects.real, train=train)
