"""The geometry that the models see. A box is `(x, y, w, h)` in pixels."""

import torch
from torch import Tensor


def sides(boxes: Tensor) -> Tensor:
    """Width and height. A side under one pixel counts as one pixel."""
    return boxes[..., 2:].clamp(min=1)


def centres(boxes: Tensor) -> Tensor:
    return boxes[..., :2] + sides(boxes) / 2


def area(size: Tensor) -> Tensor:
    return size[..., :1] * size[..., 1:]


def absolute_location(boxes: Tensor, image_size: Tensor) -> Tensor:
    """`l`, `[images, objects, 5]`: first and last pixel and area, as shares of the image."""
    first, size, whole = boxes[..., :2], sides(boxes), image_size[:, None]
    return torch.cat([first / whole, (first + size - 1) / whole, area(size / whole)], -1)


def relative_location(box_i: Tensor, box_j: Tensor) -> Tensor:
    """`r_ij`: the corners and the area of box j, from the centre of box i and in its units."""
    offset, size_i, size_j = box_j[..., :2] - centres(box_i), sides(box_i), sides(box_j)
    return torch.cat([offset / size_i, (offset + size_j) / size_i, area(size_j / size_i)], -1)


def pair_mask(mask: Tensor) -> Tensor:
    """`[images, objects, objects]`: the ordered pairs of two different real objects."""
    index = torch.arange(mask.shape[1], device=mask.device)
    return mask[:, :, None] & mask[:, None] & (index[:, None] != index)
