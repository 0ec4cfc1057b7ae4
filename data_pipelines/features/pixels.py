"""Running an extractor over a dataset's images."""

import collections
import concurrent.futures
import os
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from data_pipelines.cache import file_stamp
from data_pipelines.features.extractor import Extractor
from data_pipelines.features.source import FeatureSource
from data_pipelines.images import read_image
from refexp_core.scene import Scene

_THREADS = min(8, os.cpu_count() or 1)


class PixelFeatures(FeatureSource):
    """Decodes and crops the coming images in threads while the extractor encodes this one."""

    def __init__(self, extractor: Extractor, image_folder: Path) -> None:
        self.extractor = extractor
        self.image_folder = image_folder

    def identity(self, scenes: Sequence[Scene]) -> Any:
        stamps = [file_stamp(self.image_folder / scene.image) for scene in scenes]
        return [self.extractor.identity, stamps]

    def rows(self, scenes: Sequence[Scene]) -> Generator[np.ndarray, None, None]:
        ahead: collections.deque[concurrent.futures.Future] = collections.deque()
        with concurrent.futures.ThreadPoolExecutor(_THREADS) as pool:
            for scene in scenes:
                ahead.append(pool.submit(self._preprocess, scene))
                if len(ahead) > 2 * _THREADS:
                    yield self.extractor.encode(ahead.popleft().result())
            while ahead:
                yield self.extractor.encode(ahead.popleft().result())

    def _preprocess(self, scene: Scene) -> Any:
        picture = read_image(self.image_folder / scene.image, (scene.width, scene.height))
        return self.extractor.preprocess(picture, scene.boxes)
