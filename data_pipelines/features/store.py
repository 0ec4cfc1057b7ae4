"""A split's features on disk: one float32 matrix with a row for each object, read at random."""

import contextlib
import dataclasses
import hashlib
import json
import logging
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

from data_pipelines import cache
from data_pipelines.features.encoder import FeatureSource
from data_pipelines.files import progress_bar
from refexp_core.scene import Scene, check_features

logger = logging.getLogger(__name__)

_VERSION = 1
_FLOAT = np.dtype("<f4")
_VALUES, _PROGRESS = "values.f32", "progress.json"
_SECONDS_BETWEEN_SAVES = 5


@dataclasses.dataclass
class _Progress:
    """How much of the matrix is safely on disk."""

    scenes: int = 0
    rows: int = 0
    size: int = 0

    @property
    def bytes(self) -> int:
        return self.rows * self.size * _FLOAT.itemsize


def stored_features(
    scenes: Sequence[Scene], source: FeatureSource, stores: Path, split: str
) -> np.ndarray:
    """The read-only matrix of the scenes' features, which are first stored if need be.

    Args:
        scenes: A whole split, with at least one object in all.
        source: Asked only for what the store lacks.
        stores: The folder that holds a dataset's stores.
        split: For the store's name and the progress bar.
    """
    occupied = [scene for scene in scenes if len(scene.boxes)]
    ingredients = [_VERSION, _boxes_hash(occupied), source.identity(occupied)]
    folder = stores / cache.entry_name(split, ingredients)
    progress = _read_progress(folder)
    if progress.scenes < len(occupied):
        with cache.writing(folder):
            progress = _fill(folder, occupied, source, split)

    mapped = np.memmap(folder / _VALUES, _FLOAT, "r", shape=(progress.rows, progress.size))
    return np.asarray(mapped)  # slices of a plain array are several times cheaper to make


def _boxes_hash(scenes: Sequence[Scene]) -> str:
    digest = hashlib.sha256()
    for scene in scenes:
        digest.update(repr((scene.id, scene.width, scene.height, len(scene.boxes))).encode())
        digest.update(scene.boxes.tobytes())
    return digest.hexdigest()


def _read_progress(folder: Path) -> _Progress:
    """No progress where the store is missing, damaged or shorter than it claims."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        progress = _Progress(**json.loads((folder / _PROGRESS).read_bytes()))
        if (folder / _VALUES).stat().st_size >= progress.bytes:
            return progress
    return _Progress()


def _save_progress(folder: Path, values: BinaryIO, progress: _Progress) -> None:
    values.flush()
    os.fsync(values.fileno())  # the rows must be on disk before the file that vouches for them
    unfinished = folder / f"{_PROGRESS}.unfinished"
    unfinished.write_text(json.dumps(dataclasses.asdict(progress)))
    unfinished.replace(folder / _PROGRESS)


def _fill(folder: Path, scenes: Sequence[Scene], source: FeatureSource, split: str) -> _Progress:
    progress = _read_progress(folder)
    remaining = scenes[progress.scenes :]
    if not remaining:  # another process finished while this one waited
        return progress
    logger.info(
        "storing features for %d of the %d images of %s", len(remaining), len(scenes), split
    )
    folder.mkdir(exist_ok=True)
    with (
        (folder / _VALUES).open("ab") as values,
        contextlib.closing(source.rows(remaining)) as all_rows,
        progress_bar(f"features of {split}", len(scenes), "image", initial=progress.scenes) as bar,
    ):
        values.truncate(progress.bytes)
        saved_at = -float("inf")
        try:
            for scene, rows in zip(remaining, all_rows, strict=True):
                with np.errstate(over="ignore"):  # too large for float32 is reported as infinite
                    rows = np.asarray(rows, _FLOAT)
                size = progress.size or rows.shape[-1]
                check_features(scene, rows, size)
                values.write(rows.tobytes())
                progress = _Progress(progress.scenes + 1, progress.rows + len(rows), size)
                bar.update()
                if time.monotonic() - saved_at > _SECONDS_BETWEEN_SAVES:
                    _save_progress(folder, values, progress)
                    saved_at = time.monotonic()
        finally:
            _save_progress(folder, values, progress)
    return progress
