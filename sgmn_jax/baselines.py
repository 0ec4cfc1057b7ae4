"""The SGMN paper's two baselines (section 5.3), at SGMN's sizes."""

import flax.linen as nn
from jaxtyping import Array, Float

from refexp_core.batch import Batch
from refexp_core.layers import (
    MLP,
    ExpressionGraph,
    ImageGraph,
    Linear,
    Phrases,
    mask_scores,
    take,
    unit_length,
)
from refexp_core.model import Model, Output
from sgmn_jax.layers import PhraseEncoder, Scale, sharpen


class CNN(Model):
    """Scores each object from its features and its location, without reading the expression."""

    width: int = 1024
    dropout: float = 0.2

    @nn.compact
    def __call__(self, batch: Batch, *, train: bool = False, explain: bool = False) -> Output:
        images = ImageGraph(batch)
        objects = _ObjectEncoder(self.width, self.dropout, name="objects")(images, train)
        per_object = Linear(1, name="score")(objects)[:, 0]
        scores = mask_scores(images.nodes.unpack(per_object)[batch.image_index], batch)
        return Output(scores, scores, {})


class CNNLSTM(Model):
    """Scores the cosine between each object and the whole sentence."""

    embedding_size: int = 300
    lstm_size: int = 512
    width: int = 1024
    dropout: float = 0.2

    @nn.compact
    def __call__(self, batch: Batch, *, train: bool = False, explain: bool = False) -> Output:
        graph, sentences = ExpressionGraph(batch), Phrases(batch)
        objects = _ObjectEncoder(self.width, self.dropout, name="objects")(graph.images, train)
        encoding = PhraseEncoder(
            self.vocabulary_size, self.embedding_size, self.lstm_size, self.dropout, name="encoder"
        )(sentences, train=train)
        query = MLP(self.width, self.dropout, name="query")(
            encoding.whole, counted=sentences.rows.real, train=train
        )
        query = sentences.rows.unpack(unit_length(query))[:, 0]
        products = take(unit_length(objects), graph.image_nodes) * graph.nodes.broadcast(query)
        cosines = graph.nodes.unpack(products.sum(-1))
        return Output(mask_scores(cosines, batch), mask_scores(sharpen(self, cosines), batch), {})


class _ObjectEncoder(nn.Module):
    width: int
    dropout: float

    @nn.compact
    def __call__(self, images: ImageGraph, train: bool) -> Float[Array, "nodes width"]:
        look, place = Scale(name="look")(images.features), Scale(name="loc")(images.locations)
        mlp = MLP(self.width, self.dropout, name="mlp")
        return mlp(look, place, counted=images.nodes.real, train=train)
