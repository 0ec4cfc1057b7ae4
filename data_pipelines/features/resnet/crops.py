"""MGA-Net's pooling: each box is cropped, resized, encoded and averaged."""

import io

import jax
import numpy as np
from jaxtyping import Array, Float
from PIL import Image

from data_pipelines.boxes import crop_corners
from data_pipelines.features.resnet.base import Map, ResNetExtractor, join_stages


class CropExtractor(ResNetExtractor):
    """Encodes one crop at a time: one compilation, no padding, and the same bits in any company."""

    def preprocess(self, picture: Image.Image, boxes: np.ndarray) -> list[np.ndarray]:
        # Halves round up, since rounding them to even could leave a box without a pixel.
        corners = np.floor(crop_corners(boxes, *picture.size) + 0.5).astype(int)
        crops = (picture.crop(tuple(each)) for each in corners.tolist())
        shape = (self.settings.size, self.settings.size)
        return [
            np.asarray(crop.resize(shape, Image.Resampling.BICUBIC))
            for crop in (map(_as_released, crops) if self.settings.jpeg_crops else crops)
        ]

    def encode(self, preprocessed: list[np.ndarray]) -> np.ndarray:
        return np.stack([np.asarray(_average(self.stage_maps(crop))) for crop in preprocessed])


def _as_released(crop: Image.Image) -> Image.Image:
    """MGA-Net's authors cut a pixel short, and kept their crops as Pillow's default JPEG."""
    file = io.BytesIO()
    short = crop.crop((0, 0, max(crop.width - 1, 1), max(crop.height - 1, 1)))
    short.save(file, "JPEG", quality=75)
    return Image.open(file)


@jax.jit
def _average(maps: list[Map]) -> Float[Array, " size"]:
    return join_stages([each.mean((0, 1)) for each in maps])
