"""MGA-Net's parts, in the order of the paper's sections 3.1 to 3.4."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from refexp_core.batch import Batch
from refexp_core.layers import (
    BiLSTM,
    ExpressionGraph,
    GRUCell,
    Linear,
    Phrases,
    Repeated,
    Rows,
    WordAttention,
    einsum,
    masked_softmax,
    take,
)

Query = Float[Array, "expressions size"]
Scores = Float[Array, "expressions objects"]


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


class Attention(nn.Module):
    """Equations 3 and 9: a softmax over an expression's nodes, or over a node's edges.

    `x` describes the images' nodes or edges, `rows` are the expressions' copies of them, and
    `originals` gives each copy's row in `x`.
    """

    width: int

    @nn.compact
    def __call__(
        self, s: Query, x: Float[Array, "items _"], rows: Rows, originals: Int[Array, " rows"]
    ) -> Float[Array, "expressions ... objects"]:
        language = rows.broadcast(Linear(self.width, name="language")(s))
        item = take(Linear(self.width, name="item")(x), originals)
        logits = Linear(1, name="score")(jnp.tanh(language + item))[:, 0]
        return masked_softmax(rows.unpack(logits), rows.mask)


class Match(nn.Module):
    """Equation 10: how well each node's representation matches the module's query."""

    width: int

    @nn.compact
    def __call__(self, s: Query, x: Float[Array, "nodes _"] | Repeated, nodes: Rows) -> Scores:
        language = jnp.tanh(Linear(self.width, name="language")(s))
        item = jnp.tanh(Linear(self.width, name="item")(x))
        return nodes.unpack((nodes.broadcast(language) * item).sum(-1))


class ObjectModule(nn.Module):
    """`att` or `loc`. Returns its scores and its attention over the objects."""

    width: int

    @nn.compact
    def __call__(
        self, s: Query, x: Float[Array, "image_nodes _"], graph: ExpressionGraph
    ) -> tuple[Scores, Scores]:
        a = Attention(self.width, name="attention")(s, x, graph.nodes, graph.image_nodes)  # eq. 3
        x_hat = Repeated(x, graph.image_nodes, weight=graph.nodes.pack(a))  # eq. 4
        return Match(self.width, name="match")(s, x_hat, graph.nodes), a


class RelationModule(nn.Module):
    """`rel_vis` or `rel_loc`: a gated graph neural network over an image's objects.

    Returns its scores after 0, 1, ... `steps` steps (only the last unless `every_step`), and its
    propagation matrix.
    """

    width: int
    steps: int

    @nn.compact
    def __call__(
        self,
        s: Query,
        e: Float[Array, "image_edges width"],
        graph: ExpressionGraph,
        *,
        every_step: bool,
    ) -> tuple[list[Scores], Float[Array, "expressions objects objects"]]:
        nodes, edges = graph.nodes, graph.edges
        a = Attention(self.width, name="attention")(s, e, edges, graph.image_edges)  # eq. 9
        a_ij, e_ij = edges.pack(a)[:, None], take(e, graph.image_edges)
        h = [graph.segment_sum(a_ij * e_ij)]

        gru = GRUCell(name="gru")
        for _ in range(self.steps):  # eq. 7
            z = jnp.tanh(einsum("eij,ejw->eiw", a, nodes.unpack(h[-1])))
            h.append(gru(nodes.pack(z), h[-1]))

        match = Match(self.width, name="match")
        return [match(s, x_hat, nodes) for x_hat in (h if every_step else h[-1:])], a  # eq. 8
