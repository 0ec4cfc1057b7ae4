"""The encoder `siglip_owlvit` on an export's networks."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..vision.open_vocabulary import TowerEncoder
from ..vision.open_vocabulary.phrases import PhraseCache
from ..vision.open_vocabulary.towers import Detections, OwlViTBase, SigLIPBase
from .runtimes import Runtime

FOLDER = "text"  # the tokenisers' files
PIECES = "siglip_pieces"
REGIONS_AT_ONCE = 16


class ExportedTowers(TowerEncoder):
    def __init__(self, data: Any, run: Runtime, export: Path) -> None:
        super().__init__(data)
        self.siglip, self.owlvit = _SigLIP(run, export / FOLDER), _OwlViT(run, export / FOLDER)
        self.phrases = PhraseCache(self._embed)


class _SigLIP(SigLIPBase):
    def __init__(self, run: Runtime, folder: Path) -> None:
        self._run, self._folder = run, folder

    def pieces_file(self) -> Path:
        return self._folder / PIECES

    def patches(self, pixels: Sequence[np.ndarray]) -> np.ndarray:
        return _one_by_one(self._run, "siglip_image", pixels)[0]

    def regions(self, patches: np.ndarray, masks: np.ndarray) -> np.ndarray:
        filler = np.ones((-len(masks) % REGIONS_AT_ONCE, masks.shape[1]), np.float32)
        batches = np.vstack([masks, filler]).reshape(-1, REGIONS_AT_ONCE, masks.shape[1])
        rows = [self._run("siglip_regions", patches, batch)[0] for batch in batches]
        return np.vstack([patches[:0], *rows])[: len(masks)]

    def neighbourhoods(self, patches: np.ndarray) -> np.ndarray:
        return self.regions(patches, self.neighbourhood_masks())

    def embed_phrases(self, phrases: Sequence[str]) -> np.ndarray:
        return _one_by_one(self._run, "siglip_text", self.tokenize(phrases))[0]


class _OwlViT(OwlViTBase):
    def __init__(self, run: Runtime, folder: Path) -> None:
        self._run, self._folder = run, folder

    @property
    def folder(self) -> Path:
        return self._folder

    def detect(self, pixels: Sequence[np.ndarray]) -> Detections:
        return Detections(*_one_by_one(self._run, "owlvit_image", pixels))

    def embed_phrases(self, phrases: Sequence[str]) -> np.ndarray:
        return _one_by_one(self._run, "owlvit_text", self.tokenize(phrases))[0]


def _one_by_one(run: Runtime, network: str, batch: Any) -> list[np.ndarray]:
    outputs = (run(network, each[None]) for each in batch)
    return [np.concatenate(parts) for parts in zip(*outputs, strict=True)]
