"""The interface of everything that computes objects' features from a picture."""

import abc
from typing import Any

import numpy as np
from PIL import Image


class Extractor(abc.ABC):
    """A picture and its boxes in, one row of features for each box out.

    The work has two halves so that preparation can run `preprocess` on the next pictures, in
    threads, while `encode` is busy. A box's features must not depend on the other boxes.

    Attributes:
        size: The length of a row.
        identity: Everything that decides the features (settings, a hash of the weights, a version
            of the code), in a form that JSON can hold. Stored features are keyed by it.
    """

    size: int
    identity: Any

    @abc.abstractmethod
    def preprocess(self, picture: Image.Image, boxes: np.ndarray) -> Any:
        """Crops and resizes. Called from several threads at once.

        Args:
            picture: RGB, as `read_image` gives it.
            boxes: `[objects, 4]` as `(x, y, w, h)`, at least one. A box may pass the edge or have
                no area; `boxes.crop_corners` deals with both.
        """

    @abc.abstractmethod
    def encode(self, preprocessed: Any) -> np.ndarray:
        """`[objects, size]` float32, from what `preprocess` returned."""

    def __call__(self, picture: Image.Image, boxes: np.ndarray) -> np.ndarray:
        """`[objects, size]` float32."""
        if not len(boxes):
            return np.zeros((0, self.size), np.float32)
        return self.encode(self.preprocess(picture, boxes))
