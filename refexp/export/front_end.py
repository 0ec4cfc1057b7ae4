"""What turns a picture into the model's inputs, as far as an export holds it, and its check."""

import dataclasses
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import refexp_core
from data_pipelines.detector import THRESHOLD, Detector
from data_pipelines.features.resnet import ResNetExtractor
from data_pipelines.features.resnet.network import BLOCKS_BY_DEPTH, channels
from data_pipelines.readers.mganet_release import RELEASE_RESNET
from refexp.config import without_paths
from refexp.run import Run
from refexp_core.errors import InputError
from refexp_core.exported import towers

STARTS = ("picture", "boxes", "features")
# An error's norm over the result's. Rounding to bfloat16 magnifies the least difference.
_TOLERANCE = {"float32": 1e-3, "bfloat16": 5e-2}
_SHARES = np.array([[0.1, 0.2, 0.5, 0.6], [0.55, 0, 0.45, 0.3], [0, 0, 1, 1]])
_PHRASES = ("the man in a red shirt", "größer 猫")


def encoder_kind(run: Run) -> str:
    """`given` where the run's features come from a file, from memory or from the user's code."""
    size = run.preprocessor.feature_size
    if "data.features" in run.code or run.encoder.needs == "features":
        return "given"
    encoder: Any = run.encoder
    if isinstance(encoder, ResNetExtractor):  # asking for its size would download it
        stages = encoder.data.resnet.stages
        sizes = [sum(channels(depth, stage) for stage in stages) for depth in BLOCKS_BY_DEPTH]
        return "resnet" if size in sizes else "given"
    return encoder.name if encoder.needs == "labels" or encoder.size == size else "given"


@dataclasses.dataclass
class FrontEnd:
    """The run's own encoder, unless `kind` is `given`, and a detector if that proposes nothing."""

    run: Run
    kind: str = "given"
    detector: Detector | None = None

    @classmethod
    def of(cls, run: Run, start: str) -> "FrontEnd":
        kind = encoder_kind(run)
        # MGA-Net's authors released their features, so such a run may never have had its ResNet.
        is_release = kind == "resnet" and run.config.data.resnet.jpeg_crops
        start = start or (
            "features" if is_release and run.encoder.name == RELEASE_RESNET else "picture"
        )
        front = cls(run, "given" if start == "features" and kind != "labels" else kind)
        try:
            if front.kind == "resnet":
                _ = front.encoder.weights
        except InputError as error:
            raise InputError(f"{error}. With --start=features, the export needs none") from error
        try:
            if start == "picture" and front.kind not in ("given", "siglip_owlvit"):
                front.detector = Detector(threshold=0)  # the check compares all its boxes
        except InputError as error:
            raise InputError(f"{error}. With --start=boxes, the export needs none") from error
        return front

    @property
    def encoder(self) -> Any:
        return self.run.encoder

    @property
    def start(self) -> str:
        """What the export's user must bring, as one of `STARTS`."""
        if self.detector or self.kind == "siglip_owlvit":
            return "picture"
        return "features" if self.kind == "given" else "boxes"

    @property
    def precision(self) -> str:
        return self.encoder.siglip.precision if self.kind == "siglip_owlvit" else "float32"

    def facts(self) -> dict[str, Any]:
        """For export.json."""
        encoder = {"kind": self.kind, "features": without_paths(self.run.config).data.features}
        if self.kind != "given":
            encoder = self.encoder.settings | encoder
        if self.kind == "resnet":
            encoder["normalization"] = self.encoder.normalization
        if self.kind == "siglip_owlvit":
            pair = (self.encoder.siglip, self.encoder.owlvit)
            encoder |= {"precision": self.precision, "towers": {x.name: x.revision for x in pair}}
        detector = self.detector and self.detector.settings | {"threshold": THRESHOLD}
        return {"encoder": encoder, "detector": detector}

    def write_text_files(self, export: Path) -> None:
        """What the towers need beside their networks."""
        if self.kind != "siglip_owlvit":
            return
        folder, owlvit = export / towers.FOLDER, self.encoder.owlvit
        folder.mkdir()
        shutil.copyfile(self.encoder.siglip.pieces_file(), folder / towers.PIECES)
        for name in owlvit.tokenizer_files:
            shutil.copyfile(owlvit.folder / name, folder / name)

    def check(self, export: Path) -> dict[str, float]:
        """How far each of the export's networks is from the run's, on made-up pictures."""
        exported, differences = refexp_core.load(export).objects, {}
        found, wanted = map(self._encoded, (exported.encoder, self.encoder))
        if self.detector:
            detector: Any = exported.load_detector()
            detector.threshold = self.detector.threshold
            found["detector"], wanted["detector"] = map(_detected, (detector, self.detector))
        limit = _TOLERANCE[self.precision]
        for name, arrays in wanted.items():
            differences[name] = float(np.max(list(map(_difference, found[name], arrays))))
            if not differences[name] <= limit:  # also where it is NaN
                raise InputError(
                    f"the exported {name} differs from the run's by {differences[name]:.2g} of "
                    f"its norm, and the limit is {limit:.2g}; nothing was written"
                )
        return differences

    def _encoded(self, encoder: Any) -> dict[str, Any]:
        if self.kind == "labels":
            return {}
        pictures = [made_up_picture(150, 110), made_up_picture(70, 130)]
        if self.kind != "siglip_owlvit":
            return {self.kind: [encoder(x, _SHARES * np.tile(x.size, 2)) for x in pictures]}
        siglip, owlvit = encoder.siglip, encoder.owlvit
        patches = siglip.patches([siglip.preprocess(pictures[0])])[0]
        return {
            "siglip_image": [patches],
            "siglip_regions": [siglip.neighbourhoods(patches)],
            "siglip_text": siglip.embed_phrases(_PHRASES),
            "owlvit_image": owlvit.detect([owlvit.preprocess(pictures[0])]),
            "owlvit_text": owlvit.embed_phrases(_PHRASES),
        }


def made_up_picture(width: int, height: int) -> Image.Image:
    """Blotches of colour."""
    coarse = np.random.default_rng(0).integers(0, 256, (5, 7, 3), np.uint8)
    return Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC)


def _detected(detector: Any) -> list[np.ndarray]:
    found = detector(made_up_picture(410, 70))
    return [found.scores, np.sort(found.boxes, 0)]  # near ties may come in either order


def _difference(found: np.ndarray, wanted: np.ndarray) -> float:
    if found.shape != wanted.shape:
        return np.inf
    return float(np.linalg.norm(found - wanted) / (np.linalg.norm(wanted) + 1e-30))
