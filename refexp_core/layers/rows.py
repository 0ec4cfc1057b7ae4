"""Moving between a padded array and the rows of its real entries."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

MASKED = -1e9  # far below any score, yet finite


class Rows:
    """The real entries of a padded array, listed as rows.

    Attributes:
        mask: Which entries of the padded array are real.
        real: `[rows]`, which rows hold an entry. The others are filler, which keeps shapes fixed.
        position: Each entry's row, in the shape of `mask`. Padding's lies past the last row.
    """

    def __init__(self, mask: Bool[Array, "*padded"], source: Int[Array, " rows"] | None) -> None:
        """`source` gives each row's flat index in the padded array; None gives every entry one."""
        if source is None:
            source = jnp.where(mask.ravel(), jnp.arange(mask.size), mask.size)
        count = source.shape[0]
        position = jnp.full(mask.size, count).at[source].set(jnp.arange(count), mode="drop")
        self.mask, self.real = mask, source < mask.size
        self.position = position.reshape(mask.shape)
        self._source = source

    def pack(self, padded: Float[Array, "..."]) -> Float[Array, "rows ..."]:
        """The real entries as rows. Filler is zero."""
        flat = padded.reshape(self.mask.size, *padded.shape[self.mask.ndim :])
        return _move(flat, self._source, self.position.ravel())

    def unpack(self, rows: Float[Array, "rows ..."]) -> Float[Array, "..."]:
        """The rows in their places. Padding is zero."""
        flat = _move(rows, self.position.ravel(), self._source)
        return flat.reshape(*self.mask.shape, *rows.shape[1:])

    def broadcast(self, x: Float[Array, "graphs ..."]) -> Float[Array, "rows ..."]:
        """Gives each row the value of its image or expression: the padded array's first axis."""
        return take(x, self.indices()[0])

    def indices(self) -> tuple[Int[Array, " rows"], ...]:
        """Each row's index along every axis of the padded array, as `nonzero` would give it."""
        shape = self.mask.shape
        return tuple(
            self._source // math.prod(shape[axis + 1 :]) % size for axis, size in enumerate(shape)
        )


class Repeated(NamedTuple):
    """`rows[index] * weight`, left unbuilt so that a `Linear` projects each row only once."""

    rows: Float[Array, "distinct size"]
    index: Int[Array, " rows"]  # type: ignore[assignment]
    weight: Float[Array, " rows"] | None = None

    def distinct(self) -> "Repeated":
        """The same rows from as few as is cheap: built already, if that makes them fewer."""
        count = self.index.shape[0]
        if isinstance(count, int) and count < self.rows.shape[0]:  # an open size is no int
            return Repeated(self.build(), jnp.arange(count))
        return self

    def build(self) -> Float[Array, "rows size"]:
        built = take(self.rows, self.index)
        return built if self.weight is None else built * self.weight[:, None]


def take(rows: Array, index: Int[Array, "..."]) -> Array:
    """`rows[index]`, where filler's index, which lies past the end, gives the last row."""
    return jnp.take(rows, index, axis=0, mode="clip")


def masked_softmax(logits: Float[Array, "... n"], mask: Bool[Array, "... n"]) -> Array:
    """Softmax over the last axis where `mask` holds; zero elsewhere, and where it never does."""
    return jnp.where(mask, jax.nn.softmax(jnp.where(mask, logits, MASKED)), 0)


@jax.custom_vjp
def _move(x: Array, index: Array, inverse: Array) -> Array:
    """A one-to-one gather. Its gradient is the inverse gather, far cheaper than a scatter."""
    return jnp.take(x, index, axis=0, mode="fill", fill_value=0)


_move.defvjp(
    lambda x, index, inverse: (_move(x, index, inverse), (inverse, index)),
    lambda indices, gradient: (_move(gradient, *indices), None, None),
)
