"""Cache entries: named by what went into them, and safe against kills and rival processes."""

import contextlib
import hashlib
import json
import logging
import os
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import filelock

from data_pipelines.files import first_line, opening
from refexp_core.errors import InputError

logger = logging.getLogger(__name__)


def content_hash(path: Path) -> str:
    """Identifies a file wherever it lies."""
    with opening(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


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
