"""From `--config` and its `--config.FIELD=VALUE` overrides to a config."""

import ast
import re
import runpy
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from refexp.configs import get_config
from refexp.settings import Settings, unknown_field
from refexp_core.errors import InputError, local_path


def load_config(name: str, overrides: Mapping[str, str]) -> ConfigDict:
    """`name` is a bundled config, or `FILE.py[:ARGUMENT]` whose `get_config` returns one."""
    local_path(name)  # refuses a URL, whatever it ends in
    if file := re.fullmatch(r"(.*?\.py)(?::(.*))?", name):
        config = _run_file(local_path(file[1]), file[2] or "")
    else:
        config = get_config(name)
    for field, text in overrides.items():
        _override(config, field, text)
    return config


def _run_file(path: Path, argument: str) -> ConfigDict:
    if not path.is_file():
        raise InputError(f"the config file {path} does not exist")
    try:
        make = runpy.run_path(str(path)).get("get_config")
        config = make(*filter(None, [argument])) if make else None
        if not isinstance(config, ConfigDict | Mapping):
            raise InputError("it must define get_config(), which returns a config")
        return ConfigDict(Settings.from_dict(ConfigDict(config).to_dict()).to_dict()).lock()
    except Exception as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
        line = f", line {frames[-1].lineno} ({frames[-1].line})" if frames else ""
        raise InputError(f"{path}{line}: {_cause(error)}") from error


def _cause(error: BaseException) -> str:
    """ml_collections wraps one error in another, and prints the whole section in it."""
    if error.args and isinstance(error.args[0], KeyError):
        error = error.args[0]
    if isinstance(error, KeyError) and error.args:
        message = str(error.args[0])
        key = re.sub(r"^Key | does not exist.*|\n.*", "", message)
        return "; ".join([f"unknown field {key}", *re.findall("Did you mean.*", message)])
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def _override(config: ConfigDict, field: str, text: str) -> None:
    section, prefix = config, ""
    *parents, leaf = field.split(".")
    for key in parents:
        if not isinstance(section.get(key), ConfigDict):
            raise unknown_field(prefix, key, section)
        section, prefix = section[key], f"{prefix}{key}."
    if leaf not in section:
        raise unknown_field(prefix, leaf, section)
    if isinstance(section[leaf], ConfigDict):
        raise InputError(f"{field} is a section; its fields are {', '.join(section[leaf])}")
    try:
        section[leaf] = _parse(text, like=section[leaf])
    except (ValueError, KeyError, SyntaxError, TypeError):
        kind = type(section[leaf]).__name__
        raise InputError(f"{field} must be of type {kind}, not {text!r}") from None


def _parse(text: str, like: Any) -> Any:
    if isinstance(like, bool):
        return {"true": True, "1": True, "false": False, "0": False}[text.lower()]
    if isinstance(like, tuple | list):  # as "a,b" or as a Python literal
        items = ast.literal_eval(text) if text.startswith(("(", "[")) else text.split(",")
        kind = type(like[0]) if like else str
        return type(like)(kind(str(item).strip()) for item in items if item != "")
    return type(like)(text)
