"""An image's candidate objects, with the features that a run was trained on."""

import abc
import dataclasses
import functools
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from ..batching.batcher import Preprocessor
from ..errors import InputError, local_path
from ..scene import Scene, check_features, check_labels, check_scene, make_scene
from ..text.phrasing import noun_phrases
from ..vision.detections import Detections
from ..vision.encoder import Encoder, PixelEncoder
from . import inputs
from .result import EncodedImage


class BaseObjectEncoder(abc.ABC):
    """Finds and describes objects. The encoder and the detector are loaded when first needed.

    With `always_detects`, the detector finds them even where the encoder could propose them.
    """

    def __init__(self, encoder: Encoder, known: Preprocessor, *, always_detects: bool) -> None:
        self.encoder, self._always_detects = encoder, always_detects
        self.features, self._size = encoder.data.features, known.feature_size
        self._recipe, self._looks = encoder.settings, bool(known.phraser.visual)

    @abc.abstractmethod
    def load_detector(self) -> Callable[[Image.Image], Detections]: ...

    def read_features(self, name: str | Path, picture: Path | None, scene: Scene) -> np.ndarray:
        return inputs.read_npy(local_path(name))

    def encode(
        self,
        image: inputs.ImageInput,
        boxes: inputs.BoxesInput | None,
        features: inputs.FeaturesInput | None,
    ) -> EncodedImage:
        picture, size = inputs.as_picture(image)
        path = local_path(image).absolute() if isinstance(image, str | os.PathLike) else None
        name = path.stem if path else "in memory"
        if self._looks and (features is not None or picture is None):
            raise InputError(
                "the model looks for each phrase in the picture: give it, and no features"
            )
        if features is not None and boxes is None:
            raise InputError("features need the boxes that they describe")
        if features is not None and self.encoder.needs == "labels":
            raise InputError("the run's features are labels: give each box its labels, no features")
        if features is None and self.encoder.needs == "features":
            raise InputError(
                f"the run was trained on ready features ({self.encoder.name}), which cannot be "
                f"computed from a picture: give the boxes and their features, {self._size} a box"
            )

        in_file = isinstance(features, str | os.PathLike)
        if boxes is None and picture and (proposed := self._proposed(name, picture)):
            return dataclasses.replace(proposed, file=path)
        if boxes is None:
            scene = self._detect(name, picture)
        else:
            scene = make_scene(name, size, *inputs.as_boxes(boxes), None if in_file else features)
        if isinstance(features, str | os.PathLike):
            rows, recipe = self.read_features(features, path, scene), None
        elif scene.features is not None:
            rows, recipe = scene.features, None
        elif not isinstance(self.encoder, PixelEncoder):
            check_labels(scene)
            return EncodedImage(scene, picture, file=path)
        elif picture is None:
            raise InputError(f"the run's features are {self.features}, which need the picture")
        elif self._looks:
            view = self.encoder.view(picture)
            return self._among(EncodedImage(scene, picture, self._recipe, path, view), scene.boxes)
        else:
            rows, recipe = self.encoder(picture, scene.boxes), self._recipe
        check_features(scene, rows, self._size)
        return EncodedImage(dataclasses.replace(scene, features=rows), picture, recipe, path)

    def for_sentence(self, image: EncodedImage, text: str) -> EncodedImage:
        """The image with the sentence's own candidates, where the encoder proposes them."""
        boxes = image.view.candidates(noun_phrases(text)) if image.proposed else image.scene.boxes
        return image if np.array_equal(boxes, image.scene.boxes) else self._among(image, boxes)

    def check(self, encoded: EncodedImage) -> None:
        """Refuses an image that was encoded for a run on other features."""
        scene = encoded.scene
        if self.encoder.needs == "labels":
            check_labels(scene)
        elif scene.features is None or encoded.recipe not in (None, self._recipe):
            raise InputError(f"image {scene.id} was encoded for a run on other features")
        elif self._looks and encoded.view is None:
            raise InputError(f"image {scene.id} was encoded for another model")
        else:
            check_features(scene, scene.features, self._size)

    @functools.cached_property
    def _detector(self) -> Callable[[Image.Image], Detections]:
        return self.load_detector()

    def _proposed(self, name: str, picture: Image.Image) -> EncodedImage | None:
        if self._always_detects or not isinstance(self.encoder, PixelEncoder):
            return None
        view = self.encoder.view(picture)
        if (boxes := view.candidates()) is None:
            return None
        scene = Scene(name, *picture.size, boxes)
        image = EncodedImage(scene, picture, self._recipe, view=view, proposed=True)
        return self._among(image, boxes)

    def _among(self, image: EncodedImage, boxes: np.ndarray) -> EncodedImage:
        rows = image.view.features(boxes)
        scene = dataclasses.replace(image.scene, boxes=boxes, features=rows)
        check_features(scene, rows, self._size)
        return dataclasses.replace(image, scene=scene)

    def _detect(self, name: str, picture: Image.Image | None) -> Scene:
        if picture is None:
            raise InputError("without a picture nothing can be detected: give the boxes")
        found = self._detector(picture)
        scene = Scene(name, *picture.size, found.boxes, labels=tuple(zip(found.classes)))
        check_scene(scene)
        return scene
