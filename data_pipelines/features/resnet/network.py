"""ResNet (He et al., 2016) for inference, as torchvision and timm lay it out.

A bottleneck strides in its 3 x 3 convolution. Each BatchNorm is part of the convolution before it.
"""

from collections.abc import Sequence

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

BLOCKS_BY_DEPTH = {
    18: (2, 2, 2, 2),
    34: (3, 4, 6, 3),
    50: (3, 4, 6, 3),
    101: (3, 4, 23, 3),
    152: (3, 8, 36, 3),
}
STAGES = (1, 2, 3, 4)

Map = Float[Array, "rows columns channels"]
Maps = Float[Array, "images rows columns channels"]


def has_bottlenecks(depth: int) -> bool:
    return depth >= 50


def channels(depth: int, stage: int) -> int:
    """The length of a cell of this stage's output."""
    return (128 if has_bottlenecks(depth) else 32) * 2**stage


def _conv(x: Maps, name: str, width: int, side: int, step: int = 1) -> Maps:
    # Below the highest precision, a GPU rounds products to three decimal digits.
    return nn.Conv(
        width, (side, side), step, padding=side // 2, precision=jax.lax.Precision.HIGHEST, name=name
    )(x)


class Block(nn.Module):
    width: int
    step: int
    bottleneck: bool

    @nn.compact
    def __call__(self, x: Maps) -> Maps:
        if self.bottleneck:
            y = nn.relu(_conv(x, "conv1", self.width // 4, 1))
            y = nn.relu(_conv(y, "conv2", self.width // 4, 3, self.step))
            y = _conv(y, "conv3", self.width, 1)
        else:
            y = nn.relu(_conv(x, "conv1", self.width, 3, self.step))
            y = _conv(y, "conv2", self.width, 3)
        if x.shape != y.shape:
            x = _conv(x, "downsample", self.width, 1, self.step)
        return nn.relu(x + y)


class ResNet(nn.Module):
    """Normalised images in, the outputs of `stages` out. Later stages are not built."""

    depth: int
    stages: tuple[int, ...] = STAGES

    @nn.compact
    def __call__(self, images: Float[Array, "images height width 3"]) -> list[Maps]:
        x = nn.relu(_conv(images, "conv1", 64, 7, 2))
        x = nn.max_pool(x, (3, 3), (2, 2), padding=((1, 1), (1, 1)))
        outputs = {}
        for stage in range(1, max(self.stages) + 1):
            for index in range(BLOCKS_BY_DEPTH[self.depth][stage - 1]):
                x = Block(
                    width=channels(self.depth, stage),
                    step=2 if stage > 1 and index == 0 else 1,
                    bottleneck=has_bottlenecks(self.depth),
                    name=f"layer{stage}.{index}",
                )(x)
            outputs[stage] = x
        return [outputs[stage] for stage in self.stages]


def join_stages(pooled: Sequence[Float[Array, "*boxes channels"]]) -> Float[Array, "*boxes size"]:
    """One stage as it is; several side by side, each with a root mean square of 1.

    Their own scales differ, and a model that divides a whole row by its norm would favour the
    largest.
    """
    if len(pooled) == 1:
        return pooled[0]
    scaled = [x * jax.lax.rsqrt(jnp.mean(x**2, -1, keepdims=True) + 1e-12) for x in pooled]
    return jnp.concatenate(scaled, -1)
