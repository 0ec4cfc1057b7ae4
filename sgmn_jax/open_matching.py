"""How the open-vocabulary model scores objects against a phrase, and against a whole sentence."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from refexp_core.layers import MASKED, ExpressionGraph, Linear, matmul, take

_HEADS, _VALUE_SIZE, _ROUNDS = 8, 4, 2
_RANK, _EMBEDDING_SCALE = 32, 2.5
_GATE = 5  # over the number of kinds, it is how fast words change the evidence's weights


def beside_best(
    evidence: Float[Array, "expressions phrases objects kinds"], graph: ExpressionGraph
) -> Float[Array, "nodes phrases 2*kinds"]:
    """The evidence as it is, and less the best object's."""
    padded = evidence.swapaxes(1, 2)
    best = jnp.where(graph.nodes.mask[..., None, None], padded, MASKED).max(1, keepdims=True)
    return graph.nodes.pack(jnp.concatenate([padded, padded - best], -1))


class Affinity(nn.Module):
    """A learned product of a phrase's embedding and an object's, and the square of its matrix.

    It is what people's words mean beyond the encoders' own likeness. Unless the loss keeps the
    matrix small, it learns the training pictures by heart.
    """

    @nn.compact
    def __call__(
        self,
        phrases: Float[Array, "expressions phrases size"],
        image_objects: Float[Array, "image_nodes features"],
        graph: ExpressionGraph,
    ) -> tuple[Float[Array, "nodes phrases"], Float[Array, ""]]:
        left = self.param("phrases", nn.initializers.normal(0.1), (phrases.shape[-1], _RANK))
        right = self.param("objects", nn.initializers.zeros, (image_objects.shape[-1], _RANK))
        objects, nodes = take(matmul(image_objects, right), graph.image_nodes), graph.nodes
        # It only tells a picture's objects apart. Whether any fits is for the evidence to say.
        mean = nodes.unpack(objects).sum(1) / jnp.maximum(nodes.mask.sum(1, keepdims=True), 1)
        objects = _EMBEDDING_SCALE * (objects - nodes.broadcast(mean))
        logits = (nodes.broadcast(matmul(phrases, left)) * objects[:, None]).sum(-1)
        return logits, (matmul(left.T, left) * matmul(right.T, right)).sum()


class Match(nn.Module):
    """The logit that each object fits each phrase, and the hidden layer behind it.

    Without pictures there is no evidence, and the words meet the objects' classes and boxes alone.
    """

    @nn.compact
    def __call__(
        self,
        phrases: Float[Array, "expressions steps size"],
        evidence: Float[Array, "nodes steps kinds"] | None,
        objects: Float[Array, "nodes width"],
        graph: ExpressionGraph,
    ) -> tuple[Float[Array, "nodes steps"], Float[Array, "nodes steps width"]]:
        def of_phrase(size: int, name: str) -> Array:
            return graph.nodes.broadcast(Linear(size, name=name)(phrases))

        width = objects.shape[-1]
        product = of_phrase(width, "query") * objects[:, None]
        logits, hidden = product.sum(-1), product + of_phrase(width, "shift")
        if evidence is not None:
            kinds = evidence.shape[-1]
            weights = (2 + _GATE * of_phrase(kinds, "weights")) / kinds
            logits += (weights * evidence).sum(-1)
            hidden += Linear(width, name="evidence")(evidence)
        logits += Linear(1, name="score")(nn.relu(hidden))[..., 0] + of_phrase(1, "bias")[..., 0]
        return logits, hidden


class ReadSentence(nn.Module):
    """Each object's log-odds from the unparsed sentence, after comparisons with the others."""

    @nn.compact
    def __call__(
        self,
        sentence: Float[Array, "expressions size"],
        referent: Float[Array, "expressions size"],
        evidence: Float[Array, "nodes kinds"] | None,
        objects: Float[Array, "nodes width"],
        image_edges: Float[Array, "image_edges edge_size"],
        graph: ExpressionGraph,
    ) -> Float[Array, " nodes"]:
        words, width = jnp.concatenate([sentence, referent], -1), objects.shape[-1]
        seen = None if evidence is None else evidence[:, None]
        logits, x = (y[:, 0] for y in Match(name="match")(words[:, None], seen, objects, graph))
        x += Linear(width, name="fit")(objects, jnp.tanh(logits[:, None] / 4))

        # The attention is a sigmoid and no softmax, so that its sum can count.
        query = 1 + Linear(image_edges.shape[-1], name="query")(words)
        edges = take(image_edges, graph.image_edges) * graph.edges.broadcast(query)
        leanings = jnp.split(Linear(_ROUNDS * _HEADS, name="edge")(edges), _ROUNDS, -1)
        for i, leaning in enumerate(leanings):
            state = nn.LayerNorm(name=f"norm_{i}")(x)
            sent = take(Linear(_HEADS * (1 + _VALUE_SIZE), name=f"send_{i}")(state), graph.senders)
            attention = nn.sigmoid(leaning + sent[:, :_HEADS] - 2)
            values = sent[:, _HEADS:] * jnp.tile(attention, _VALUE_SIZE)
            heard = graph.segment_sum(jnp.concatenate([attention, values], -1))
            hidden = Linear(width, name=f"hear_{i}")(state, jnp.arcsinh(heard))
            gain, shift = jnp.split(Linear(2 * width, name=f"steer_{i}")(words), 2, -1)
            hidden = hidden * graph.nodes.broadcast(1 + gain) + graph.nodes.broadcast(shift)
            x += Linear(width, name=f"update_{i}")(nn.relu(hidden))
        return logits + Linear(1, name="score")(x)[:, 0]
