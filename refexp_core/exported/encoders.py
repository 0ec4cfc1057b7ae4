"""What describes and finds the objects in an export, as its export.json says."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from PIL import Image

from ..pixel_boxes import clip_boxes
from ..vision import resnet
from ..vision.detections import Detections, check_aspect
from ..vision.encoder import Encoder, Labels, PixelEncoder
from ..vision.patches import FormAndColor, Patches
from .runtimes import Runtime


def open_encoder(folder: Path, facts: dict[str, Any], run: Runtime) -> Encoder:
    data = SimpleNamespace(**facts["encoder"])
    if data.kind == "resnet":
        return ResNet(data, run, facts["feature_size"])
    if data.kind == "siglip_owlvit":
        from .towers import ExportedTowers  # imports tokenizers

        return ExportedTowers(data, run, folder)
    plain = {"labels": Labels, "patch": Patches, "form_and_color": FormAndColor, "given": Given}
    return plain[data.kind](data)


class Given(Encoder):
    """The export holds no encoder, so its caller brings the features."""

    needs = "features"


class ResNet(PixelEncoder):
    def __init__(self, data: Any, run: Runtime, size: int) -> None:
        super().__init__(data)
        self._run, self._size, self._settings = run, size, SimpleNamespace(**data.resnet)

    @property
    def size(self) -> int:
        return self._size

    def preprocess(self, picture: Image.Image, boxes: np.ndarray) -> Any:
        return resnet.preprocess(picture, boxes, self._settings)

    def encode(self, preprocessed: Any) -> np.ndarray:
        if self._settings.pooling == "roi_align":
            pixels, corners = preprocessed
            maps = zip(self._run("resnet", pixels[None]), self._settings.stages, strict=True)
            pooled = [_roi_align(x[0], corners, resnet.stride(stage)) for x, stage in maps]
        else:
            rows = (
                [x.mean((1, 2)) for x in self._run("resnet", crop[None])] for crop in preprocessed
            )
            pooled = list(map(np.vstack, zip(*rows, strict=True)))
        if len(pooled) > 1:
            pooled = [x / np.sqrt(np.mean(x**2, 1, keepdims=True) + 1e-12) for x in pooled]
        return np.hstack(pooled)


def _roi_align(cells: np.ndarray, corners: np.ndarray, stride: int) -> np.ndarray:
    weights = zip(*resnet.cell_weights(corners, stride, cells.shape), strict=True)
    return np.stack([columns @ np.tensordot(rows, cells, 1) for rows, columns in weights])


class Detector:
    """DETR, with the resizing and the reading of its outputs that transformers' processor has."""

    def __init__(self, settings: dict[str, Any], run: Runtime) -> None:
        self._run, self._classes, self._edges = run, settings["classes"], settings["edges"]
        self.threshold = settings["threshold"]

    def __call__(self, picture: Image.Image) -> Detections:
        check_aspect(picture)
        resized = picture.resize(input_size(*picture.size, *self._edges), Image.Resampling.BILINEAR)
        [chances], [boxes] = self._run("detector", np.asarray(resized)[None])
        classes, scores = chances[:, :-1].argmax(1), chances[:, :-1].max(1)  # the last is no object
        kept = np.argsort(-scores, kind="stable")[: (scores > self.threshold).sum()]
        centres, sides = np.split(boxes[kept] * np.tile(picture.size, 2), 2, 1)
        return Detections(
            clip_boxes(np.hstack([centres - sides / 2, sides]), *picture.size),
            tuple(self._classes[i] for i in classes[kept]),
            scores[kept],
        )


def input_size(width: int, height: int, shortest: int, longest: int) -> tuple[int, int]:
    """The shorter side becomes `shortest`, unless the longer one would then pass `longest`."""
    short, long = sorted((width, height))
    side = longest * short / long if long / short * shortest > longest else shortest
    if round(side) != short:
        short, long = round(side), int(side * long / short)
    return (short, long) if width < height else (long, short)
