"""Reading what earlier formats stored. Only version 1, of release 0.1.0, is earlier so far."""

from collections.abc import Mapping
from typing import Any

import optax

FORMAT_VERSION = 2  # of runs and of exports

# The bundled recipes set these differently now. A run of version 1 goes on with its own values.
CHANGED_RECIPE_FIELDS = (
    *("text.min_count", "text.require_glove", "train.pairs_per_batch"),
    *("train.augment.mirror", "train.augment.hide_lookalikes", "train.augment.class_names"),
)
_OLD_PART, _NEW_PART = "standing", "lookalikes"


def upgraded_fields(fields: dict[str, Any]) -> dict[str, Any]:
    """A config's fields by their dotted names. Users pass a stored config.json to `train` too."""
    if fields.get("model.name") == "logic" and f"model.{_OLD_PART}" in fields:
        fields["model.count_lookalikes"] = fields.pop(f"model.{_OLD_PART}")
    if "data.resnet.jpeg_crops" in fields:  # version 1 had no other normalisation
        fields.setdefault("data.resnet.mganet_normalization", True)
    return fields


def upgraded_tree(tree: Any) -> Any:
    """A checkpoint's variables, or its Adam state of version 1."""
    if not isinstance(tree, Mapping):
        return tree
    upgraded = {key: upgraded_tree(value) for key, value in tree.items()}
    if "shortcut" in upgraded and _OLD_PART in upgraded:  # SGMN-Logic's scene encoder
        upgraded[_NEW_PART] = upgraded.pop(_OLD_PART)
    return upgraded


def upgraded_tensors(tensors: Mapping[str, Any]) -> dict[str, Any]:
    """An export's weights."""
    old, new = f"scene.{_OLD_PART}.", f"scene.{_NEW_PART}."
    return {name.replace(old, new): tensor for name, tensor in tensors.items()}


def is_bare_adam(stored: Mapping[str, Any]) -> bool:
    """Version 1 stored Adam's three fields, where later ones store all of Optax's state."""
    return stored.keys() == {"count", "mu", "nu"}


def upgraded_optimizer(stored: Mapping[str, Any], like: optax.OptState) -> optax.OptState:
    return optax.tree.set(like, **upgraded_tree(stored))
