"""RefCOCO, RefCOCO+ and RefCOCOg as one dataset, from a folder that holds all three."""

import dataclasses
import functools
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from data_pipelines.readers.base import Reader
from data_pipelines.readers.refcoco import RefCocoGReader, RefCocoPlusReader, RefCocoReader
from refexp_core.errors import InputError
from refexp_core.scene import Scene

_SETS = {"refcoco": RefCocoReader, "refcoco+": RefCocoPlusReader, "refcocog": RefCocoGReader}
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

    def usual_image_folder(self) -> Path:
        return self._readers["refcoco"].usual_image_folder()

    def category_names(self) -> Mapping[str, str]:
        return self._readers["refcoco"].category_names()

    def _joined(self, split: str) -> dict[str, Scene]:
        joined: dict[str, Scene] = {}
        for name, reader in self._readers.items():
            for scene in reader.scenes(split):
                first = joined.get(scene.id) or dataclasses.replace(scene, expressions=())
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
        for name, reader in _SETS.items():
            if not (self.source / name).is_dir():
                raise InputError(f"{self.source} has no folder {name}, which refcoco_all needs")
            settings = self.settings.copy_and_resolve_references()
            settings.dataset = name
            readers[name] = reader(settings)
            readers[name].notes = self.notes
        return readers
