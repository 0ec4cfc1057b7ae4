"""What both poolings share: the pixels' normalisation, the network and the joining of stages."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt8

from data_pipelines.features.extractor import Extractor
from data_pipelines.features.resnet.network import ResNet, channels
from data_pipelines.features.resnet.weights import Weights
from data_pipelines.settings import ResNetSettings

MEAN = np.array([0.485, 0.456, 0.406], np.float32)
DEVIATION = np.array([0.229, 0.224, 0.224], np.float32)  # MGA-Net's; ImageNet's blue is 0.225

Map = Float[Array, "rows columns channels"]


class ResNetExtractor(Extractor):
    def __init__(self, weights: Weights, settings: ResNetSettings) -> None:
        self.settings = settings
        self.size = sum(channels(weights.depth, stage) for stage in settings.stages)
        self.identity = {"resnet": weights.digest, **dataclasses.asdict(settings), "version": 1}
        self._network = ResNet(weights.depth, settings.stages)
        self._params = jax.device_put(weights.params)

    def stage_maps(self, pixels: UInt8[np.ndarray, "height width 3"]) -> list[Map]:
        """The output of each stage in the settings, for one image."""
        return _stage_maps(self._network, self._params, pixels)


@jax.jit(static_argnums=0)
def _stage_maps(network: ResNet, params: dict, pixels: UInt8[Array, "height width 3"]) -> list[Map]:
    image = (pixels / 255 - MEAN) / DEVIATION
    outputs: Any = network.apply({"params": params}, image[None])
    return [maps[0] for maps in outputs]


def join_stages(pooled: Sequence[Float[Array, "*boxes channels"]]) -> Float[Array, "*boxes size"]:
    """One stage as it is; several side by side, each with a root mean square of 1.

    Their own scales differ, and a model that divides a whole row by its norm would favour the
    largest.
    """
    if len(pooled) == 1:
        return pooled[0]
    scaled = [x * jax.lax.rsqrt(jnp.mean(x**2, -1, keepdims=True) + 1e-12) for x in pooled]
    return jnp.concatenate(scaled, -1)
