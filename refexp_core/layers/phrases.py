"""A batch's phrases as rows, their tokens packed into lanes, and attention over them."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from refexp_core.batch import Batch
from refexp_core.layers.feedforward import Linear
from refexp_core.layers.precision import einsum
from refexp_core.layers.rows import Rows, masked_softmax, take


class Phrases:
    """A recurrence steps through all lanes at once, and a lane holds several phrases in a row.

    A slot is one step of one lane.

    Attributes:
        rows: The real phrases among `[expressions, phrases of each]`.
        slots: The real tokens among `[phrases, length]`.
        tokens: Each slot's token.
        starts: `[length, lanes]`, where a phrase begins.
        ends: `[length, lanes]`, where a phrase ends.
    """

    def __init__(self, batch: Batch) -> None:
        packing = batch.packing
        self.rows = Rows(jnp.asarray(batch.tokens[..., 0] != 0), packing and packing.phrases)
        tokens = self.rows.pack(batch.tokens)
        mask = tokens != 0
        if packing:
            lanes = jnp.asarray(packing.lanes)
        else:
            lanes = jnp.where(mask, jnp.arange(mask.size).reshape(mask.shape), mask.size).T
        self.slots = Rows(mask, lanes.ravel())
        self.tokens: Int[Array, " slots"] = self.slots.pack(tokens)

        self._last = mask.sum(-1) - 1
        phrase, place = self.slots.indices()
        self.starts = (place == 0).reshape(lanes.shape)
        self.ends = (place == self._last[phrase]).reshape(lanes.shape)

        attendable = self.rows.pack(batch.attendable)
        # A phrase whose every word is barred attends to them all.
        self.attendable: Bool[Array, "phrases length"] = jnp.where(
            attendable.any(-1, keepdims=True), attendable, mask
        )

    def at_start(self, per_slot: Float[Array, "slots size"]) -> Float[Array, "phrases size"]:
        return take(per_slot, self.slots.position[:, 0])

    def at_end(self, per_slot: Float[Array, "slots size"]) -> Float[Array, "phrases size"]:
        slot = jnp.take_along_axis(self.slots.position, self._last[:, None], axis=1)
        return take(per_slot, slot[:, 0])


class WordAttention(nn.Module):
    """Several softmaxes over each phrase's tokens, and the word vectors' sums under them."""

    heads: int

    @nn.compact
    def __call__(
        self,
        phrases: Phrases,
        states: tuple[Float[Array, "slots hidden"], ...],
        words: Float[Array, "phrases length size"],
    ) -> tuple[Float[Array, "phrases heads length"], Float[Array, "phrases heads size"]]:
        logits = phrases.slots.unpack(Linear(self.heads, name="score")(*states)).mT
        weights = masked_softmax(logits, phrases.attendable[:, None])
        return weights, einsum("phl,pls->phs", weights, words)
