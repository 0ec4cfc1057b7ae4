"""The pictures that paths on a command line stand for, and the names of their output files."""

import collections
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from refexp_core.errors import InputError, local_path

SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"}
SUFFIXES |= {".ppm", ".pgm", ".pbm", ".pnm", ".heic", ".heif", ".avif"}
SUFFIXES |= {".jxl", ".jp2"}  # unreadable, but must not go unreported
_FIGURE = re.compile(r"\.why-\d+\.png$")  # ours, which may lie among the pictures


def named_pictures(paths: Sequence[str]) -> dict[Path, Path]:
    """Each picture once, with a relative path that no other has."""
    if "" in paths:  # an unset shell variable, most likely, which would mean the working folder
        raise InputError("a picture's path is empty")
    found: dict[Path, tuple[Path, Path]] = {}  # by its absolute path
    for path in map(local_path, paths):
        folder = path if path.is_dir() else path.parent
        names = [each.relative_to(folder) for each in (_walk(path) if path.is_dir() else [path])]
        if not names:
            raise InputError(f"the folder {path} holds no pictures")
        absolute = Path(os.path.realpath(folder))
        for name in names:
            found.setdefault(absolute / name, (folder / name, name))
    pictures, short = zip(*found.values(), strict=True)
    if not any(map(os.path.lexists, pictures)):
        hint = "; put the sentence in quotes" if len(paths) > 1 else ""
        raise InputError(f"{pictures[0]} does not exist{hint}")
    return dict(zip(pictures, _distinct(short, list(found)), strict=True))


def _walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """`rglob` would pass over linked and unreadable folders without a word."""
    if (real := folder.resolve()) in above:
        return
    try:
        entries = sorted(folder.iterdir())
    except OSError:
        yield folder  # to be reported like an unreadable picture
        return
    for path in entries:
        if path.name.startswith("."):
            continue
        if os.path.isdir(path):  # noqa: PTH112 (Path's own raises where access is denied)
            yield from _walk(path, above | {real})
        elif path.suffix.lower() in SUFFIXES and not _FIGURE.search(path.name):
            yield path


def _distinct(names: Sequence[Path], absolute: Sequence[Path]) -> list[Path]:
    """Names that clash get more of their own path. A number could be another picture's name."""
    if len(set(map(_folded_stem, names))) < len(names):
        common = os.path.commonpath([path.parent for path in absolute])
        names = [path.relative_to(common) for path in absolute]
    uses = collections.Counter([*map(_folded_stem, names), *(str(n).casefold() for n in names)])
    return [name if uses[_folded_stem(name)] > 1 else name.parent / name.stem for name in names]


def _folded_stem(name: Path) -> str:
    return str(name.parent / name.stem).casefold()  # some file systems ignore letter case
