"""An image's candidate objects, with the features that a run was trained on."""

import dataclasses
import functools
import os
from typing import Any

import numpy as np
from PIL import Image

from data_pipelines.features import Extractor
from refexp.prediction import inputs
from refexp.result import EncodedImage
from refexp.run import Run
from refexp_core.errors import InputError, local_path
from refexp_core.scene import Scene, check_features, check_labels, check_scene, make_scene
from refexp_core.text.phrasing import noun_phrases


class ObjectEncoder:
    """Finds and describes objects. The encoder and the detector are loaded when first needed."""

    def __init__(self, run: Run, detector: str = "") -> None:
        self._encoder, self._detector_name = run.encoder, detector
        self._data, self._size = run.config.data, run.preprocessor.feature_size
        self.features = self._encoder.data.features
        self._recipe, self._looks = self._encoder.settings, bool(run.preprocessor.phraser.visual)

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
        if features is not None and self._encoder.needs == "labels":
            raise InputError("the run's features are labels: give each box its labels, no features")
        if features is None and self._encoder.needs == "features":
            raise InputError(
                f"the run was trained on ready features ({self._encoder.name}), which cannot be "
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
            rows, recipe = inputs.read_features(features, path, scene, self._data), None
        elif scene.features is not None:
            rows, recipe = scene.features, None
        elif not isinstance(self._encoder, Extractor):
            check_labels(scene)
            return EncodedImage(scene, picture, file=path)
        elif picture is None:
            raise InputError(f"the run's features are {self.features}, which need the picture")
        elif self._looks:
            view = self._encoder.view(picture)
            return self._among(EncodedImage(scene, picture, self._recipe, path, view), scene.boxes)
        else:
            rows, recipe = self._encoder(picture, scene.boxes), self._recipe
        check_features(scene, rows, self._size)
        return EncodedImage(dataclasses.replace(scene, features=rows), picture, recipe, path)

    def for_sentence(self, image: EncodedImage, text: str) -> EncodedImage:
        """The image with the sentence's own candidates, where the encoder proposes them."""
        boxes = image.view.candidates(noun_phrases(text)) if image.proposed else image.scene.boxes
        return image if np.array_equal(boxes, image.scene.boxes) else self._among(image, boxes)

    def check(self, encoded: EncodedImage) -> None:
        """Refuses an image that was encoded for a run on other features."""
        scene = encoded.scene
        if self._encoder.needs == "labels":
            check_labels(scene)
        elif scene.features is None or encoded.recipe not in (None, self._recipe):
            raise InputError(f"image {scene.id} was encoded for a run on other features")
        elif self._looks and encoded.view is None:
            raise InputError(f"image {scene.id} was encoded for another model")
        else:
            check_features(scene, scene.features, self._size)

    @functools.cached_property
    def _detector(self) -> Any:
        from data_pipelines import detector

        return detector.Detector(self._detector_name or detector.DEFAULT_DETECTOR)

    def _proposed(self, name: str, picture: Image.Image) -> EncodedImage | None:
        if self._detector_name or not isinstance(self._encoder, Extractor):
            return None
        view = self._encoder.view(picture)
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
