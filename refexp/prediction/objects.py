"""An image's candidate objects, from a run's encoder, a detector or a dataset's features."""

from pathlib import Path

import numpy as np

from data_pipelines import detector as detection
from refexp.prediction.feature_files import read_features
from refexp.run import Run
from refexp_core.prediction.objects import BaseObjectEncoder
from refexp_core.scene import Scene


class ObjectEncoder(BaseObjectEncoder):
    """`detector` is a DETR's name or folder."""

    def __init__(self, run: Run, detector: str = "") -> None:
        super().__init__(run.encoder, run.preprocessor, always_detects=bool(detector))
        self._data, self._detector_name = run.config.data, detector

    def load_detector(self) -> detection.Detector:
        return detection.Detector(self._detector_name or detection.DEFAULT_DETECTOR)

    def read_features(self, name: str | Path, picture: Path | None, scene: Scene) -> np.ndarray:
        return read_features(name, picture, scene, self._data)
