"""From settings to scenes with features: reader, records and feature store in a row."""

import collections
import dataclasses
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from data_pipelines import cache
from data_pipelines.detections import with_detections
from data_pipelines.features import is_feature_file, load_extractor
from data_pipelines.features.pixels import PixelFeatures
from data_pipelines.features.ready import FeatureFile
from data_pipelines.features.source import FeatureSource
from data_pipelines.features.store import with_features
from data_pipelines.readers import open_reader
from data_pipelines.readers.base import Reader
from data_pipelines.records.columns import COLUMNS
from data_pipelines.settings import DataSettings
from refexp_core.errors import InputError, local_path
from refexp_core.pixel_boxes import check_boxes
from refexp_core.scene import Scene, check_scene

logger = logging.getLogger(__name__)

MISMATCHED = "images left out because their size is not the annotated one"
_DETECTIONS_VERSION = 2  # as `Reader.version`


def load_split(settings: DataSettings, split: str) -> list[Scene]:
    """Every scene of a split with all its expressions, prepared first if the cache lacks it.

    `Scene.features` is a read-only view of a memory-mapped file, or None for `labels`.
    """
    return _load(open_reader(settings), split)[0]


def prepare(settings: DataSettings) -> dict[str, dict[str, Any]]:
    """Prepares every split that the source has, and returns the counts of each."""
    reader = open_reader(settings)
    return {split: _counts(*_load(reader, split)) for split in reader.splits()}


def default_splits(settings: DataSettings) -> tuple[str, str]:
    """The names of the splits to train and to validate on."""
    return open_reader(settings).default_splits


def image_folder(settings: DataSettings) -> Path:
    """The folder that `Scene.image` is relative to."""
    return open_reader(settings).image_folder()


def has_detected_boxes(settings: DataSettings) -> bool:
    """Whether the candidates are a detector's, and not the annotated objects."""
    return bool(settings.detections) or open_reader(settings).has_detected_boxes()


def feature_description(settings: DataSettings) -> str:
    """`labels`, `patch`, `release`, the ResNet's name or the feature file's, for reports."""
    features = open_reader(settings).features()
    return Path(features).name if is_feature_file(features) else features


def _load(reader: Reader, split: str) -> tuple[list[Scene], dict[str, int]]:
    settings = reader.settings
    splits = reader.splits()
    if split not in splits:
        raise InputError(
            f"{settings.source or settings.dataset} has no split {split!r}; "
            f"it has {', '.join(splits)}"
        )
    source = _feature_source(reader, split)  # first, so that a mistake here costs no preparation
    folder = _prepare_records(reader, split)

    from data_pipelines.records.pipeline import read_records  # imports TensorFlow

    scenes, notes = read_records(folder)
    if paths := reader.image_paths(scene.image for scene in scenes):
        scenes = [dataclasses.replace(s, image=paths.get(s.image, s.image)) for s in scenes]
    if settings.skip_mismatched_images and isinstance(source, PixelFeatures):
        mismatched = source.mismatched(scenes)
        if len(mismatched) == len(scenes):
            raise InputError(f"no image of {settings.dataset} {split} has its annotated size")
        scenes = [scene for scene in scenes if scene.id not in mismatched]
        notes |= {MISMATCHED: len(mismatched)} if mismatched else {}
    for note, count in notes.items():
        logger.warning("%s %s: %s: %d", settings.dataset, split, note, count)
    if not any(len(scene.boxes) for scene in scenes):
        raise InputError(f"no image of {settings.dataset} {split} has any box")
    if source is None:
        _require_labels(scenes, settings)
        return scenes, notes
    return with_features(scenes, source, settings.cache_folder / "features", split), notes


def _feature_source(reader: Reader, split: str) -> FeatureSource | None:
    features = reader.features()
    if features == "labels":
        return None
    if features == "release":
        if reader.settings.detections:
            raise InputError(
                "the dataset's own features describe its own boxes, not those of data.detections"
            )
        return reader.ready_features(split)
    if is_feature_file(features):
        return FeatureFile(local_path(features))
    return PixelFeatures(load_extractor(reader.settings), reader.image_folder())


def _prepare_records(reader: Reader, split: str) -> Path:
    settings = reader.settings
    where = f"{settings.dataset} {split}"
    detections = [local_path(settings.detections)] if settings.detections else []
    hashes = [cache.content_hash(path) for path in detections + reader.files(split)]
    ingredients = [list(COLUMNS), reader.version, reader.identity(split), hashes]
    ingredients += [_DETECTIONS_VERSION] if detections else []
    folder = settings.cache_folder / "records" / cache.entry_name(split, ingredients)

    def build(unfinished: Path) -> None:
        logger.info("preparing %s in %s", where, folder)
        from data_pipelines.records.builder import write_records  # imports TensorFlow

        reader.notes.clear()
        scenes = _checked(reader.scenes(split), where)
        if not reader.checks_boxes:
            scenes = _on_scale(scenes, where, reader.notes)
        for path in detections:
            scenes = with_detections(scenes, path, reader.category_names(), reader.notes)
            scenes = _checked(scenes, str(path))
        write_records(unfinished, scenes, reader.notes)

    cache.build_once(folder, build)
    return folder


def _checked(scenes: Iterable[Scene], where: str) -> Iterator[Scene]:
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
    notes.update(check_boxes(np.concatenate(boxes), np.repeat(sizes, counts, axis=0), where))


def _require_labels(scenes: Iterable[Scene], settings: DataSettings) -> None:
    for scene in scenes:
        if len(scene.boxes) and not (scene.labels and all(scene.labels)):
            raise InputError(
                f"data.features is labels, but {settings.detections or settings.source} does not "
                f"label every box of image {scene.id}; choose other features"
            )


def _counts(scenes: list[Scene], notes: dict[str, int]) -> dict[str, Any]:
    expressions = [expression for scene in scenes for expression in scene.expressions]
    referents = [len(expression.referents) + expression.missed for expression in expressions]
    return {
        "images": len(scenes),
        "objects": sum(len(scene.boxes) for scene in scenes),
        "expressions": len(expressions),
        "with_one_referent": referents.count(1),
        "with_no_referent": referents.count(0),
        "referents": sum(referents),
        "missed_referents": sum(expression.missed for expression in expressions),
        "notes": notes,
    }
