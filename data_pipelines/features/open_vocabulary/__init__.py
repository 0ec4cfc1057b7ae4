"""The encoder `siglip_owlvit`: describes boxes, embeds phrases, and proposes boxes for any noun."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from ml_collections import ConfigDict
from PIL import Image

from data_pipelines import cache
from data_pipelines.features.extractor import Extractor, PixelFeatures
from data_pipelines.features.open_vocabulary.stores import ImageStore, PhraseStore, TextEmbeddings
from data_pipelines.features.open_vocabulary.view import (
    CLASSES,
    NAMES,
    TowerOutputs,
    TowerView,
)
from data_pipelines.features.owlvit import OwlViT
from data_pipelines.features.siglip import SigLIP
from data_pipelines.images import read_image
from data_pipelines.settings import cache_folder
from refexp_core import embeddings
from refexp_core.errors import InputError
from refexp_core.scene import Scene

_TOWERS = [[tower.name, tower.revision] for tower in (SigLIP, OwlViT)]


class OpenVocabulary(Extractor):
    """Each tower runs once for a picture. `refexp_core.embeddings` has the layout of the rows."""

    size = embeddings.OBJECT_SIZE

    def __init__(self, data: ConfigDict) -> None:
        super().__init__(data)
        self.siglip, self.owlvit = (
            SigLIP(cache_dir=data.cache_dir),
            OwlViT(cache_dir=data.cache_dir),
        )
        folder = cache_folder("encoders", data.cache_dir) / cache.entry_name("outputs", _TOWERS)
        self.images = ImageStore(folder / "images")
        self.phrases = PhraseStore(folder / "phrases.sqlite", self._embed)

    @property
    def fingerprint(self) -> Any:
        return [_TOWERS, cache.source_hash(Path(__file__).parent)]

    def preprocess(self, picture: Image.Image, boxes: np.ndarray) -> tuple:
        return picture, boxes

    def encode(self, preprocessed: tuple) -> np.ndarray:
        picture, boxes = preprocessed
        return self.view(picture).features(boxes)

    def view(self, picture: Image.Image) -> TowerView:
        [outputs] = self._run_towers([self._pixels(picture)])
        return TowerView(self, outputs, picture.size)

    def source(self, image_folder: Path) -> PixelFeatures:
        return _StoredOutputs(self, image_folder)

    def views(self, folder: Path, scenes: Sequence[Scene]) -> Iterator[TowerView]:
        """From the cache, which is filled a batch at a time while threads read the next batch."""

        def load(scene: Scene) -> tuple[str, Any]:
            key, size = cache.content_hash(folder / scene.image), (scene.width, scene.height)
            if key in self.images:
                return key, None
            return key, self._pixels(read_image(folder / scene.image, size))

        count = self.owlvit.images_at_once
        batches = [scenes[start : start + count] for start in range(0, len(scenes), count)]
        with ThreadPoolExecutor(count) as pool:
            started = (pool.map(load, batch) for batch in [*batches, []])
            for batch, (loaded, _) in zip(batches, itertools.pairwise(started), strict=True):
                found = list(loaded)
                new = {key: pixels for key, pixels in found if pixels}
                for key, outputs in zip(new, self._run_towers(list(new.values())), strict=True):
                    self.images.put(key, outputs)
                for scene, (key, _pixels) in zip(batch, found, strict=True):
                    yield TowerView(self, self.images.get(key), (scene.width, scene.height))

    def embed_phrases(self, phrases: Sequence[str]) -> np.ndarray:
        """SigLIP 2's, less what all names have in common."""
        rows = self.phrases.get(phrases).siglip - self.listed.siglip.mean(0)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def store_phrases(self, phrases: Sequence[str]) -> None:
        self.phrases.store(phrases)

    def describe_classes(self, names: Sequence[str]) -> np.ndarray:
        rows = np.array([[name == known for known in CLASSES] for name in names], np.float32)
        if not rows.any():
            raise InputError("no object of a dataset in train.mix_labels has one of COCO's classes")
        return rows

    @functools.cached_property
    def listed(self) -> TextEmbeddings:
        """The embeddings of `NAMES`."""
        self.phrases.store(NAMES)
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


class _StoredOutputs(PixelFeatures):
    def _encoded(self, scenes: Sequence[Scene]) -> Iterator[np.ndarray]:
        views = self.extractor.views(self.image_folder, scenes)
        return (view.features(scene.boxes) for scene, view in zip(scenes, views, strict=True))
