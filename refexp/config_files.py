"""From `--config` and its `--config.FIELD=VALUE` overrides to a config.

ml_collections' own flags would keep the last of two values for a field, read `att,loc` as one
word, and set a boolean to True on `--config.FIELD false`.
"""

import ast
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from refexp import registry
from refexp.config import complete, default_config, field_value
from refexp_core.errors import InputError, local_path

# A wheel has the recipes inside the package, and a checkout beside it.
_RECIPES = Path(__file__).parent / "configs"
if not (_RECIPES / "logic.py").exists():
    _RECIPES = Path(__file__).parents[1] / "configs"
_TRAINED_LIKE = {"cnn": "sgmn", "cnn_lstm": "sgmn"}


def get_config(name: str) -> ConfigDict:
    """The locked config `MODEL:DATASET[,small]`. A model without a recipe gets the defaults."""
    model, colon, argument = name.partition(":")
    if not colon:
        raise InputError(f"unknown config {name!r}: give MODEL:DATASET[,small] or a .py file")
    config = default_config(model, argument)
    if model in _TRAINED_LIKE:
        return registry.run_file(_RECIPES / f"{_TRAINED_LIKE[model]}.py").get_config(
            argument, model
        )
    recipe = _RECIPES / f"{model}.py"
    return registry.run_file(recipe).get_config(argument) if recipe.exists() else config


def load_config(
    given: str | ConfigDict | Mapping[str, Any], overrides: Mapping[str, str] = {}
) -> ConfigDict:
    """A complete config from one in memory, a bundled one's name, or `FILE.py[:ARGUMENT]`."""
    if isinstance(given, str):
        local_path(given)  # refuses a URL, whatever it ends in
        file = re.fullmatch(r"(.*?\.py)(?::(.*))?", given)
        given = _from_file(local_path(file[1]), file[2] or "") if file else get_config(given)
    config: Any = ConfigDict(given).copy_and_resolve_references() if overrides else given
    for field, text in overrides.items():
        like = field_value(config, field)
        try:
            config.update_from_flattened_dict({field: _parse(text, like)})
        except (ValueError, KeyError, SyntaxError, TypeError):
            raise InputError(
                f"{field} must be of type {type(like).__name__}, not {text!r}"
            ) from None
    return complete(config)


def _from_file(path: Path, argument: str) -> ConfigDict:
    make = getattr(registry.run_file(path), "get_config", None)
    with registry.blaming(path):
        config = make(*filter(None, [argument])) if make else None
        if not isinstance(config, ConfigDict | Mapping):
            raise InputError("it must define get_config(), which returns a config")
        return complete(config)


def _parse(text: str, like: Any) -> Any:
    if isinstance(like, bool):
        return {"true": True, "1": True, "false": False, "0": False}[text.lower()]
    if isinstance(like, tuple | list):  # as "a,b" or as a Python literal
        items = ast.literal_eval(text) if text.startswith(("(", "[")) else text.split(",")
        kind = type(like[0]) if like else str
        return type(like)(kind(str(item).strip()) for item in items if item != "")
    return type(like)(text)
