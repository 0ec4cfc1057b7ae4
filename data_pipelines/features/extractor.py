"""Computing objects' features from pixels, for one picture or for a whole dataset."""

import collections
import concurrent.futures
import contextlib
import os
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from data_pipelines.cache import file_stamp, user_source_hash
from data_pipelines.features.encoder import FeatureSource
from data_pipelines.images import read_image, upright_size
from refexp_core.errors import MAX_PIXELS, InputError
from refexp_core.scene import Scene
from refexp_core.vision.encoder import PixelEncoder, View
from refexp_core.vision.patches import FormAndColor, Patches

_THREADS = min(8, os.cpu_count() or 1)


class Extractor(PixelEncoder):
    """A `PixelEncoder` that also goes through a dataset's pictures."""

    def views(self, folder: Path, scenes: Sequence[Scene]) -> Iterator[View]:
        """That of each scene's picture in turn."""
        return (self.view(read_image(folder / s.image, (s.width, s.height))) for s in scenes)

    def source(self, image_folder: Path) -> "PixelFeatures":
        return PixelFeatures(self, image_folder)


class PatchExtractor(Patches, Extractor):
    """`data.features=patch`."""


class FormAndColorExtractor(FormAndColor, Extractor):
    """`data.features=form_and_color`."""


class PixelFeatures(FeatureSource):
    """Decodes and crops the coming images in threads while the extractor encodes this one."""

    def __init__(self, extractor: Extractor, image_folder: Path) -> None:
        self.extractor = extractor
        self.image_folder = image_folder

    def identity(self, scenes: Sequence[Scene]) -> Any:
        if missing := [s.image for s in scenes if not (self.image_folder / s.image).exists()]:
            raise InputError(
                f"{self.image_folder / missing[0]} does not exist ({len(missing):,} of "
                f"{len(scenes):,} images are missing); data.images can name their folder "
                "(--images in eval)"
            )
        stamps = [file_stamp(self.image_folder / scene.image) for scene in scenes]
        return [self.extractor.fingerprint, stamps, *user_source_hash(self.extractor)]

    def mismatched(self, scenes: Sequence[Scene]) -> dict[str, str]:
        """What is wrong with each picture whose size is not the annotated one, by scene id."""
        found = {}
        for scene in scenes:
            annotated = (scene.width, scene.height)
            with contextlib.suppress(InputError):  # extraction reports it, and keeps its progress
                width, height = upright_size(self.image_folder / scene.image, annotated)
                if (width, height) != annotated:
                    found[scene.id] = (
                        f"{scene.image} is {width} x {height}, "
                        f"but is annotated as {scene.width} x {scene.height}"
                    )
        return found

    def rows(self, scenes: Sequence[Scene]) -> Generator[np.ndarray, None, None]:
        self.check_sizes(scenes)
        yield from self._encoded(scenes)

    def check_sizes(self, scenes: Sequence[Scene]) -> None:
        if mismatched := self.mismatched(scenes):
            raise InputError(
                f"in {self.image_folder}, {len(mismatched):,} of the images do not have their "
                "annotated size once upright; mend them, or leave them out with "
                f"data.skip_mismatched_images=True: {'; '.join(mismatched.values())}"
            )

    def _encoded(self, scenes: Sequence[Scene]) -> Iterator[np.ndarray]:
        with contextlib.closing(self._preprocessed(scenes)) as pictures:
            yield from self.extractor.encode_each(pictures)

    def _preprocessed(self, scenes: Sequence[Scene]) -> Generator[Any, None, None]:
        # The threads together hold no more pixels than one picture may have.
        largest = max((scene.width * scene.height for scene in scenes), default=1)
        threads = max(1, min(_THREADS, MAX_PIXELS // largest))
        ahead: collections.deque[concurrent.futures.Future] = collections.deque()
        with concurrent.futures.ThreadPoolExecutor(threads) as pool:
            for scene in scenes:
                ahead.append(pool.submit(self._preprocess, scene))
                if len(ahead) > 2 * threads:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()

    def _preprocess(self, scene: Scene) -> Any:
        picture = read_image(self.image_folder / scene.image, (scene.width, scene.height))
        return self.extractor.preprocess(picture, scene.boxes)
