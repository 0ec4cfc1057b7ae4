"""The precision of the wide layers' matrix products. All other arithmetic is float32."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

PRECISIONS = ("float32", "bfloat16")

# `with products_in("bfloat16"):` holds for all that is traced inside, gradients included.
products_in = jax.make_user_context("float32")


def matmul(x: Float[Array, "... size"], y: Float[Array, "size width"]) -> Float[Array, "... width"]:
    """`x @ y`. In bfloat16 the factors are rounded, while the sums and the result are float32."""
    return x @ y if products_in.value == "float32" else _in_bfloat16(x, y)


def factor(x: Array) -> Array:
    """`x` as `matmul` would round it, to do that once before a loop."""
    return x.astype(products_in.value)


@jax.custom_vjp
def _in_bfloat16(x: Array, y: Array) -> Array:
    return jnp.matmul(_rounded(x), _rounded(y), preferred_element_type=jnp.float32)


def _rounded(x: Array) -> Array:
    return x.astype(jnp.bfloat16)


def _gradients(factors: tuple[Array, Array], d_result: Array) -> tuple[Array, Array]:
    """Autodiff would multiply by the float32 `d_result`, at float32's speed."""
    x, y = factors
    rows, d_rows = x.reshape(-1, y.shape[0]), d_result.reshape(-1, y.shape[1])
    return _in_bfloat16(d_result, y.T), _in_bfloat16(rows.T, d_rows)


_in_bfloat16.defvjp(lambda x, y: (_in_bfloat16(x, y), (_rounded(x), _rounded(y))), _gradients)
