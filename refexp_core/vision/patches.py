"""The encoders that need no network: a box's pixels, or its form and its colour."""

from typing import Any

import numpy as np
from PIL import Image

from ..box_geometry import crop_corners
from ..errors import InputError
from .encoder import PixelEncoder

HUES = 18
_LARGEST_PATCH = 128


class Patches(PixelEncoder):
    """Each box resized to a small square of RGB pixels, row by row, scaled to [-1, 1]."""

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        self.side = data.patch_size
        if not 1 <= self.side <= _LARGEST_PATCH:
            raise InputError(f"data.patch_size must be from 1 to {_LARGEST_PATCH}, not {self.side}")

    @property
    def size(self) -> int:
        return self.side * self.side * 3

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | {"patch_size": self.side}

    @property
    def fingerprint(self) -> Any:
        return {"patch": self.side, "version": 1}

    def preprocess(self, picture: Image.Image, boxes: np.ndarray) -> np.ndarray:
        shape = (self.side, self.side)
        return np.stack(
            [
                np.asarray(picture.resize(shape, Image.Resampling.BILINEAR, box=tuple(corners)))
                for corners in crop_corners(boxes, *picture.size).tolist()
            ]
        )

    def encode(self, preprocessed: np.ndarray) -> np.ndarray:
        return preprocessed.reshape(-1, self.size).astype(np.float32) / 127.5 - 1


class FormAndColor(Patches):
    """A patch's steps in brightness, which paint hardly changes, and a histogram of its hues."""

    @property
    def size(self) -> int:
        return 2 * self.side * (self.side - 1) + HUES

    @property
    def fingerprint(self) -> Any:
        return {"form_and_color": self.side, "version": 1}

    def encode(self, preprocessed: np.ndarray) -> np.ndarray:
        pixels, count = preprocessed.astype(np.float32) + 8, len(preprocessed)  # damps dark noise
        brightness = np.log(pixels.max(-1))
        steps = [np.tanh(8 * np.diff(brightness, axis=axis)).reshape(count, -1) for axis in (1, 2)]
        inner = slice(self.side // 4, self.side - self.side // 4)
        red, green, blue = pixels[:, inner, inner].reshape(count, -1, 3).T
        # Shade and highlights leave a pixel's hue as it is. A gray pixel has none.
        chroma = (2 * red - green - blue) / 2 + 1j * (green - blue) * 3**0.5 / 2
        turns = np.angle(chroma)[..., None] - np.arange(HUES) * 2 * np.pi / HUES
        votes = np.exp(20 * (np.cos(turns) - 1)) * np.tanh(np.abs(chroma) / 30)[..., None] ** 2
        return np.hstack([*steps, votes.mean(0)], dtype=np.float32)
