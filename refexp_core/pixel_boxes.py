"""Checking that a user's boxes are `(x, y, w, h)` in pixels, and clipping them. NumPy only."""

import logging
import os
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from .errors import InputError

logger = logging.getLogger(__name__)

OUTSIDE = "boxes that lie outside their image"
FRACTIONS = "boxes within their image's first pixel"

_TRUST = "REFEXP_TRUST_BOXES"  # a variable, so that it reaches the exports too
_EDGE_SLACK = 0.05  # of the image's side: detectors and annotators overshoot by about this much
# In the excerpts of RefCOCO, GQA and VRD, at most 0.1% of a file's boxes overshoot by more.
_STRAY_SHARE, _OVERSHOOTING_SHARE = 0.05, 0.1
# Fewer distinct boxes than these can keep to one part of their images by chance.
_SEVERAL, _MANY = 8, 20


def clip_boxes(boxes: np.ndarray, width: int, height: int) -> np.ndarray:
    """The part of each box inside the image. A box wholly outside keeps its row, with no area."""
    size = np.array([width, height])
    start = boxes[:, :2].astype(np.float64)
    end = start + boxes[:, 2:]
    start, end = start.clip(0, size), end.clip(0, size)
    return np.hstack([start, end - start]).astype(np.float32)


def check_boxes(
    boxes: np.ndarray,
    image_sizes: ArrayLike,
    source: str | Path,
    strays: float = _STRAY_SHARE,
    released: bool = False,
) -> dict[str, int]:
    """Refuses boxes that are corners or on another scale, and counts the strays among the rest.

    Args:
        boxes: `[boxes, 4]`, all that `source` has, not yet clipped.
        image_sizes: The width and height of each box's image, or of the only image.
        source: Where they come from, for the message.
        strays: The share of boxes that may miss their image altogether.
        released: Whether they come with their images' sizes in a dataset's own layout, where boxes
            that keep to one corner are more likely to be right than in a user's file.
    """
    sizes = np.broadcast_to(np.reshape(image_sizes, (-1, 2)), (len(boxes), 2))
    visible = (boxes[:, 2:] > 0).all(axis=1)  # a hidden object's box says nothing of the scale
    boxes, sizes = boxes[visible], sizes[visible]
    if not len(boxes):
        return {}
    start, rest = boxes[:, :2], boxes[:, 2:]
    end, limit = start + rest, sizes * (1 + _EDGE_SLACK)

    def refuse(suspects: np.ndarray, problem: str, otherwise: str = "") -> None:
        first = suspects.argmax()
        raise InputError(
            f"the boxes in {source} {problem} ({suspects.sum():,} of {len(boxes):,}, such as "
            f"[{', '.join(f'{value:g}' for value in boxes[first])}] in an image of "
            f"{sizes[first, 0]} x {sizes[first, 1]}); give them as [x, y, w, h] in its pixels"
            f"{otherwise}"
        )

    fractions = (np.abs(boxes) <= 1 + _EDGE_SLACK).all(axis=1) & (sizes.max(axis=1) > 1)
    if not fractions.all():
        fractions &= (boxes % 1).any(axis=1)  # among pixels, [0, 0, 1, 1] is one of them
    if fractions.mean() > strays:
        refuse(fractions, "look like fractions of the picture")

    overshooting, too_wide = (end > limit).any(axis=1), (rest > limit).any(axis=1)
    if (rest >= start).all() and (overshooting & ~too_wide).sum() > too_wide.sum():
        refuse(overshooting & ~too_wide, "look like corners [x1, y1, x2, y2]")

    other_scale = "as if made for a resized image or on a scale such as 0 to 1000"
    outside = ((start >= sizes) | (end <= 0)).any(axis=1)
    if outside.mean() > strays:
        refuse(outside, f"lie outside the picture, {other_scale}")
    if overshooting.sum() > 2 + _OVERSHOOTING_SHARE * len(boxes):
        refuse(overshooting, f"reach far past the picture's edge, {other_scale}")
    if needed := _evidence_for_a_smaller_frame(end, sizes):
        cornered = f"keep to the picture's top left, {other_scale}"
        distinct = len(np.unique(boxes, axis=0))
        if distinct >= needed and not (released or os.environ.get(_TRUST)):
            refuse(~outside, cornered, f", or set {_TRUST}=1 if they do lie there")
        if distinct > 2:
            logger.warning("the boxes in %s %s; they are taken as pixels", source, cornered)
    return {OUTSIDE: int(outside.sum()), FRACTIONS: int(fractions.sum())}


def _evidence_for_a_smaller_frame(end: np.ndarray, sizes: np.ndarray) -> float:
    """How many distinct boxes would show it, where the boxes end as if in one; otherwise 0."""
    # Percentiles, so that a few strays in a large file hide nothing.
    reach, farthest = (np.percentile(x, 99, axis=0, method="higher") for x in (end / sizes, end))
    if reach.max() <= 0.5:
        return _SEVERAL if reach.min() > reach.max() / 2 else np.inf
    if farthest.min() >= 850 and farthest.max() <= 1001 and reach.min() <= 0.8:
        return _SEVERAL if reach.min() <= 0.6 else _MANY
    return np.inf if reach.max() <= 0.7 and len(end) >= _MANY else 0
