"""The layers that treat each row alike: linear maps, normalisation, dropout and the MLP."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from refexp_core.layers.precision import matmul, products_in
from refexp_core.layers.rows import Repeated

DEVICE_AXIS = "devices"
_EPSILON = 1e-5
_KEEP = 0.9


def uniform(fan: int) -> Callable[..., Array]:
    """PyTorch's default for weights and biases: uniform within `1 / sqrt(fan)` of zero."""
    bound = fan**-0.5
    return lambda key, shape: jax.random.uniform(key, shape, minval=-bound, maxval=bound)


class Deferred(NamedTuple):
    """A linear layer's result, left unbuilt for the linear layer that follows it."""

    parts: tuple[Array | Repeated, ...]
    kernel: Float[Array, "size width"]
    bias: Float[Array, " width"]


class Linear(nn.Module):
    """A linear layer on the concatenation of its arguments, which is never built.

    Attributes:
        width: The size of the output.
        fan: What the initial weights are scaled by, if not the size of the input.
    """

    width: int
    fan: int | None = None

    def __call__(self, *parts: Array | Repeated | Deferred) -> Float[Array, "... width"]:
        kernel, total = self._weights(parts)
        for part, block in _with_blocks(parts, kernel):
            total = total + _product(part, block)
        return total

    def deferred(self, *parts: Array | Repeated) -> Array | Deferred:
        """The same, for a result that only another `Linear` reads, of repeated or narrow parts.

        In bfloat16, both layers then work on the distinct rows alone. That rounds differently, so
        the other precisions multiply in the papers' order.
        """
        if products_in.value != "bfloat16":
            return self(*parts)
        return Deferred(parts, *self._weights(parts))

    @nn.compact
    def _weights(self, parts: tuple[Array | Repeated | Deferred, ...]) -> tuple[Array, Array]:
        size = sum(map(_size, parts))
        initial = uniform(self.fan or size)
        kernel = self.param("kernel", initial, (size, self.width))
        return kernel, self.param("bias", initial, (self.width,))


def _size(part: Array | Repeated | Deferred) -> int:
    if isinstance(part, Deferred):
        return part.kernel.shape[-1]
    return (part.rows if isinstance(part, Repeated) else part).shape[-1]


def _with_blocks(parts: tuple, kernel: Array) -> Iterator[tuple]:
    """Each part, with the rows of the kernel that it is multiplied by."""
    start = 0
    for part in parts:
        yield part, kernel[start : start + _size(part)]
        start += _size(part)


def _product(part: Array | Repeated | Deferred, kernel: Array) -> Array:
    if isinstance(part, Repeated):
        return part._replace(rows=matmul(part.rows, kernel)).build()
    if not isinstance(part, Deferred):
        return matmul(part, kernel)
    total = matmul(part.bias, kernel)
    for x, block in _with_blocks(part.parts, part.kernel):
        if isinstance(x, Repeated):
            total = total + _product(x._replace(rows=matmul(x.rows, block)), kernel)
        else:
            total = total + matmul(x, matmul(block, kernel))
    return total


def sum_over_devices(x: Array) -> Array:
    """The sum over all devices inside a data-parallel step; `x` itself outside one."""
    if DEVICE_AXIS in jax.sharding.get_abstract_mesh().manual_axes:
        return jax.lax.psum(x, DEVICE_AXIS)
    return x


class BatchNorm(nn.Module):
    """Normalises all rows as PyTorch does, by the statistics of all devices' `counted` rows."""

    @nn.compact
    def __call__(
        self, x: Float[Array, "rows width"], counted: Bool[Array, " rows"], *, train: bool
    ) -> Float[Array, "rows width"]:
        shape = x.shape[-1:]
        scale = self.param("scale", nn.initializers.ones, shape)
        bias = self.param("bias", nn.initializers.zeros, shape)
        running_mean = self.variable("batch_stats", "mean", jnp.zeros, shape)
        running_variance = self.variable("batch_stats", "variance", jnp.ones, shape)
        mean, variance = running_mean.value, running_variance.value

        if train:
            count = sum_over_devices(counted.sum())
            share = counted / jnp.maximum(count, 1)
            batch_mean = sum_over_devices((share[:, None] * x).sum(0))
            batch_variance = sum_over_devices((share[:, None] * jnp.square(x - batch_mean)).sum(0))
            unbiased = batch_variance * count / jnp.maximum(count - 1, 1)
            # Fewer than two rows have no spread: the running statistics stand in for theirs.
            enough = count > 1
            rate = enough * (1 - _KEEP)
            running_mean.value = mean + rate * (batch_mean - mean)
            running_variance.value = variance + rate * (unbiased - variance)
            mean = jnp.where(enough, batch_mean, mean)
            variance = jnp.where(enough, batch_variance, variance)

        return (x - mean) * (scale * jax.lax.rsqrt(variance + _EPSILON)) + bias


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


class MLP(nn.Module):
    """Linear, BatchNorm, ReLU, dropout, Linear, BatchNorm, on its arguments' concatenation.

    Attributes:
        rectify: Whether a ReLU and a third BatchNorm follow, as in MGA-Net.
    """

    width: int
    dropout: float = 0.0
    rectify: bool = False

    @nn.compact
    def __call__(
        self,
        *parts: Float[Array, "rows _"] | Repeated | Deferred,
        counted: Bool[Array, " rows"],
        train: bool,
    ) -> Float[Array, "rows width"]:
        x = Linear(self.width, name="linear_1")(*parts)
        x = nn.relu(BatchNorm(name="norm_1")(x, counted, train=train))
        x = Linear(self.width, name="linear_2")(Dropout(self.dropout)(x, train=train))
        x = BatchNorm(name="norm_2")(x, counted, train=train)
        if self.rectify:
            x = BatchNorm(name="norm_3")(nn.relu(x), counted, train=train)
        return x


def unit_length(x: Float[Array, "... size"]) -> Float[Array, "... size"]:
    """`x / ‖x‖`, and zero for a zero vector."""
    return x * jax.lax.rsqrt(jnp.maximum(jnp.square(x).sum(-1, keepdims=True), 1e-24))
