"""A split of a dataset, prepared in the cache: its records, their index, and its features."""

import collections
import dataclasses
import functools
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from data_pipelines import cache
from data_pipelines.columns import COLUMNS, IMAGE_COLUMNS, from_columns
from data_pipelines.detections import with_detections
from data_pipelines.features.extractor import PixelFeatures
from data_pipelines.features.store import stored_features
from data_pipelines.files import plainly_named
from data_pipelines.readers import open_reader
from data_pipelines.readers.base import Reader
from data_pipelines.settings import cache_folder
from refexp_core.errors import InputError, local_path
from refexp_core.pixel_boxes import check_boxes
from refexp_core.scene import Scene, check_scene, with_rows

logger = logging.getLogger(__name__)

MISMATCHED = "images left out because their size is not the annotated one"
_DETECTIONS_VERSION = 2  # as `Reader.version`


def load_split(settings: ConfigDict, split: str) -> list[Scene]:
    """Every scene of a split with all its expressions, prepared first if the cache lacks it.

    `Scene.features` is a read-only view of a memory-mapped file, or None for `labels`.
    """
    return Split(open_reader(settings), split).scenes()


class Split:
    """Making one prepares the records. The rest is read, or prepared, when it is asked for.

    Attributes:
        records: The folder of the TFDS records.
        source: Where the features come from; None for labels.
        notes: Counts of whatever was left out or could not be matched, by description.
        skipped: The ids of the images that `data.skip_mismatched_images` leaves out.
    """

    def __init__(self, reader: Reader, name: str) -> None:
        self.reader, self.name, self._settings = reader, name, reader.settings
        self._where = f"{self._settings.dataset} {name}"
        self.cache = cache_folder(self._settings.dataset, self._settings.cache_dir)
        reader.require_split(name)
        if not (reader.has_candidates() or self._settings.detections) and (
            self._settings.boxes == "given"
        ):
            raise InputError(
                f"{self._settings.source} has the targets' boxes alone, which are no test: put "
                "COCO's instances_train2014.json there, or get candidates from data.detections or "
                "data.boxes=proposed (in eval, --detections or --boxes)"
            )
        self.source = reader.feature_source(name)  # first, so that a mistake costs no preparation
        self.records = self._prepare_records()
        self.notes: dict[str, int] = self._columns(["notes"])["notes"]
        self.skipped: list[str] = []
        if self._settings.skip_mismatched_images and isinstance(self.source, PixelFeatures):
            images = self.images()
            self.skipped = list(self.source.mismatched(images))
            if len(self.skipped) == len(images):
                raise InputError(f"no image of {self._where} has its annotated size")
            self.notes |= {MISMATCHED: len(self.skipped)} if self.skipped else {}
        for note, count in self.notes.items():
            logger.warning("%s: %s: %d", self._where, note, count)

    def images(self) -> list[Scene]:
        """The scenes with their boxes alone, which load at once."""
        return self._read(IMAGE_COLUMNS)

    def annotations(self) -> list[Scene]:
        """The scenes, with their objects' rows in `features` but without the features."""
        scenes = self._read()
        for scene in scenes if self.source is None else ():
            if len(scene.boxes) and not (scene.labels and all(scene.labels)):
                raise InputError(
                    f"data.features is labels, but {self._settings.detections or self._where} does "
                    f"not label every box of image {scene.id}; choose other features"
                )
        return with_rows(scenes)

    def scenes(self) -> list[Scene]:
        scenes, features = self.annotations(), self.features
        if features is None:
            return scenes
        starts = np.cumsum([0, *(len(scene.boxes) for scene in scenes)]).tolist()
        return [
            dataclasses.replace(scene, features=features[start : start + len(scene.boxes)])
            for scene, start in zip(scenes, starts, strict=False)
        ]

    @functools.cached_property
    def features(self) -> np.ndarray | None:
        """`[objects, size]`, memory-mapped; None for labels."""
        if self.source is None:
            return None
        images = self.images()
        return stored_features(images, self.source, self.cache / "features", self.name)

    def counts(self) -> dict[str, Any]:
        scenes = self.scenes()
        expressions = [expression for scene in scenes for expression in scene.expressions]
        referents = [expression.size for expression in expressions]
        return {
            "images": len(scenes),
            "objects": sum(len(scene.boxes) for scene in scenes),
            "expressions": len(expressions),
            "with_one_referent": referents.count(1),
            "with_no_referent": referents.count(0),
            "referents": sum(referents),
            "missed_referents": sum(expression.missed for expression in expressions),
            "notes": self.notes,
        }

    def _read(self, columns: Iterable[str] | None = None) -> list[Scene]:
        skipped = set(self.skipped)
        scenes = [s for s in from_columns(self._columns(columns)) if s.id not in skipped]
        if not any(len(scene.boxes) for scene in scenes):
            raise InputError(f"no image of {self._where} has any box")
        if paths := self.reader.image_paths(scene.image for scene in scenes):
            return [dataclasses.replace(s, image=paths.get(s.image, s.image)) for s in scenes]
        return scenes

    def _columns(self, names: Iterable[str] | None) -> dict[str, Any]:
        """TFDS reads the records once, into an index from which any column loads at once."""

        def read_records() -> dict[str, Any]:
            from data_pipelines.records import read_columns  # imports TensorFlow

            with plainly_named(self.records) as path:
                return read_columns(path)

        return cache.cached_arrays(self.cache / "index" / self.records.name, read_records, names)

    def _prepare_records(self) -> Path:
        reader, settings = self.reader, self._settings
        detections = [local_path(settings.detections)] if settings.detections else []
        hashes = [cache.content_hash(path) for path in detections + reader.files(self.name)]
        ingredients = [list(COLUMNS), reader.version, reader.identity(self.name), hashes]
        ingredients += [_DETECTIONS_VERSION] if detections else []
        ingredients += cache.user_source_hash(reader)
        folder = self.cache / "records" / cache.entry_name(self.name, ingredients)

        def build(unfinished: Path) -> None:
            logger.info("preparing %s in %s", self._where, folder)
            from data_pipelines.records import write_records  # imports TensorFlow

            reader.notes.clear()
            scenes = checked(reader.scenes(self.name), self._where)
            if not reader.checks_boxes:
                scenes = _on_scale(scenes, self._where, reader.notes)
            for path in detections:
                scenes = with_detections(scenes, path, reader.category_names(), reader.notes)
                scenes = checked(scenes, str(path))
            with plainly_named(unfinished) as path:
                write_records(path, settings.dataset, self.name, scenes, reader.notes)

        cache.build_once(folder, build)
        return folder


def checked(scenes: Iterable[Scene], where: str) -> Iterator[Scene]:
    """Refuses a malformed scene, a repeated id, and a split without expressions."""
    scene_ids: set[str] = set()
    expression_ids: set[str] = set()
    for scene in scenes:
        try:
            check_scene(scene)
        except InputError as error:
            raise InputError(f"{where}: {error}") from error
        if scene.id in scene_ids:
            raise InputError(f"{where} has two images with the id {scene.id}")
        scene_ids.add(scene.id)
        for expression in scene.expressions:
            if expression.id in expression_ids:
                raise InputError(f"{where} has two expressions with the id {expression.id}")
            expression_ids.add(expression.id)
        yield scene
    if not expression_ids:
        raise InputError(f"{where} has no expressions")


def _on_scale(
    scenes: Iterable[Scene], where: str, notes: collections.Counter[str]
) -> Iterator[Scene]:
    boxes, sizes = [], []
    for scene in scenes:
        boxes.append(scene.boxes)
        sizes.append((scene.width, scene.height))
        yield scene
    counts = [len(each) for each in boxes]
    image_sizes = np.repeat(sizes, counts, axis=0)
    notes.update(check_boxes(np.concatenate(boxes), image_sizes, where, released=True))
