"""Reading JSON and HDF5 with progress bars, so that a bad file ends in one line that names it."""

import contextlib
import json
import re
import sys
import tempfile
import types
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import h5py
import ijson
from tqdm import tqdm

from refexp_core.errors import InputError

# What labelling tools keep among an object's attributes for their own use.
_BOOKKEEPING = ("rotation", "angle", "theta", "track_id", "keyframe", "z_order", "score")
_YES, _NO = ("true", "yes"), ("false", "no", "__undefined__")


def first_line(error: BaseException) -> str:
    """What a library's error says, cut down to fit into ours."""
    message = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
    return message.splitlines()[0]


@contextlib.contextmanager
def opening(path: Path) -> Iterator[None]:
    """Blames `path` for a failure to read its bytes or to decode them."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is truncated or not valid JSON: {first_line(error)}") from error
    except (OSError, RuntimeError) as error:  # h5py raises either for a damaged file
        raise InputError(f"cannot read {path}: {first_line(error)}") from error


@contextlib.contextmanager
def parsing(where: str | Path) -> Iterator[None]:
    """Blames `where`, a file or an entry in one, for a missing key or a value of a wrong kind."""
    try:
        yield
    except KeyError as error:
        raise InputError(f"{where} lacks the key {error}") from error
    except (TypeError, ValueError, AttributeError, IndexError, OverflowError) as error:
        raise InputError(f"{where} is malformed: {first_line(error)}") from error


def as_text(value: Any) -> str:
    """`value` if it is a string that can be stored. For use under `parsing`."""
    if not isinstance(value, str):
        raise TypeError(f"{value!r:.60} is not text")
    value.encode()  # JSON can spell half of a surrogate pair, which UTF-8 cannot
    return value


def as_id(value: Any) -> str:
    """Ids are strings, since GQA has both `01827492` and `1827492`. For use under `parsing`."""
    if type(value) is int or (type(value) is float and value.is_integer()):
        return str(int(value))
    if not isinstance(value, str):
        raise TypeError(f"the id {value!r:.60} is neither text nor a whole number")
    return as_text(value)


def as_index(value: Any) -> int:
    """`value` if it is a whole number. For use under `parsing`."""
    if type(value) not in (int, float) or value != int(value):
        raise TypeError(f"{value!r:.60} is not a whole number")
    return int(value)


def as_label(value: Any) -> str:
    """A class or an attribute. For use under `parsing`."""
    return as_text(value).strip()


def as_labels(values: Any) -> tuple[str, ...]:
    """An object's class and attributes. For use under `parsing`."""
    if not isinstance(values, list):
        raise TypeError(f"the labels {values!r:.60} are not a list")
    return tuple(map(as_label, values))


def as_attributes(value: Any) -> tuple[str, ...]:
    """From a list, from `red, large`, or from a mapping such as CVAT's. For use under `parsing`."""
    if isinstance(value, str):
        return tuple(filter(None, as_labels(re.split(r"[,;|]", value))))
    if not isinstance(value, Mapping):
        return () if value is None else as_labels(value)
    words: list[str] = []
    for name, given in value.items():
        if name in _BOOKKEEPING or str(given).lower() in _NO:
            continue
        if str(given).lower() in _YES:
            words.append(as_label(name))
        elif type(given) in (int, float):
            words.append(f"{as_label(name)} {given:g}")
        else:
            words += as_attributes(given)
    return tuple(words)


def read_json(path: Path, object_hook: Callable[[dict], Any] | None = None) -> Any:
    """A whole JSON file."""
    with opening(path):
        return json.loads(path.read_bytes(), object_hook=object_hook)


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
