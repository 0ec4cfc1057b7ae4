"""The record format: a scene as flat lists, so that a whole batch parses in one operation.

A list of lists is stored as its values and, under `*_counts`, the length of each inner list.
"""

import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from refexp_core.scene import Expression, Scene

FORMAT_VERSION = 1
MANIFEST = "manifest.json"

COLUMNS: dict[str, type] = {
    "id": np.str_,
    "image": np.str_,
    "width": np.int64,
    "height": np.int64,
    "boxes": np.float32,
    "label_counts": np.int64,
    "labels": np.str_,
    "expression_ids": np.str_,
    "texts": np.str_,
    "categories": np.str_,
    "referent_counts": np.int64,
    "referents": np.int64,
    "accepted_counts": np.int64,  # -1 for None
    "accepted": np.int64,
    "missed": np.int64,
    "difficulties": np.int64,
    "named_region_counts": np.int64,  # -1 for None
    "named_regions": np.int64,
    "regions": np.float32,
}


def to_columns(scene: Scene) -> dict[str, np.ndarray]:
    """One record."""
    expressions = scene.expressions
    columns: dict[str, Any] = {
        "id": [scene.id],
        "image": [scene.image],
        "width": [scene.width],
        "height": [scene.height],
        "boxes": scene.boxes.ravel(),
        "label_counts": [len(labels) for labels in scene.labels],
        "labels": [label for labels in scene.labels for label in labels],
        "expression_ids": [e.id for e in expressions],
        "texts": [e.text for e in expressions],
        "categories": [e.category for e in expressions],
        "referent_counts": [len(e.referents) for e in expressions],
        "referents": [index for e in expressions for index in e.referents],
        "accepted_counts": [-1 if e.accepted is None else len(e.accepted) for e in expressions],
        "accepted": [index for e in expressions for index in e.accepted or ()],
        "missed": [e.missed for e in expressions],
        "difficulties": [e.difficulty for e in expressions],
        "named_region_counts": [-1 if e.regions is None else len(e.regions) for e in expressions],
        "named_regions": [index for e in expressions for index in e.regions or ()],
        "regions": [] if scene.regions is None else scene.regions.ravel(),
    }
    # NumPy's own strings would lose trailing NULs, and pad every text to the longest.
    return {
        name: np.array(values, object if COLUMNS[name] is np.str_ else COLUMNS[name])
        for name, values in columns.items()
    }


def from_columns(
    values: Mapping[str, np.ndarray], lengths: Mapping[str, np.ndarray]
) -> Iterator[Scene]:
    """The scenes of a batch of records.

    Args:
        values: Each column, joined over the batch. Text is UTF-8 bytes.
        lengths: How many of each column's values belong to each record.
    """
    shared_text = functools.cache(bytes.decode)  # labels and categories repeat: keep one of each
    labels = _groups(map(shared_text, values["labels"]), values["label_counts"])
    expressions = map(
        Expression,
        map(bytes.decode, values["expression_ids"]),
        map(bytes.decode, values["texts"]),
        _groups(values["referents"].tolist(), values["referent_counts"]),
        map(shared_text, values["categories"]),
        _groups(values["accepted"].tolist(), values["accepted_counts"]),
        values["missed"].tolist(),
        values["difficulties"].tolist(),
        _groups(values["named_regions"].tolist(), values["named_region_counts"]),
    )
    return map(
        Scene,
        map(bytes.decode, values["id"]),
        values["width"].tolist(),
        values["height"].tolist(),
        _boxes(values["boxes"], lengths["boxes"]),
        _groups(expressions, lengths["expression_ids"]),
        _groups(labels, lengths["label_counts"]),
        map(bytes.decode, values["image"]),
        itertools.repeat(None),  # features lie in a store of their own
        (each if len(each) else None for each in _boxes(values["regions"], lengths["regions"])),
    )


def _boxes(numbers: np.ndarray, lengths: np.ndarray) -> Sequence[np.ndarray]:
    return np.split(numbers.reshape(-1, 4).copy(), np.cumsum(lengths[:-1] // 4))


def _groups(items: Iterable[Any], counts: np.ndarray) -> list[Any]:
    """Cuts `items` into tuples of the given lengths; a negative length gives None."""
    rest = iter(items)
    return [tuple(itertools.islice(rest, n)) if n >= 0 else None for n in counts.tolist()]
