"""The encoder `siglip_owlvit` on an export's networks."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..values import opening
from ..vision.open_vocabulary import TowerEncoder
from ..vision.open_vocabulary.phrases import PhraseCache, phrase_key
from ..vision.open_vocabulary.towers import Detections, OwlViTBase, SigLIPBase
from ..vision.open_vocabulary.view import NAMES
from .runtimes import Runtime

FOLDER = "text"  # the tokenisers' files, and the next
PIECES, NAME_EMBEDDINGS = "siglip_pieces", "names.npy"
REGIONS_AT_ONCE = 16


class ExportedTowers(TowerEncoder):
    def __init__(self, data: Any, run: Runtime, export: Path) -> None:
        super().__init__(data)
        self.siglip, self.owlvit = _SigLIP(run, export / FOLDER), _OwlViT(run, export / FOLDER)
        self.phrases = _Phrases(self._embed, export / FOLDER / NAME_EMBEDDINGS)


class _Phrases(PhraseCache):
    """Every picture is compared with `NAMES`, which would take a minute to embed at each start."""

    def __init__(self, embed: Any, file: Path) -> None:
        super().__init__(embed)
        with opening(file):
            self._stored = dict(zip(map(phrase_key, NAMES), np.load(file), strict=True))

    def _read(self, keys: list[str]) -> dict[str, bytes]:
        return {key: self._stored[key].tobytes() for key in keys if key in self._stored}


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
