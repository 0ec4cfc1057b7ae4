"""The pieces that SGMN and its baselines score objects with."""

import flax.linen as nn
from jaxtyping import Array, Float

from refexp_core.layers.masking import unit_length
from refexp_core.model import Model

INITIAL_SCALE = 20.0


class Scale(nn.Module):
    """`x / ‖x‖` times a learned vector."""

    @nn.compact
    def __call__(self, x: Float[Array, "... size"]) -> Float[Array, "... size"]:
        initial = nn.initializers.constant(INITIAL_SCALE)
        return unit_length(x) * self.param("scale", initial, x.shape[-1:])


def sharpen(model: Model, scores: Array) -> Array:
    """Scores within [-1, 1] times a learned scalar, without which a softmax stays too flat."""
    return scores * model.param("logit_scale", nn.initializers.constant(INITIAL_SCALE), ())
