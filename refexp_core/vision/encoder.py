"""What describes objects to a model, and what it knows of a picture that it has seen."""

import abc
import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar, Literal, Protocol

import numpy as np
from PIL import Image

from ..errors import InputError
from ..scene import make_scene

NO_EVIDENCE = "open_logic looks at the pictures, through data.features=siglip_owlvit"


class Encoder:
    """What `data.features` stands for. Making one loads nothing.

    Attributes:
        needs: What an object must come with.
        data: The config's `data` section.
        name: For reports.
    """

    needs: ClassVar[Literal["labels", "features", "pixels"]]

    def __init__(self, data: Any) -> None:
        self.data, self.name = data, data.features

    @property
    def settings(self) -> dict[str, Any]:
        """The fields of `data` that decide what the features mean."""
        return {"features": self.data.features}

    @property
    def fingerprint(self) -> Any:
        """All but its code that decides the output, fit for JSON. The cache goes by it."""
        return self.settings

    def propose(self, picture: Image.Image) -> np.ndarray | None:
        """Candidate boxes for a picture that comes without any; None if it cannot find objects."""
        return None

    def embed_phrases(self, phrases: Sequence[str]) -> np.ndarray:
        """`[phrases, size]`, for a model that reads embeddings."""
        raise InputError(f"the model reads phrase embeddings, but {self.name} embeds no text")

    def store_phrases(self, phrases: Sequence[str]) -> None:
        """Says that a dataset's phrases are about to be embedded, for an encoder with a cache."""

    def describe_classes(self, names: Sequence[str]) -> np.ndarray:
        """`[names, size]`: what is known of an object of each class without its picture."""
        raise InputError(f"train.mix_labels is set, but {self.name} describes no classes")


class Labels(Encoder):
    """An object's annotated class and attributes. The run's vocabulary gives each a place."""

    needs = "labels"


class PixelEncoder(Encoder, abc.ABC):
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

    def view(self, picture: Image.Image) -> "View":
        return PlainView(self, picture)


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


class PlainView:
    """Has the same candidates for every sentence."""

    def __init__(self, extractor: "PixelEncoder", picture: Image.Image) -> None:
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
