"""What RefCOCO's repackaged copies share: each sentence comes with its target's box alone."""

import abc
import functools
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from ml_collections import ConfigDict

from data_pipelines.boxes import Box, stack_boxes
from data_pipelines.readers.coco import CocoFile, CocoImage
from data_pipelines.readers.refcoco import RefCocoReader, length_band
from refexp_core.errors import InputError
from refexp_core.scene import Expression, Scene

_COCO_FILES = (
    "instances.json",
    "instances_train2014.json",
    "annotations/instances_train2014.json",
    "../annotations/instances_train2014.json",
)
_ROUNDING = 1  # pixels by which a copy's box may differ from COCO's


class Target(NamedTuple):
    """An object, and the id and the text of each sentence about it. `image` has no boxes."""

    image: CocoImage
    annotation: str
    box: Box
    sentences: Iterable[tuple[str, str]]


class TargetsReader(RefCocoReader):
    """The other candidates come from COCO's annotations, if those lie with the copy."""

    @abc.abstractmethod
    def targets(self, split: str) -> Iterator[Target]: ...

    @abc.abstractmethod
    def target_files(self, split: str) -> list[Path]: ...

    def __init__(self, settings: ConfigDict) -> None:
        super().__init__(settings)
        self.split_schemes = ("umd",) if settings.dataset == "refcocog" else ("unc",)

    def files(self, split: str) -> list[Path]:
        return [*self.target_files(split), *self._coco_files[:1]]

    def has_candidates(self) -> bool:
        return bool(self._coco_files)

    def category_names(self) -> Mapping[str, str]:
        return self._instances.category_names if self.has_candidates() else {}

    def scenes(self, split: str) -> Iterator[Scene]:
        found: dict[str, tuple[CocoImage, list[Expression]]] = {}
        for target in self.targets(split):
            name = target.image.file_name
            if name not in found:
                found[name] = self._annotated(name) if self.has_candidates() else target.image, []
            image, expressions = found[name]
            referents = (self._place(target, image),)
            for sentence, text in target.sentences:
                if text:
                    expressions.append(Expression(sentence, text, referents, length_band(text)))
                else:
                    self.notes["empty sentences, left out"] += 1
        return (image.scene(expressions) for image, expressions in found.values())

    def _place(self, target: Target, image: CocoImage) -> int:
        """The target's row among the image's boxes, to which it is added if COCO's are not here."""
        gaps = np.abs(stack_boxes(image.boxes) - target.box).max(axis=1)
        row = image.rows.get(target.annotation)
        if row is not None and gaps[row] <= _ROUNDING:
            return row
        if not self.has_candidates():
            image.rows[target.annotation] = len(image.boxes)
            image.boxes.append(target.box)
            return len(image.boxes) - 1
        if gaps.min(initial=np.inf) > _ROUNDING:
            raise InputError(
                f"{self._coco_files[0]} has no box {list(target.box)} in {image.file_name}, "
                f"which {self.settings.dataset} has as a target"
            )
        return int(gaps.argmin())

    def _annotated(self, file_name: str) -> CocoImage:
        if file_name not in self._by_file_name:
            raise InputError(
                f"{self._coco_files[0]} lacks the image {file_name}; RefCOCO's are in train2014"
            )
        return self._by_file_name[file_name]

    @functools.cached_property
    def _by_file_name(self) -> dict[str, CocoImage]:
        return {image.file_name: image for image in self._instances.images.values()}

    @functools.cached_property
    def _instances(self) -> CocoFile:
        return CocoFile(self._coco_files[0])

    @functools.cached_property
    def _coco_files(self) -> list[Path]:
        paths = (folder / name for folder in (self.folder, self.source) for name in _COCO_FILES)
        return [path for path in paths if path.is_file()]
