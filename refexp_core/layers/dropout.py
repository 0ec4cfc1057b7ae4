"""Dropout."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float


class Dropout(nn.Module):
    """Zeroes a share `rate` of the entries in training, and scales up the rest.

    Random bits are costly on a CPU, so an entry takes 16 of them rather than 32.
    """

    rate: float

    @nn.compact
    def __call__(self, x: Float[Array, "... size"], *, train: bool) -> Float[Array, "... size"]:
        if not train or self.rate == 0:
            return x
        size = x.shape[-1]
        bits = jax.random.bits(self.make_rng("dropout"), (*x.shape[:-1], (size + 1) // 2))
        draws = jnp.concatenate([bits & 0xFFFF, bits >> 16], -1)[..., :size]
        return jnp.where(draws >= round(self.rate * 2**16), x / (1 - self.rate), 0)
