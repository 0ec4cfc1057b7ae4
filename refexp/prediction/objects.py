"""An image's candidate objects, with the features that a run was trained on."""

import dataclasses
import functools
import os
from pathlib import Path
from typing import Any

from PIL import Image

from data_pipelines.features import Extractor, is_feature_file, load_extractor
from data_pipelines.readers.mganet_release import RELEASE_RESNET
from data_pipelines.settings import DataSettings
from refexp.prediction import inputs
from refexp_core.errors import InputError, local_path
from refexp_core.scene import Scene, check_features, check_labels, check_scene, make_scene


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
        path = local_path(image) if isinstance(image, str | os.PathLike) else None
        name = path.stem if path else "in memory"
        if features is not None and boxes is None:
            raise InputError("features need the boxes that they describe")
        if features is not None and self.features == "labels":
            raise InputError("the run's features are labels: give each box its labels, no features")
        extractor = self._extractor if features is None else None  # it may refuse, so it is first

        in_file = isinstance(features, str | os.PathLike)
        if boxes is None:
            scene = self._detect(name, picture)
        else:
            scene = make_scene(name, size, *inputs.as_boxes(boxes), None if in_file else features)
        if isinstance(features, str | os.PathLike):
            rows, recipe = inputs.read_features(features, path, scene, self._data), None
        elif scene.features is not None:
            rows, recipe = scene.features, None
        elif extractor is None:
            check_labels(scene)
            return EncodedImage(scene, picture)
        elif picture is None:
            raise InputError(f"the run's features are {self.features}, which need the picture")
        else:
            rows, recipe = extractor(picture, scene.boxes), self._recipe
        check_features(scene, rows, self._size)
        return EncodedImage(dataclasses.replace(scene, features=rows), picture, recipe)

    def check(self, encoded: EncodedImage) -> None:
        """Refuses an image that was encoded for a run on other features."""
        scene = encoded.scene
        if self.features == "labels":
            check_labels(scene)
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

    def _detect(self, name: str, picture: Image.Image | None) -> Scene:
        if picture is None:
            raise InputError("without a picture nothing can be detected: give the boxes")
        found = self._detector(picture)
        scene = Scene(name, *picture.size, found.boxes, labels=tuple(zip(found.classes)))
        check_scene(scene)
        return scene


def _computable(data: DataSettings) -> DataSettings:
    """Of all ready features, only those of MGA-Net's release have a known recipe."""
    if (data.dataset, data.features) == ("clevr_ref", "release"):
        return dataclasses.replace(data, features=RELEASE_RESNET)
    return data
