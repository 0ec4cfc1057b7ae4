"""One picture's boxes and their labels, from a JSON file or from a list like it."""

import array
import dataclasses
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .errors import MAX_OBJECTS, InputError, local_path
from .values import as_attributes, as_id, as_label, as_labels, parsing, read_json

Box = tuple[float, ...]
Labels = tuple[str, ...]

_LARGEST_COORDINATE = 1e9  # well inside float32, areas included


def as_box(values: Any) -> Box:
    """`values` if they are a box. For use under `files.parsing`."""
    if not (
        isinstance(values, list)
        and len(values) == 4
        and all(type(v) in (int, float) and math.fabs(v) < _LARGEST_COORDINATE for v in values)
    ):
        raise ValueError(f"the box {values!r:.80} is not four finite numbers [x, y, w, h]")
    if values[2] < 0 or values[3] < 0:
        raise ValueError(f"the box {values} has a negative width or height")
    return tuple(values)


def upright(box: Box, entry: Mapping[str, Any]) -> Box:
    """The upright box around one that `entry` turns about its centre, in degrees as CVAT does.

    For use under `files.parsing`.
    """
    attributes = entry.get("attributes")
    fields = {**entry, **attributes} if isinstance(attributes, Mapping) else entry
    for name in ("angle", "theta"):  # degrees for some tools and radians for others
        if type(fields.get(name)) in (int, float) and fields[name]:
            raise ValueError(
                f"its {name} turns the box by an unknown unit; give the upright box, "
                "or a rotation in degrees about the centre"
            )
    if not (rotation := fields.get("rotation")):
        return box
    try:
        angle = math.radians(float(rotation) % 360)
    except (TypeError, ValueError):
        angle = math.nan
    if math.isnan(angle):
        raise ValueError(f"its rotation {rotation!r:.60} is not a number of degrees")
    (x, y, w, h), cos, sin = box, abs(math.cos(angle)), abs(math.sin(angle))
    width, height = w * cos + h * sin, w * sin + h * cos
    around = (x + (w - width) / 2, y + (h - height) / 2, width, height)
    return as_box([round(value, 6) for value in around])


def stack_boxes(boxes: Sequence[Box] | ArrayLike) -> np.ndarray:
    """`[boxes, 4]` float32, also for none."""
    return np.array(boxes, np.float32).reshape(-1, 4)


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
    entries = read_json(local_path(path))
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
            candidates.add(entry_box(entry), entry_labels(entry))
    return candidates.boxes, candidates.scene_labels


def _as_in_json(value: Any) -> Any:
    """Tuples, arrays and tensors as lists of Python's own numbers."""
    if isinstance(value, list | tuple):
        return [item.tolist() if hasattr(item, "tolist") else item for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def entry_box(entry: dict[str, Any]) -> Box:
    box = entry["box"] if "box" in entry and "bbox" not in entry else entry["bbox"]
    return upright(as_box(box), entry)


def entry_labels(entry: dict[str, Any], category_names: Mapping[str, str] | None = None) -> Labels:
    names: Labels = ()
    if entry.get("labels") is not None:
        names = as_labels(entry["labels"])
    elif entry.get("category_name"):
        names = (as_label(entry["category_name"]),)
    if not names and category_names is not None:
        names = _category(entry, category_names)
    return names and names + as_attributes(entry.get("attributes"))


def _category(entry: dict[str, Any], names: Mapping[str, str]) -> Labels:
    if entry.get("category_id") is None:
        return ()
    category = as_id(entry["category_id"])
    if not names:
        return (category,)
    return (names[category],) if category in names else ()
