"""The encoder `siglip_owlvit`: describes boxes, embeds phrases, and proposes boxes for any noun."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from ... import embeddings
from ..encoder import PixelEncoder
from .phrases import PhraseCache, TextEmbeddings
from .view import NAMES, TowerOutputs, TowerView


class TowerEncoder(PixelEncoder):
    """Each tower runs once for a picture. `embeddings` has the layout of the rows.

    A subclass gives it the two towers, in whatever framework, and the cache of their phrases.
    """

    size = embeddings.OBJECT_SIZE
    siglip: Any
    owlvit: Any
    phrases: PhraseCache

    def preprocess(self, picture: Image.Image, boxes: np.ndarray) -> tuple:
        return picture, boxes

    def encode(self, preprocessed: tuple) -> np.ndarray:
        picture, boxes = preprocessed
        return self.view(picture).features(boxes)

    def view(self, picture: Image.Image) -> TowerView:
        [outputs] = self._run_towers([self._pixels(picture)])
        return TowerView(self, outputs, picture.size)

    def embed_phrases(self, phrases: Sequence[str]) -> np.ndarray:
        """SigLIP 2's, less what all names have in common."""
        rows = self.phrases.get(phrases).siglip - self.listed.siglip.mean(0)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    @functools.cached_property
    def listed(self) -> TextEmbeddings:
        """The embeddings of `NAMES`."""
        self.store_phrases(NAMES)  # any that the package does not hold
        return self.phrases.get(NAMES)

    def _pixels(self, picture: Image.Image) -> tuple[np.ndarray, np.ndarray]:
        return self.siglip.preprocess(picture), self.owlvit.preprocess(picture)

    def _run_towers(self, pixels: Sequence[tuple[np.ndarray, np.ndarray]]) -> list[TowerOutputs]:
        if not pixels:
            return []
        small, large = zip(*pixels, strict=True)
        outputs = (self.siglip.patches(small), *self.owlvit.detect(large))
        # Rounded as the cache holds them, so that `predict` and `eval` see the same numbers.
        return list(map(TowerOutputs, *(each.astype(np.float16) for each in outputs)))

    def _embed(self, phrases: Sequence[str]) -> np.ndarray:
        return np.hstack([self.siglip.embed_phrases(phrases), self.owlvit.embed_phrases(phrases)])
