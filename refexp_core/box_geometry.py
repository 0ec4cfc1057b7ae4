"""Overlaps and crops of boxes, in NumPy. A box is `(x, y, w, h)` in pixels."""

import numpy as np

from .pixel_boxes import clip_boxes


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
