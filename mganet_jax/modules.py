"""The object modules (section 3.2), the relational ones (3.3) and their matching (3.4)."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from refexp_core.layers.layout import Layout
from refexp_core.layers.linear import Linear
from refexp_core.layers.masking import masked_softmax
from refexp_core.layers.precision import einsum
from refexp_core.layers.recurrent import GRUCell
from refexp_core.layers.rows import Repeated, Rows, take

Query = Float[Array, "expressions size"]
Scores = Float[Array, "expressions objects"]


class Attention(nn.Module):
    """Equations 3 and 9: a softmax over an expression's objects, or over an object's edges."""

    width: int

    @nn.compact
    def __call__(
        self, s: Query, items: Float[Array, "items _"], rows: Rows, item: Int[Array, " rows"]
    ) -> Float[Array, "expressions ... objects"]:
        language = Linear(self.width, name="language")(s)
        keys = Linear(self.width, name="item")(items)
        hidden = jnp.tanh(take(language, rows.coordinate(0)) + take(keys, item))
        logits = Linear(1, name="score")(hidden)[:, 0]
        return masked_softmax(rows.unpack(logits), rows.mask)


class Match(nn.Module):
    """Equation 10: how well each object's representation matches the module's query."""

    width: int

    @nn.compact
    def __call__(self, s: Query, x: Float[Array, "rows _"] | Repeated, candidates: Rows) -> Scores:
        language = jnp.tanh(Linear(self.width, name="language")(s))
        item = jnp.tanh(Linear(self.width, name="item")(x))
        return candidates.unpack((take(language, candidates.coordinate(0)) * item).sum(-1))


class ObjectModule(nn.Module):
    """`att` or `loc`. Returns its scores and its attention over the objects."""

    width: int

    @nn.compact
    def __call__(
        self, s: Query, x: Float[Array, "object_rows _"], layout: Layout
    ) -> tuple[Scores, Scores]:
        rows, item = layout.candidates, layout.candidate_object
        a = Attention(self.width, name="attention")(s, x, rows, item)  # eq. 3
        x_hat = Repeated(x, item, weight=rows.pack(a))  # eq. 4
        return Match(self.width, name="match")(s, x_hat, rows), a


class RelationModule(nn.Module):
    """`rel_vis` or `rel_loc`: a gated graph neural network over an image's objects.

    Returns its scores after 0, 1, ... `steps` steps (only the last unless `every_step`), and its
    propagation matrix.
    """

    width: int
    steps: int

    @nn.compact
    def __call__(
        self, s: Query, e: Float[Array, "pair_rows width"], layout: Layout, *, every_step: bool
    ) -> tuple[list[Scores], Float[Array, "expressions objects objects"]]:
        nodes, edges, edge = layout.candidates, layout.candidate_pairs, layout.candidate_pair_pair
        a = Attention(self.width, name="attention")(s, e, edges, edge)  # eq. 9
        weighted = Repeated(e, edge, weight=edges.pack(a)).build()
        h = [jax.ops.segment_sum(weighted, layout.candidate_pair_i, nodes.real.shape[0])]

        gru = GRUCell(name="gru")
        for _ in range(self.steps):  # eq. 7
            z = jax.vmap(gather_messages)(a, nodes.unpack(h[-1]))
            h.append(gru(nodes.pack(z), h[-1]))

        match = Match(self.width, name="match")
        return [match(s, x_hat, nodes) for x_hat in (h if every_step else h[-1:])], a  # eq. 8


def gather_messages(
    a: Float[Array, "objects objects"], h: Float[Array, "objects width"]
) -> Float[Array, "objects width"]:
    """`z` of equation 7, for one expression."""
    return jnp.tanh(einsum("ij,jw->iw", a, h))
