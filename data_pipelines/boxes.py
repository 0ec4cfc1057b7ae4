"""Box geometry in NumPy. A box is `(x, y, w, h)` in pixels."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from refexp_core.pixel_boxes import clip_boxes

Box = tuple[float, ...]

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


def pairwise_intersection(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`[first, second]` areas of overlap."""
    a, b = first.astype(np.float64)[:, None], second.astype(np.float64)[None]
    start = np.maximum(a[..., :2], b[..., :2])
    end = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
    return np.maximum(end - start, 0).prod(-1)


def pairwise_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`[first, second]` intersections over unions; 0 for a box without area."""
    return _share(*_intersection_and_union(first, second))


def pairwise_generalized_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The IoU, less the share of the box around both that neither covers."""
    a, b = first.astype(np.float64)[:, None], second.astype(np.float64)[None]
    end = np.maximum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
    around = (end - np.minimum(a[..., :2], b[..., :2])).prod(-1)
    intersection, union = _intersection_and_union(first, second)
    return _share(intersection, union) - _share(around - union, around)


def _intersection_and_union(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    intersection = pairwise_intersection(first, second)
    a, b = (boxes[:, 2:].astype(np.float64).prod(-1) for boxes in (first, second))
    return intersection, a[:, None] + b[None] - intersection


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.zeros_like(whole), where=whole > 0)


def crop_corners(boxes: np.ndarray, width: int, height: int) -> np.ndarray:
    """`(left, top, right, bottom)` of the pixels to crop: inside the image, and at least one."""
    clipped = clip_boxes(boxes, width, height).astype(np.float64)
    size = np.array([width, height])
    start = np.minimum(clipped[:, :2], size - 1)
    return np.hstack([start, np.minimum(start + np.maximum(clipped[:, 2:], 1), size)])
