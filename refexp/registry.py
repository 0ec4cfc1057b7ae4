"""The models by name, and the way in for a user's own models, datasets and encoders."""

import dataclasses
import re
import sys
import traceback
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from ml_collections import ConfigDict

from data_pipelines.features import ENCODERS, Encoder
from data_pipelines.readers import READERS, Reader
from mganet_jax import MGANet
from refexp_core.errors import InputError, local_path
from refexp_core.model import Model
from sgmn_jax import CNN, CNNLSTM, SGMN, OpenLogic, SGMNLogic

MODELS: dict[str, type[Model]] = {
    "mganet": MGANet,
    "sgmn": SGMN,
    "logic": SGMNLogic,
    "open_logic": OpenLogic,
    "cnn": CNN,
    "cnn_lstm": CNNLSTM,
}

T = TypeVar("T", bound=type)
# For each config field that names a class: the base class, and those that there are.
_KINDS: dict[str, tuple[type, dict[str, Any]]] = {
    "model.name": (Model, MODELS),
    "data.dataset": (Reader, READERS),
    "data.features": (Encoder, ENCODERS),
}
_USERS_FILES: dict[tuple[str, str], str] = {}  # by field and name


def register(name: str) -> Callable[[T], T]:
    """A decorator that gives a `Model`, a `Reader` or an `Encoder` its name in configs."""

    def add(cls: T) -> T:
        for field, (base, known) in _KINDS.items():
            if issubclass(cls, base):
                if not name.isidentifier() or (name in known and (field, name) not in _USERS_FILES):
                    raise InputError(f"{name!r} is taken, or is not one word of letters and digits")
                file = getattr(sys.modules.get(cls.__module__), "__file__", None)
                known[name], _USERS_FILES[field, name] = cls, Path(file or cls.__module__).name
                return cls
        raise InputError(f"{cls.__name__} is no subclass of Model, Reader or Encoder")

    return add


def users_code(config: ConfigDict) -> dict[str, str]:
    """The names of the user's files that the config depends on, by the field that needs each."""
    keys = ((field, config[field]) for field in _KINDS)
    return {
        field: _USERS_FILES[field, name] for field, name in keys if (field, name) in _USERS_FILES
    }


def require_code(field: str, name: str, files: dict[str, str], run: Path) -> None:
    """A run only names its user's code. Nothing is loaded unless the user supplies it again."""
    if field in files and name not in _KINDS[field][1]:
        raise InputError(
            f"{run} has {field}={name!r}, which is defined in {files[field]!r}. If you trust that "
            "file, give it with --code, or import it first in Python"
        )


def run_file(name: str | Path) -> types.ModuleType:
    """Runs a Python file that the user has named on purpose."""
    path = local_path(name)
    if not path.is_file():
        raise InputError(f"the file {path} does not exist")
    module = types.ModuleType(f"refexp_file_{path.stem}")
    module.__file__, sys.modules[module.__name__] = str(path), module
    with blaming(path):
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turns any error in a user's file into one line, which names the line of that file."""
    try:
        yield
    except Exception as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
        line = f", line {frames[-1].lineno} ({frames[-1].line})" if frames else ""
        raise InputError(f"{path}{line}: {_cause(error)}") from error


def model_fields(name: str) -> dict[str, Any]:
    """A config's `model` section, with the defaults of the model's class."""
    if name not in MODELS:
        raise InputError(
            f"unknown model {name!r}; the models are {', '.join(MODELS)}. "
            "One of your own needs --code"
        )
    not_settings = ("vocabulary_size", "parent", "name")
    fields = {f.name: f.default for f in dataclasses.fields(MODELS[name])}
    for field, default in fields.items():
        if field not in not_settings and type(default) not in (bool, int, float, str, tuple):
            raise InputError(f"model.{field} needs a number, a string or a tuple as its default")
    return {"name": name} | {key: value for key, value in fields.items() if key not in not_settings}


def make_model(section: ConfigDict, vocabulary_size: int = 0) -> Model:
    fields = section.to_dict()
    return MODELS[fields.pop("name")](vocabulary_size=vocabulary_size, **fields)


def _cause(error: BaseException) -> str:
    """ml_collections wraps one error in another, and prints the whole section in it."""
    if error.args and isinstance(error.args[0], KeyError):
        error = error.args[0]
    if isinstance(error, KeyError) and error.args:
        message = str(error.args[0])
        key = re.sub(r"^Key | does not exist.*|\n.*", "", message)
        return "; ".join([f"unknown field {key}", *re.findall("Did you mean.*", message)])
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
