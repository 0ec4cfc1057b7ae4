"""RefCOCO, RefCOCO+ and RefCOCOg as one dataset, from a folder that holds all three."""

import dataclasses
import functools
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from data_pipelines.boxes import stack_boxes
from data_pipelines.readers.base import Reader
from data_pipelines.readers.refcoco import RefCocoReader
from data_pipelines.readers.refcoco_layouts import FAMILY, refcoco_reader
from data_pipelines.readers.refcoco_mdetr import MdetrReader
from refexp_core.errors import InputError
from refexp_core.scene import Scene

_LEAKING = "training images that one of the sets evaluates on, left out"


class RefCocoAllReader(Reader):
    """An expression's category is its set. `dev` is a tenth of `train`, and `fit` is the rest."""

    @classmethod
    def defaults(cls, small: bool) -> dict[str, Any]:
        return RefCocoReader.defaults(small)

    def splits(self) -> list[str]:
        names = {name for reader in self._readers.values() for name in reader.splits()}
        return sorted(names | ({"fit", "dev"} if "train" in names else set()))

    def files(self, split: str) -> list[Path]:
        return [path for reader in self._readers.values() for path in reader.files(split)]

    def scenes(self, split: str) -> Iterator[Scene]:
        if split not in ("train", "fit", "dev"):
            yield from self._joined(split).values()
            return
        others = set(self.splits()) - {"train", "fit", "dev"}
        evaluated = {image for name in others for image in self._joined(name)}
        for image, scene in self._joined("train").items():
            if image in evaluated:
                self.notes[_LEAKING] += 1
            elif split in ("train", "fit" if zlib.crc32(image.encode()) % 10 else "dev"):
                yield scene

    def require_split(self, name: str) -> None:
        # Or a set's own reason for lacking it would be lost, and the set left out unnoticed.
        for reader in self._readers.values():
            if f"{name}_mixed" in reader.splits():
                reader.require_split(name)
        super().require_split(name)

    def has_candidates(self) -> bool:
        return all(reader.has_candidates() for reader in self._readers.values())

    def usual_image_folder(self) -> Path:
        return self._readers["refcoco"].usual_image_folder()

    def category_names(self) -> Mapping[str, str]:
        return self._readers["refcoco"].category_names()

    def _joined(self, split: str) -> dict[str, Scene]:
        joined: dict[str, Scene] = {}
        for name, reader in self._readers.items():
            for scene in reader.scenes(split):
                first = joined.get(scene.id) or dataclasses.replace(scene, expressions=())
                if not self.has_candidates():  # each set then has its own targets alone
                    boxes = list(dict.fromkeys(map(tuple, [*first.boxes, *scene.boxes])))
                    first = dataclasses.replace(first, boxes=stack_boxes(boxes), labels=())
                # Each set has its own file of COCO's boxes, which need not be in one order.
                same = np.abs(scene.boxes[:, None] - first.boxes).sum(-1).argmin(1).tolist()
                added = tuple(
                    dataclasses.replace(
                        e, id=f"{name}/{e.id}", referents=(same[e.referents[0]],), category=name
                    )
                    for e in scene.expressions
                )
                joined[scene.id] = dataclasses.replace(first, expressions=first.expressions + added)
        return joined

    @functools.cached_property
    def _readers(self) -> dict[str, RefCocoReader]:
        readers = {}
        for name in FAMILY:
            settings = self.settings.copy_and_resolve_references()
            settings.dataset = name
            readers[name] = reader = refcoco_reader(settings)
            # Only MDETR's files say which set they hold.
            if reader.folder == self.source and not isinstance(reader, MdetrReader):
                raise InputError(
                    f"{self.source} has no folder {name}, which refcoco_all needs; "
                    "one set alone is the dataset refcoco, refcoco+ or refcocog"
                )
            readers[name].notes = self.notes
        return readers
