"""Box geometry in NumPy. A box is `(x, y, w, h)` in pixels."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from refexp_core.errors import InputError

Box = tuple[float, ...]

_LARGEST_COORDINATE = 1e9  # well inside float32, areas included
_EDGE_SLACK = 0.05  # of the image's side: detectors and annotators overshoot by about this much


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
    intersection = pairwise_intersection(first, second)
    a, b = (boxes[:, 2:].astype(np.float64).prod(-1) for boxes in (first, second))
    union = a[:, None] + b[None] - intersection
    return np.divide(intersection, union, out=np.zeros_like(union), where=union > 0)


def clip_boxes(boxes: np.ndarray, width: int, height: int) -> np.ndarray:
    """The part of each box inside the image. A box wholly outside keeps its row, with no area."""
    size = np.array([width, height])
    start = boxes[:, :2].astype(np.float64)
    end = start + boxes[:, 2:]
    start, end = start.clip(0, size), end.clip(0, size)
    return np.hstack([start, end - start]).astype(np.float32)


def crop_corners(boxes: np.ndarray, width: int, height: int) -> np.ndarray:
    """`(left, top, right, bottom)` of the pixels to crop: inside the image, and at least one."""
    clipped = clip_boxes(boxes, width, height).astype(np.float64)
    size = np.array([width, height])
    start = np.minimum(clipped[:, :2], size - 1)
    return np.hstack([start, np.minimum(start + np.maximum(clipped[:, 2:], 1), size)])


def refuse_corner_boxes(boxes: np.ndarray, image_sizes: ArrayLike, source: str | Path) -> None:
    """Refuses a file's boxes if they make sense as `(x1, y1, x2, y2)` and not as `(x, y, w, h)`.

    Args:
        boxes: `[boxes, 4]`, all that the file has, not yet clipped.
        image_sizes: The width and height of each box's image, or of the only image.
        source: Where they come from, for the message.
    """
    start, rest = boxes[:, :2], boxes[:, 2:]
    if not (rest >= start).all():
        return
    limit = np.asarray(image_sizes).reshape(-1, 2) * (1 + _EDGE_SLACK)
    outside_as_corners = (rest > limit).any(axis=1)
    outside_only_as_sizes = (start + rest > limit).any(axis=1) & ~outside_as_corners
    if outside_only_as_sizes.sum() > outside_as_corners.sum():
        example = ", ".join(f"{value:g}" for value in boxes[outside_only_as_sizes.argmax()])
        raise InputError(
            f"the boxes in {source} look like corners [x1, y1, x2, y2]: [{example}] fits its image "
            "only that way; give them as [x, y, w, h]"
        )
