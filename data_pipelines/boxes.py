"""What readers and encoders need of boxes. It lies in `refexp_core`, which exports carry."""

from refexp_core.box_geometry import (
    crop_corners,
    pairwise_generalized_iou,
    pairwise_intersection,
    pairwise_iou,
)
from refexp_core.box_lists import Box, as_box, stack_boxes, upright

__all__ = [
    "Box",
    "as_box",
    "crop_corners",
    "pairwise_generalized_iou",
    "pairwise_intersection",
    "pairwise_iou",
    "stack_boxes",
    "upright",
]
