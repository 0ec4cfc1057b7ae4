"""Files that list candidate boxes: those of one picture, or a detector's for a whole dataset."""

import array
import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from data_pipelines.boxes import Box, as_box, clip_boxes, refuse_corner_boxes, stack_boxes
from data_pipelines.files import as_id, as_label, as_labels, parsing, read_json, stream_list
from refexp_core import limits
from refexp_core.errors import InputError

Labels = tuple[str, ...]


@dataclasses.dataclass
class Candidates:
    """One image's boxes in the file's order, kept compact since a file can hold millions."""

    coordinates: array.array = dataclasses.field(default_factory=lambda: array.array("f"))
    labels: list[Labels] = dataclasses.field(default_factory=list)

    def add(self, box: Box, labels: Labels) -> None:
        self.coordinates.extend(box)
        self.labels.append(labels)

    @property
    def boxes(self) -> np.ndarray:
        return stack_boxes(self.coordinates)

    @property
    def scene_labels(self) -> tuple[Labels, ...]:
        """As `Scene.labels` has them: empty if no box has any."""
        return tuple(self.labels) if any(self.labels) else ()


def read_boxes(path: str | Path, width: int, height: int) -> tuple[np.ndarray, tuple[Labels, ...]]:
    """`listed_boxes` of a JSON file."""
    entries = read_json(Path(path))
    if not isinstance(entries, list):
        raise InputError(f"{path} is not a JSON list of boxes")
    return listed_boxes(entries, width, height, path)


def listed_boxes(
    entries: Sequence[Any] | np.ndarray, width: int, height: int, source: str | Path
) -> tuple[np.ndarray, tuple[Labels, ...]]:
    """One picture's boxes, clipped to it, and their labels as `Scene.labels` has them.

    Each entry is `[x, y, w, h]`, or a mapping with `bbox` and optionally `labels`. Errors name
    `source`.
    """
    with parsing(source):
        if len(entries) > limits.MAX_OBJECTS:
            raise InputError(
                f"{source} has {len(entries)} boxes; the limit is {limits.MAX_OBJECTS}"
            )
    candidates = Candidates()
    for position, entry in enumerate(entries):
        with parsing(f"box {position} of {source}"):
            entry = entry if isinstance(entry, Mapping) else {"bbox": entry}
            entry = {key: _as_in_json(value) for key, value in entry.items()}
            candidates.add(_box(entry), _named_labels(entry))
    refuse_corner_boxes(candidates.boxes, (width, height), source)
    return clip_boxes(candidates.boxes, width, height), candidates.scene_labels


def read_detections(path: Path, category_names: Mapping[str, str]) -> dict[str, Candidates]:
    """Each image's detections, by its id, from a list in COCO's or MAttNet's results format.

    Args:
        path: A JSON list of objects with `image_id` and `bbox` or `box`.
        category_names: The dataset's class for each `category_id`. Where it has none at all, the
            id itself is the label.
    """
    by_image: dict[str, Candidates] = {}
    distinct_labels: dict[Labels, Labels] = {}
    for position, entry in enumerate(stream_list(path)):
        with parsing(f"detection {position} of {path}"):
            if not isinstance(entry, dict):
                raise TypeError("it is no object with image_id and bbox")
            image = as_id(entry["image_id"])
            labels = _named_labels(entry) or _category(entry, category_names)
            if image not in by_image:
                by_image[image] = Candidates()
            by_image[image].add(_box(entry), distinct_labels.setdefault(labels, labels))
    return by_image


def _as_in_json(value: Any) -> Any:
    """Tuples, arrays and tensors as lists of Python's own numbers."""
    if isinstance(value, list | tuple):
        return [item.tolist() if hasattr(item, "tolist") else item for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _box(entry: dict[str, Any]) -> Box:
    return as_box(entry["box"] if "box" in entry and "bbox" not in entry else entry["bbox"])


def _named_labels(entry: dict[str, Any]) -> Labels:
    if entry.get("labels") is not None:
        return as_labels(entry["labels"])
    return (as_label(entry["category_name"]),) if entry.get("category_name") else ()


def _category(entry: dict[str, Any], names: Mapping[str, str]) -> Labels:
    if entry.get("category_id") is None:
        return ()
    category = as_id(entry["category_id"])
    if not names:
        return (category,)
    return (names[category],) if category in names else ()
