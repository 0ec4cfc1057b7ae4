"""Reading JSON and HDF5 with progress bars, so that a bad file ends in one line that names it."""

import contextlib
import re
import sys
import tempfile
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import h5py
import ijson
from tqdm import tqdm

from refexp_core.errors import InputError
from refexp_core.values import as_attributes as as_attributes
from refexp_core.values import as_id as as_id
from refexp_core.values import as_index as as_index
from refexp_core.values import as_label as as_label
from refexp_core.values import as_labels as as_labels
from refexp_core.values import as_text as as_text
from refexp_core.values import first_line as first_line
from refexp_core.values import opening as opening
from refexp_core.values import parsing as parsing
from refexp_core.values import read_json as read_json


def stream_list(path: Path, key: str = "") -> Iterator[Any]:
    """The items of the list under `key`, or of the top one, without holding the file in memory."""
    prefix, expected = (f"{key}.item", f"list of {key!r}") if key else ("item", "list")
    return _stream(path, lambda file: ijson.items(file, prefix, use_float=True), expected)


def stream_mapping(path: Path) -> Iterator[tuple[str, Any]]:
    """The keys and values of the top object, without holding the file in memory."""
    return _stream(path, lambda file: ijson.kvitems(file, "", use_float=True), "object")


def _stream(path: Path, parse: Callable[[Any], Iterator[Any]], expected: str) -> Iterator[Any]:
    count = 0
    with (
        opening(path),
        path.open(encoding="utf-8-sig", newline="") as file,
        progress_bar(f"reading {path.name}", path.stat().st_size, "B", unit_scale=True) as bar,
    ):

        def read(size: int) -> bytes:
            chunk = file.read(size).encode()
            bar.update(len(chunk))
            return chunk

        try:
            for item in parse(types.SimpleNamespace(read=read)):
                count += 1
                yield item
        except ijson.JSONError as error:
            raise InputError(
                f"{path} is truncated or not valid JSON after {count} entries: {first_line(error)}"
            ) from error
    if not count:
        raise InputError(f"{path} holds no JSON {expected}, or an empty one")


def open_hdf5(path: Path) -> h5py.File:
    """An HDF5 file, for reading."""
    with opening(path):
        return h5py.File(path, "r")


def hdf5_array(file: h5py.File, name: str) -> h5py.Dataset:
    """The array of numbers called `name`, not yet read."""
    array = file.get(name)
    if not isinstance(array, h5py.Dataset) or array.dtype.kind not in "fiub":
        raise InputError(f"{file.filename} has no array of numbers named {name!r}")
    return array


class _Bar(tqdm):
    def display(self, *args: Any, **options: Any) -> Any:
        self.delay = 0  # a message draws a bar before its time, and tqdm would then not erase it
        return super().display(*args, **options)


def progress_bar(description: str, total: int, unit: str, **options: Any) -> tqdm:
    """A bar on stderr that quick jobs never show, and that a log file gets only now and then."""
    interval = 0.2 if sys.stderr.isatty() else 10
    return _Bar(
        desc=description,
        total=total,
        unit=unit,
        delay=max(interval, 1),
        mininterval=interval,
        leave=False,
        **options,
    )


@contextlib.contextmanager
def plainly_named(folder: Path) -> Iterator[Path]:
    """A link, where Orbax or TensorFlow would take the path for a pattern, or refuse it."""
    if not re.search(r"[][*?\\\ud800-\udfff]|\.__lock", folder.as_posix()):
        yield folder
        return
    with tempfile.TemporaryDirectory() as scratch:
        link = Path(scratch, "folder")
        link.symlink_to(folder.absolute(), target_is_directory=True)
        yield link
