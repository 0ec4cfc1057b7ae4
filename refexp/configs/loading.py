"""From `--config` and its `--config.FIELD=VALUE` overrides to a config."""

import ast
import runpy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from refexp.configs import get_config
from refexp.settings import Settings, unknown_field
from refexp_core.errors import InputError


def load_config(name: str, overrides: Mapping[str, str]) -> ConfigDict:
    """`name` is a bundled config, or `FILE.py[:ARGUMENT]` whose `get_config` returns one."""
    file, found, argument = name.partition(".py")
    if found and argument[:1] in ("", ":"):
        config = _run_file(Path(file + found), argument[1:])
    else:
        config = get_config(name)
    for field, text in overrides.items():
        _override(config, field, text)
    return config


def _run_file(path: Path, argument: str) -> ConfigDict:
    if not path.is_file():
        raise InputError(f"the config file {path} does not exist")
    try:
        config = runpy.run_path(str(path))["get_config"](*filter(None, [argument]))
        given = ConfigDict(config).to_dict()
    except Exception as error:
        raise InputError(f"{path}: get_config() failed with {error!r}") from error
    return ConfigDict(Settings.from_dict(given).to_dict()).lock()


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
        return type(like)(type(like[0])(str(item).strip()) for item in items if item != "")
    return type(like)(text)
