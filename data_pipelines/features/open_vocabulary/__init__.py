"""The encoder `siglip_owlvit` in JAX, with the towers' outputs for a dataset kept on disk."""

import itertools
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from data_pipelines import cache
from data_pipelines.features.extractor import Extractor, PixelFeatures
from data_pipelines.features.open_vocabulary.stores import ImageStore, PhraseStore
from data_pipelines.features.owlvit import OwlViT
from data_pipelines.features.siglip import SigLIP
from data_pipelines.images import read_image
from data_pipelines.settings import cache_folder
from refexp_core.errors import InputError
from refexp_core.scene import Scene
from refexp_core.vision import open_vocabulary
from refexp_core.vision.open_vocabulary import TowerEncoder
from refexp_core.vision.open_vocabulary.view import CLASSES, TowerView

_TOWERS = [[tower.name, tower.revision] for tower in (SigLIP, OwlViT)]


class OpenVocabulary(TowerEncoder, Extractor):
    phrases: PhraseStore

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
        return [_TOWERS, cache.source_hash(*__path__, *open_vocabulary.__path__)]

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

    def store_phrases(self, phrases: Sequence[str]) -> None:
        self.phrases.store(phrases)

    def describe_classes(self, names: Sequence[str]) -> np.ndarray:
        rows = np.array([[name == known for known in CLASSES] for name in names], np.float32)
        if not rows.any():
            raise InputError("no object of a dataset in train.mix_labels has one of COCO's classes")
        return rows


class _StoredOutputs(PixelFeatures):
    def _encoded(self, scenes: Sequence[Scene]) -> Iterator[np.ndarray]:
        views = self.extractor.views(self.image_folder, scenes)
        return (view.features(scene.boxes) for scene, view in zip(scenes, views, strict=True))
