"""Reading a user's files and values, so that a bad one ends in one line that names it."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from .errors import InputError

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


@contextlib.contextmanager
def loading(name: str | Path) -> Iterator[None]:
    """Blames a network's file or name. Each framework has many errors of its own for a bad one."""
    try:
        yield
    except Exception as error:
        raise InputError(f"cannot load {name}: {first_line(error)}") from error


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
