"""An image's candidate objects, with the features that a run was trained on."""

import dataclasses
import functools
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from data_pipelines.box_files import Labels
from data_pipelines.features import Extractor, is_feature_file, load_extractor
from data_pipelines.readers.mganet_release import RELEASE_RESNET
from data_pipelines.settings import DataSettings
from refexp.prediction import inputs
from refexp_core.errors import InputError
from refexp_core.scene import Scene, check_features, check_scene


@dataclasses.dataclass(frozen=True, eq=False)
class EncodedImage:
    """An image that is ready for any number of expressions.

    Attributes:
        scene: Its size, and its objects' boxes, labels and features.
        picture: For figures. None draws the boxes on a plain ground.
        recipe: How the features were computed; None if they were not computed here.
    """

    scene: Scene
    picture: Image.Image | None = None
    recipe: Any = None


class ObjectEncoder:
    """Finds and describes objects. The extractor and the detector are loaded when first needed."""

    def __init__(self, data: DataSettings, feature_size: int, detector: str = "") -> None:
        self._data, self._size, self._detector_name = _computable(data), feature_size, detector
        self.features = self._data.features
        self._recipe = (self.features, self._data.patch_size, self._data.resnet)

    def encode(
        self,
        image: inputs.ImageInput,
        boxes: inputs.BoxesInput | None,
        features: inputs.FeaturesInput | None,
    ) -> EncodedImage:
        picture, size = inputs.as_picture(image)
        name = Path(image).stem if isinstance(image, str | Path) else "in memory"
        if features is not None and boxes is None:
            raise InputError("features need the boxes that they describe")
        if features is not None and self.features == "labels":
            raise InputError("the run's features are labels: give each box its labels, no features")
        extractor = self._extractor if features is None else None  # it may refuse, so it is first

        found, labels = self._detect(picture) if boxes is None else inputs.as_boxes(boxes, *size)
        scene = Scene(name, *size, found, labels=labels)
        check_scene(scene)
        if features is not None:
            rows, recipe = inputs.as_features(features, name), None
        elif extractor is None:
            _require_labels(scene)
            return EncodedImage(scene, picture)
        elif picture is None:
            raise InputError(f"the run's features are {self.features}, which need the picture")
        else:
            rows, recipe = extractor(picture, found), self._recipe
        check_features(scene, rows, self._size)
        return EncodedImage(dataclasses.replace(scene, features=rows), picture, recipe)

    def check(self, encoded: EncodedImage) -> None:
        """Refuses an image that was encoded for a run on other features."""
        scene = encoded.scene
        if self.features == "labels":
            _require_labels(scene)
        elif scene.features is None or encoded.recipe not in (None, self._recipe):
            raise InputError(f"image {scene.id} was encoded for a run on other features")
        else:
            check_features(scene, scene.features, self._size)

    @functools.cached_property
    def _extractor(self) -> Extractor | None:
        if self.features == "labels":
            return None
        if self.features == "release" or is_feature_file(self.features):
            raise InputError(
                f"the run was trained on ready features ({Path(self.features).name}), which cannot "
                f"be computed from a picture: give the boxes and their features, {self._size} a box"
            )
        return load_extractor(self._data)

    @functools.cached_property
    def _detector(self) -> Any:
        from data_pipelines import detector

        return detector.Detector(self._detector_name or detector.DEFAULT_DETECTOR)

    def _detect(self, picture: Image.Image | None) -> tuple[np.ndarray, tuple[Labels, ...]]:
        if picture is None:
            raise InputError("without a picture nothing can be detected: give the boxes")
        found = self._detector(picture)
        return found.boxes, tuple((name,) for name in found.classes)


def _computable(data: DataSettings) -> DataSettings:
    """Of all ready features, only those of MGA-Net's release have a known recipe."""
    if (data.dataset, data.features) == ("clevr_ref", "release"):
        return dataclasses.replace(data, features=RELEASE_RESNET)
    return data


def _require_labels(scene: Scene) -> None:
    for index in range(len(scene.boxes)):
        if not (scene.labels and scene.labels[index]):
            raise InputError(
                f"the run's features are labels, but box {index} has none: give each box as "
                '{"bbox": [x, y, w, h], "labels": [CLASS, ATTRIBUTE, ...]}'
            )
