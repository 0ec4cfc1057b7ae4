"""Operations that stay finite, in value and gradient, on padding."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

MASKED = -1e9  # far below any score, yet finite


def masked_softmax(logits: Float[Array, "... n"], mask: Bool[Array, "... n"]) -> Array:
    """Softmax over the last axis where `mask` holds; zero elsewhere, and where it never does."""
    return jnp.where(mask, jax.nn.softmax(jnp.where(mask, logits, MASKED)), 0)


def unit_length(x: Float[Array, "... size"]) -> Float[Array, "... size"]:
    """`x / ‖x‖`, and zero for a zero vector."""
    return x * jax.lax.rsqrt(jnp.maximum(jnp.square(x).sum(-1, keepdims=True), 1e-24))
