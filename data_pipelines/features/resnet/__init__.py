"""Objects' features from a pretrained ResNet, by cropping each box or by RoIAlign."""

import collections
import functools
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float, UInt8
from ml_collections import ConfigDict
from PIL import Image

from data_pipelines.features.extractor import Extractor
from data_pipelines.features.resnet import roi_align
from data_pipelines.features.resnet.network import Map, Maps, ResNet, channels, join_stages
from data_pipelines.features.resnet.weights import (
    Weights,
    load_weights,
    normalization,
    weights_digest,
)
from data_pipelines.features.transformer import Network, in_batches, on_cpu
from data_pipelines.settings import DataSettings
from refexp_core.vision.resnet import preprocess, stride

MGANET_NORMALIZATION = [[0.485, 0.456, 0.406], [0.229, 0.224, 0.224]]  # ImageNet's ends in 0.225
_BATCH_CROPS, _BATCH_PIXELS = 32, 2**22  # the most that an accelerator gets at once


def load_extractor(name: str, settings: ConfigDict) -> Extractor:
    """The extractor with timm's ResNet of this Hugging Face name, or in this folder."""
    extractor = ResNetExtractor(DataSettings("", features=name, resnet=settings))
    _ = extractor.weights  # so that a mistake shows now
    return extractor


class ResNetExtractor(Extractor):
    """Crops go in batches of one shape, so it compiles once, and no crop affects another."""

    @property
    def size(self) -> int:
        return sum(channels(self.weights.depth, stage) for stage in self.data.resnet.stages)

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | {"resnet": self.data.resnet.to_dict()}

    @functools.cached_property
    def fingerprint(self) -> Any:
        fields = self.data.resnet.to_dict()
        if not fields.pop("mganet_normalization"):
            fields["normalization"] = self.normalization
        return {"resnet": weights_digest(self.name), **fields, "version": 1}

    @functools.cached_property
    def weights(self) -> Weights:
        weights = load_weights(self.name, max(self.data.resnet.stages))
        return Weights(weights.depth, jax.device_put(weights.params))

    @functools.cached_property
    def normalization(self) -> list[list[float]]:
        released = self.data.resnet.mganet_normalization
        return MGANET_NORMALIZATION if released else normalization(self.name)

    @functools.cached_property
    def crops_at_once(self) -> int:
        """A CPU gets one, since it would pay for every crop that pads a batch."""
        return 1 if on_cpu() else min(_BATCH_CROPS, _BATCH_PIXELS // self.data.resnet.size**2)

    def preprocess(self, picture: Image.Image, boxes: np.ndarray) -> Any:
        return preprocess(picture, boxes, self.data.resnet)

    def encode(self, preprocessed: Any) -> np.ndarray:
        if self.data.resnet.pooling == "roi_align":
            pixels, corners = preprocessed
            strides = [stride(stage) for stage in self.data.resnet.stages]
            return roi_align.pool_boxes(self.stage_maps(pixels), strides, corners)
        return in_batches(  # on a CPU, `asarray` fetches a result faster than its `device_get`
            lambda crops: np.asarray(_average(self._batch_maps(crops))),
            np.stack(preprocessed),
            self.crops_at_once,
        )

    def encode_each(self, pictures: Iterable[Any]) -> Iterator[np.ndarray]:
        """A batch is filled up with the next pictures' crops, so only the last one is padded."""
        if self.data.resnet.pooling == "roi_align":
            yield from super().encode_each(pictures)
            return
        counts: collections.deque[int] = collections.deque()  # of the pictures still to yield

        def all_crops() -> Iterator[np.ndarray]:
            for own in pictures:
                counts.append(len(own))
                yield from own

        crops = all_crops()
        rows: list[np.ndarray] = []
        while batch := list(itertools.islice(crops, self.crops_at_once)):
            rows.extend(self.encode(batch))
            while counts and counts[0] <= len(rows):
                yield np.stack(rows[: counts[0]])
                del rows[: counts.popleft()]

    def stage_maps(self, pixels: UInt8[np.ndarray, "height width 3"]) -> list[Map]:
        """The output of each stage in the settings, for one image."""
        return [maps[0] for maps in self._batch_maps(pixels[None])]

    def network(self) -> Network:
        """From uint8 `[images, height, width, 3]` to the output of each stage in the settings."""
        network = ResNet(self.weights.depth, self.data.resnet.stages)
        mean, deviation = np.array(self.normalization, np.float32)
        function = functools.partial(_stage_maps, network, mean=mean, deviation=deviation)
        return function, self.weights.params

    def _batch_maps(self, pixels: UInt8[np.ndarray, "images height width 3"]) -> list[Maps]:
        function, params = self.network()
        return function(params, pixels)


@jax.jit(static_argnums=0)
def _stage_maps(network: ResNet, params: dict, pixels: Array, mean: Array, deviation: Array) -> Any:
    return network.apply({"params": params}, (pixels / 255 - mean) / deviation)


@jax.jit
def _average(maps: list[Maps]) -> Float[Array, "images size"]:
    return join_stages([each.mean((1, 2)) for each in maps])
