"""Features that need no weights: the pixels of a small resized crop."""

import numpy as np
from PIL import Image

from data_pipelines.boxes import crop_corners
from data_pipelines.features.extractor import Extractor
from refexp_core.errors import InputError

MAX_SIDE = 128


class PatchExtractor(Extractor):
    """Each box resized to `side` x `side` RGB pixels, row by row, scaled to [-1, 1]."""

    def __init__(self, side: int) -> None:
        if not 1 <= side <= MAX_SIDE:
            raise InputError(f"data.patch_size must be from 1 to {MAX_SIDE}, not {side}")
        self.side = side
        self.size = side * side * 3
        self.identity = {"patch": side, "version": 1}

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
