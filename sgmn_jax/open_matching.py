"""How the open-vocabulary model scores objects against a phrase, and against a whole sentence."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from refexp_core import embeddings
from refexp_core.layers import MASKED, ExpressionGraph, Linear, Rows, matmul, take

_HEADS, _VALUE_SIZE, _ROUNDS = 8, 4, 2


def evidence(
    text: Float[Array, "phrase_rows size"], phrases: Rows, graph: ExpressionGraph
) -> Float[Array, "nodes phrases kinds"]:
    """What the encoders say of each object and phrase: as it is, and less the best object's."""
    objects, nodes = embeddings.split_object(graph.images.features), graph.nodes
    siglip, owlvit, likeness = embeddings.split_phrase(text)
    # One product for the whole batch is cheaper than one of padded arrays for each expression.
    cosines = matmul(objects.region, siglip.T)
    logits = matmul(objects.detection, owlvit.T) + objects.bias[:, None]
    inside = matmul(objects.inside, likeness.T)
    table = jnp.stack([40 * cosines - 2, 0.8 * logits + 4, inside - 0.5], -1)  # spreads of about 1
    own = jnp.minimum(nodes.broadcast(phrases.position), text.shape[0] - 1)
    scores = table[jnp.minimum(graph.image_nodes, table.shape[0] - 1)[:, None], own]
    best = jnp.where(nodes.mask[..., None, None], nodes.unpack(scores), MASKED).max(1)
    scores = jnp.concatenate([scores, scores - nodes.broadcast(best)], -1)
    return jnp.where((nodes.broadcast(phrases.mask) & nodes.real[:, None])[..., None], scores, 0)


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
            weights = 0.1 + of_phrase(evidence.shape[-1], "weights")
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
