"""The two-layer perceptron that both papers' releases build on."""

import flax.linen as nn
from jaxtyping import Array, Bool, Float

from refexp_core.layers.batch_norm import BatchNorm
from refexp_core.layers.dropout import Dropout
from refexp_core.layers.linear import Linear
from refexp_core.layers.rows import Repeated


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
        self, *parts: Float[Array, "rows _"] | Repeated, counted: Bool[Array, " rows"], train: bool
    ) -> Float[Array, "rows width"]:
        x = Linear(self.width, name="linear_1")(*parts)
        x = nn.relu(BatchNorm(name="norm_1")(x, counted, train=train))
        x = Linear(self.width, name="linear_2")(Dropout(self.dropout)(x, train=train))
        x = BatchNorm(name="norm_2")(x, counted, train=train)
        if self.rectify:
            x = BatchNorm(name="norm_3")(nn.relu(x), counted, train=train)
        return x
