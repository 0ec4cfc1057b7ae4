"""Cache entries: named by what went into them, and safe against kills and rival processes."""

import contextlib
import hashlib
import json
import logging
import os
import re
import shutil
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from data_pipelines.files import first_line, opening
from refexp_core.errors import InputError

logger = logging.getLogger(__name__)


def content_hash(path: Path) -> str:
    """Identifies a file wherever it lies."""
    with opening(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def source_hash(*places: str | Path) -> list[str]:
    """Identifies the code in these files and folders, so that a change retires what it made."""
    paths = (p for place in map(Path, places) for p in (place, *sorted(place.rglob("*"))))
    return [content_hash(path) for path in paths if path.suffix in (".py", ".toml")]


def user_source_hash(plugin: object) -> list[str]:
    """Identifies a user's own reader or encoder, which may be edited between two runs."""
    kind = type(plugin)
    if kind.__module__.startswith(f"{__package__}."):
        return []
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return [kind.__qualname__, *(source_hash(file) if file else ())]


def file_stamp(path: Path) -> tuple[str, int, int, int]:
    """Identifies a file without reading it. Its ctime moves even if a copy restores its mtime."""
    with opening(path):
        status = path.stat()
    return str(path.absolute()), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def entry_name(split: str, ingredients: Any) -> str:
    """A folder name that changes with `ingredients`, which are anything that JSON can hold."""
    digest = hashlib.sha256(json.dumps([split, ingredients], sort_keys=True).encode())
    readable = re.sub(r"\W", "_", split, flags=re.ASCII)[:40]
    return f"{readable}-{digest.hexdigest()[:20]}"


@contextlib.contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Holds the sole right to write `folder`. The system releases it if the process dies."""
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(f"{folder}.lock")
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            logger.info("waiting for another process that is writing %s", folder)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()
    except OSError as error:
        raise InputError(f"cannot write the cache {folder}: {first_line(error)}") from error


def build_once(folder: Path, build: Callable[[Path], None]) -> None:
    """Has `build` fill `folder` unless it exists. The folder appears whole or not at all."""
    if os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises where access is denied)
        return
    with writing(folder):
        if folder.is_dir():
            return
        unfinished = folder.with_name(f"{folder.name}.unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)  # left by a process that was killed
        unfinished.mkdir()
        try:
            build(unfinished)
            unfinished.rename(folder)
        finally:
            shutil.rmtree(unfinished, ignore_errors=True)


def cached_arrays(
    folder: Path, make: Callable[[], Mapping[str, Any]], names: Iterable[str] | None = None
) -> dict[str, Any]:
    """What `make` returned when it was first needed: arrays, and whatever JSON can hold.

    `names` chooses which of them are read.
    """

    def build(unfinished: Path) -> None:
        arrays: dict[str, Any] = {}
        for name, value in make().items():
            if not isinstance(value, np.ndarray):
                name, value = f"{name}.json", np.frombuffer(json.dumps(value).encode(), np.uint8)
            arrays[name] = value
        np.savez(unfinished / "arrays.npz", allow_pickle=False, **arrays)

    build_once(folder, build)
    return read_arrays(folder, names)


def read_arrays(folder: Path, names: Iterable[str] | None = None) -> dict[str, Any]:
    """What `cached_arrays` has stored in `folder`."""
    try:
        with np.load(folder / "arrays.npz") as file:
            return {
                name: file[name] if name in file else json.loads(file[f"{name}.json"].tobytes())
                for name in names or (key.removesuffix(".json") for key in file)
            }
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{folder} is damaged; delete that folder to prepare it again") from error
