"""BatchNorm as PyTorch defines it, over real rows only and over all devices."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

DEVICE_AXIS = "devices"
_EPSILON = 1e-5
_KEEP = 0.9


def sum_over_devices(x: Array) -> Array:
    """The sum over all devices' shares inside a data-parallel step; `x` itself outside one."""
    if DEVICE_AXIS in jax.sharding.get_abstract_mesh().manual_axes:
        return jax.lax.psum(x, DEVICE_AXIS)
    return x


class BatchNorm(nn.Module):
    """Normalises all rows by the statistics of the `counted` ones."""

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
