"""Computing objects' features from pixels, for one picture or for a whole dataset."""

import abc
import collections
import concurrent.futures
import contextlib
import functools
import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from ml_collections import ConfigDict
from PIL import Image

from data_pipelines.boxes import crop_corners
from data_pipelines.cache import file_stamp, user_source_hash
from data_pipelines.features.encoder import Encoder, FeatureSource
from data_pipelines.images import read_image, upright_size
from refexp_core.errors import MAX_PIXELS, InputError
from refexp_core.scene import Scene, make_scene

NO_EVIDENCE = "open_logic looks at the pictures, through data.features=siglip_owlvit"
HUES = 18
_LARGEST_PATCH = 128
_THREADS = min(8, os.cpu_count() or 1)


class View(Protocol):
    """A picture that an extractor has seen, ready for any number of sentences."""

    def candidates(self, phrases: Sequence[str] = ()) -> np.ndarray | None:
        """`[objects, 4]` float32 for a sentence's `noun_phrases`; None if it cannot find any."""

    def features(self, boxes: np.ndarray) -> np.ndarray:
        """`[objects, size]` float32."""

    def evidence(self, boxes: np.ndarray, phrases: Sequence[str]) -> np.ndarray:
        """`[phrases, objects, kinds]` float32: how well each phrase fits each box."""

    def detected(self, random: np.random.RandomState) -> Iterator[tuple[str, np.ndarray]]:
        """Names in a random order, with the boxes that the extractor finds, best first, or none."""


class Extractor(Encoder, abc.ABC):
    """A picture and its boxes in, one row of features for each box out.

    The work has two halves so that preparation can run `preprocess` on the next pictures, in
    threads, while `encode` is busy. A box's features must not depend on the other boxes.
    """

    needs = "pixels"

    @property
    @abc.abstractmethod
    def size(self) -> int:
        """The length of a row."""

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

    def encode_each(self, pictures: Iterable[Any]) -> Iterator[np.ndarray]:
        """`encode` for each preprocessed picture in turn. An extractor may batch across them."""
        return map(self.encode, pictures)

    def __call__(self, picture: Image.Image, boxes: np.ndarray) -> np.ndarray:
        """`[objects, size]` float32."""
        if not len(boxes):
            return np.zeros((0, self.size), np.float32)
        return self.encode(self.preprocess(picture, boxes))

    def view(self, picture: Image.Image) -> View:
        return _PlainView(self, picture)

    def views(self, folder: Path, scenes: Sequence[Scene]) -> Iterator[View]:
        """That of each scene's picture in turn."""
        return (self.view(read_image(folder / s.image, (s.width, s.height))) for s in scenes)

    def source(self, image_folder: Path) -> "PixelFeatures":
        return PixelFeatures(self, image_folder)


class _PlainView:
    """Has the same candidates for every sentence."""

    def __init__(self, extractor: Extractor, picture: Image.Image) -> None:
        self._extractor, self._picture = extractor, picture

    def candidates(self, phrases: Sequence[str] = ()) -> np.ndarray | None:
        return self._proposed

    def features(self, boxes: np.ndarray) -> np.ndarray:
        return self._extractor(self._picture, boxes)

    def evidence(self, boxes: np.ndarray, phrases: Sequence[str]) -> np.ndarray:
        raise InputError(NO_EVIDENCE)

    def detected(self, random: np.random.RandomState) -> Iterator[tuple[str, np.ndarray]]:
        return iter(())

    @functools.cached_property
    def _proposed(self) -> np.ndarray | None:
        boxes = self._extractor.propose(self._picture)
        return None if boxes is None else make_scene("", self._picture.size, boxes).boxes


class PatchExtractor(Extractor):
    """Each box resized to a small square of RGB pixels, row by row, scaled to [-1, 1]."""

    def __init__(self, data: ConfigDict) -> None:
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


class FormAndColorExtractor(PatchExtractor):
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


class PixelFeatures(FeatureSource):
    """Decodes and crops the coming images in threads while the extractor encodes this one."""

    def __init__(self, extractor: Extractor, image_folder: Path) -> None:
        self.extractor = extractor
        self.image_folder = image_folder

    def identity(self, scenes: Sequence[Scene]) -> Any:
        if missing := [s.image for s in scenes if not (self.image_folder / s.image).exists()]:
            raise InputError(
                f"{self.image_folder / missing[0]} does not exist ({len(missing):,} of "
                f"{len(scenes):,} images are missing); data.images can name their folder"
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
