"""Files that list candidate boxes: those of one picture, or a detector's for a whole dataset."""

import array
import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from data_pipelines import files
from data_pipelines.boxes import Box, as_box, stack_boxes, upright
from data_pipelines.files import as_id, parsing
from refexp_core.errors import MAX_OBJECTS, InputError, local_path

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


def read_boxes(path: str | Path) -> tuple[np.ndarray, tuple[Labels, ...]]:
    """`listed_boxes` of a JSON file."""
    entries = files.read_json(local_path(path))
    if not isinstance(entries, list):
        raise InputError(f"{path} is not a JSON list of boxes")
    return listed_boxes(entries, path)


def listed_boxes(
    entries: Sequence[Any] | np.ndarray, source: str | Path
) -> tuple[np.ndarray, tuple[Labels, ...]]:
    """One picture's boxes, not yet clipped, and their labels as `Scene.labels` has them.

    Each entry is `[x, y, w, h]`, or a mapping with `bbox` and optionally `labels`. Errors name
    `source`.
    """
    with parsing(source):
        if len(entries) > MAX_OBJECTS:
            raise InputError(f"{source} has {len(entries)} boxes; the limit is {MAX_OBJECTS}")
    candidates = Candidates()
    for position, entry in enumerate(entries):
        with parsing(f"box {position} of {source}"):
            entry = entry if isinstance(entry, Mapping) else {"bbox": entry}
            entry = {key: _as_in_json(value) for key, value in entry.items()}
            candidates.add(_box(entry), _labels(entry))
    return candidates.boxes, candidates.scene_labels


def read_detections(path: Path, category_names: Mapping[str, str]) -> dict[str, Candidates]:
    """Each image's detections, by its id, from a list in COCO's or MAttNet's results format.

    Args:
        path: A JSON list of objects with `image_id` and `bbox` or `box`.
        category_names: The dataset's class for each `category_id`. Where it has none at all, the
            id itself is the label.
    """
    by_image: dict[str, Candidates] = {}
    distinct_labels: dict[Labels, Labels] = {}
    for position, entry in enumerate(files.stream_list(path)):
        with parsing(f"detection {position} of {path}"):
            if not isinstance(entry, dict):
                raise TypeError("it is no object with image_id and bbox")
            image = as_id(entry["image_id"])
            labels = _labels(entry, category_names)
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
    box = entry["box"] if "box" in entry and "bbox" not in entry else entry["bbox"]
    return upright(as_box(box), entry)


def _labels(entry: dict[str, Any], category_names: Mapping[str, str] | None = None) -> Labels:
    names: Labels = ()
    if entry.get("labels") is not None:
        names = files.as_labels(entry["labels"])
    elif entry.get("category_name"):
        names = (files.as_label(entry["category_name"]),)
    if not names and category_names is not None:
        names = _category(entry, category_names)
    return names and names + files.as_attributes(entry.get("attributes"))


def _category(entry: dict[str, Any], names: Mapping[str, str]) -> Labels:
    if entry.get("category_id") is None:
        return ()
    category = as_id(entry["category_id"])
    if not names:
        return (category,)
    return (names[category],) if category in names else ()
