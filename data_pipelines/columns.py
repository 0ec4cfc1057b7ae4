"""The record format: a scene as flat lists, so that a whole split joins into a few arrays.

A list of lists is stored as its values and, under `*_counts`, the length of each inner list.
"""

import itertools
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from refexp_core.scene import Expression, Scene

FORMAT_VERSION = 1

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
IMAGE_COLUMNS = ("id", "image", "width", "height", "boxes", "boxes/lengths")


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


def from_columns(columns: Mapping[str, Any]) -> list[Scene]:
    """The scenes of a split. Given only `IMAGE_COLUMNS`, they have no expressions and no labels.

    Args:
        columns: Each column, joined over the records, with text as lists. Under `NAME/lengths`
            is how many of its values belong to each record.
    """
    images = (columns["id"], columns["width"].tolist(), columns["height"].tolist())
    boxes, nothing = _boxes(columns, "boxes"), itertools.repeat(())
    if "texts" not in columns:
        return list(map(Scene, *images, boxes, nothing, nothing, columns["image"]))
    labels = _groups(map(sys.intern, columns["labels"]), columns["label_counts"])
    expressions = map(
        Expression,
        columns["expression_ids"],
        columns["texts"],
        _groups(columns["referents"].tolist(), columns["referent_counts"]),
        map(sys.intern, columns["categories"]),
        _groups(columns["accepted"].tolist(), columns["accepted_counts"]),
        columns["missed"].tolist(),
        columns["difficulties"].tolist(),
        _groups(columns["named_regions"].tolist(), columns["named_region_counts"]),
    )
    scenes = map(
        Scene,
        *images,
        boxes,
        _groups(expressions, columns["expression_ids/lengths"]),
        _groups(labels, columns["label_counts/lengths"]),
        columns["image"],
        itertools.repeat(None),  # features lie in a store of their own
        (each if len(each) else None for each in _boxes(columns, "regions")),
    )
    return list(scenes)


def _boxes(columns: Mapping[str, Any], name: str) -> Iterator[np.ndarray]:
    boxes, ends = columns[name].reshape(-1, 4), np.cumsum(columns[f"{name}/lengths"] // 4)
    return (boxes[start:end] for start, end in itertools.pairwise([0, *ends.tolist()]))


def _groups(items: Iterable[Any], counts: np.ndarray) -> list[Any]:
    """Cuts `items` into tuples of the given lengths; a negative length gives None."""
    rest = iter(items)
    return [tuple(itertools.islice(rest, n)) if n >= 0 else None for n in counts.tolist()]
