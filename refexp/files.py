"""Reading and writing the small files of a run, and the outputs that a user names."""

import contextlib
import json
import mmap
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from refexp_core.errors import InputError, local_path

FIGURE_SUFFIXES = (".png", ".pdf", ".svg")
CREATOR = "drawn by refexp"  # in the metadata, by which a figure is known again


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        raise InputError(f"{path} is missing") from None
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from None


def read_lines(path: Path) -> list[str]:
    """The lines of a user's text file."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            return [line.removesuffix("\n") for line in file]
    except FileNotFoundError:
        raise InputError(f"{path} does not exist") from None
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: {error}") from None


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a file to fill, which takes the old one's place if no error is raised."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1) + "\n")


def output_file(name: str | Path, signature: bytes, inputs: Iterable[str | Path] = ()) -> Path:
    """A path to write to, with its links followed, checked before the work that fills it.

    No list could name every run's and dataset's files, so only an earlier output may be replaced:
    a file that matches the regular expression `signature` and is not among the `inputs`.
    """
    path = Path(os.path.realpath(local_path(name)))
    if path.exists():
        if not path.is_file():
            raise InputError(f"{name} is a folder or a device; name a file")
        for source in map(local_path, inputs):
            if source.exists() and source.samefile(path):
                raise InputError(f"{name} would overwrite the input {source}")
        if not _is_replaceable(path, signature):
            raise InputError(
                f"{name} exists and is not an earlier output of this kind, so it is not "
                "overwritten; choose another name, or delete it"
            )
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _is_replaceable(path: Path, signature: bytes) -> bool:
    if not path.stat().st_size:  # as `mktemp` leaves it; but runs and exports have empty files too
        marks = (folder / name for folder in path.parents for name in ("run.json", "export.json"))
        return not any(mark.exists() for mark in marks)
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return bool(re.match(signature, content))


@contextlib.contextmanager
def new_folder(name: str | Path) -> Iterator[Path]:
    """Yields a folder to fill, which gets its name if no error is raised."""
    path = local_path(name).resolve()
    if path.exists() and (not path.is_dir() or any(path.iterdir()) or path == Path.cwd()):
        raise InputError(f"{path} exists already; name a new folder")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".partial", f".{path.name}.", path.parent) as hidden:
        unfinished = Path(hidden, path.name)
        unfinished.mkdir()  # the temporary folder itself is for its owner alone
        yield unfinished
        unfinished.rename(path)  # fails if anything has been put there meanwhile


def figure_file(name: str | Path, image: str | Path = "") -> Path:
    """A path to write a figure to, checked before the work that fills it."""
    if Path(name).suffix.lower() not in FIGURE_SUFFIXES:
        raise InputError(
            f"the figure's name {name} must end in one of {', '.join(FIGURE_SUFFIXES)}"
        )
    return output_file(name, b"(?s).*?" + CREATOR.encode(), [image])
