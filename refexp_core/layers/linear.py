"""The linear layer."""

from collections.abc import Callable

import flax.linen as nn
import jax
from jaxtyping import Array, Float

from refexp_core.layers.precision import matmul
from refexp_core.layers.rows import Repeated


def uniform(fan: int) -> Callable[..., Array]:
    """PyTorch's default for weights and biases: uniform within `1 / sqrt(fan)` of zero."""
    bound = fan**-0.5
    return lambda key, shape: jax.random.uniform(key, shape, minval=-bound, maxval=bound)


class Linear(nn.Module):
    """A linear layer on the concatenation of its arguments, which is never built.

    Attributes:
        width: The size of the output.
        fan: What the initial weights are scaled by, if not the size of the input.
    """

    width: int
    fan: int | None = None

    @nn.compact
    def __call__(self, *parts: Float[Array, "... _"] | Repeated) -> Float[Array, "... width"]:
        sizes = [(part.rows if isinstance(part, Repeated) else part).shape[-1] for part in parts]
        initial = uniform(self.fan or sum(sizes))
        kernel = self.param("kernel", initial, (sum(sizes), self.width))
        total = self.param("bias", initial, (self.width,))
        start = 0
        for part, size in zip(parts, sizes, strict=True):
            block = kernel[start : start + size]
            if isinstance(part, Repeated):
                total = total + part._replace(rows=matmul(part.rows, block)).build()
            else:
                total = total + matmul(part, block)
            start += size
        return total
