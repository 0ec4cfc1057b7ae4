"""The precision of the models' matrix products. All other arithmetic is float32.

Left to itself, JAX rounds the factors of a float32 product to TF32 on a GPU and to bfloat16 on a
TPU. Every product therefore goes through `matmul` or `einsum`, which say what they want.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

PRECISIONS = ("float32", "tensorfloat32", "bfloat16")

# `with products_in("bfloat16"):` holds for all that is traced inside, gradients included.
products_in = jax.make_user_context("float32")


def matmul(x: Float[Array, "... size"], y: Float[Array, "size width"]) -> Float[Array, "... width"]:
    """`x @ y`. In bfloat16 the factors are rounded, while the sums and the result are float32."""
    if products_in.value == "bfloat16":
        return _in_bfloat16(x, y)
    return jnp.matmul(x, y, precision=products_in.value)


def einsum(subscripts: str, x: Array, y: Array) -> Array:
    """For the narrow products between activations, which gain nothing from bfloat16."""
    precision = "tensorfloat32" if products_in.value == "tensorfloat32" else "float32"
    return jnp.einsum(subscripts, x, y, precision=precision)


def factor(x: Array) -> Array:
    """`x` as `matmul` would round it, to do that once before a loop."""
    return _rounded(x) if products_in.value == "bfloat16" else x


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
