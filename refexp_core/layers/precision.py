"""The precision of the models' matrix products. All other arithmetic is float32.

Left to itself, JAX rounds the factors of a float32 product to TF32 on a GPU and to bfloat16 on a
TPU. Every product therefore goes through `matmul` or `einsum`, which say what they want.
"""

import jax
import jax.numpy as jnp
from jax.experimental.layout import Layout, with_layout_constraint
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


def transposed(x: Float[Array, "rows size"]) -> Float[Array, "size rows"]:
    """`factor(x).T`, in the order in memory that `matmul` is fastest with."""
    return _transposed(_rounded(x)) if products_in.value == "bfloat16" else x.T


@jax.jit
def _transposed(x: Array) -> Array:
    """XLA would fold a plain transpose into the product, which halves bfloat16's speed on a CPU."""
    return jax.lax.platform_dependent(
        x.T, cpu=lambda x: with_layout_constraint(x, Layout((0, 1))), default=lambda x: x
    )


@jax.custom_vjp
def _in_bfloat16(x: Array, y: Array) -> Array:
    return jnp.matmul(_rounded(x), _rounded(y), preferred_element_type=jnp.float32)


def _rounded(x: Array) -> Array:
    return x.astype(jnp.bfloat16)


def _gradients(factors: tuple[Array, Array], d_result: Array) -> tuple[Array, Array]:
    """Autodiff would multiply by the float32 `d_result`, at float32's speed."""
    x, y = factors
    rows, d_rows = x.reshape(-1, y.shape[0]), d_result.reshape(-1, y.shape[1])
    return _in_bfloat16(d_result, _transposed(y)), _in_bfloat16(_transposed(rows), d_rows)


_in_bfloat16.defvjp(lambda x, y: (_in_bfloat16(x, y), (_rounded(x), _rounded(y))), _gradients)
