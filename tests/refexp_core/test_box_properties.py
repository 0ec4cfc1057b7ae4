"""Box geometry on random boxes, among them empty ones and ones that leave the image."""

import numpy as np
import pytest

from refexp_core.box_geometry import crop_corners, pairwise_iou
from refexp_core.boxes import absolute_location, is_empty, relative_location
from refexp_core.pixel_boxes import clip_boxes

WIDTH, HEIGHT = 24, 16


@pytest.fixture(params=range(5))
def boxes(request):
    random = np.random.default_rng(request.param)
    parts = random.integers(-8, 28, (40, 2)), random.integers(0, 16, (40, 2))
    return np.hstack(parts, dtype=np.float32)


def pixels(box):
    x, y, w, h = map(int, box)
    return {(column, row) for column in range(x, x + w) for row in range(y, y + h)}


def test_iou_is_the_share_of_common_pixels(boxes):
    sets = [pixels(box) for box in boxes]
    counted = [[len(a & b) / max(len(a | b), 1) for b in sets] for a in sets]
    np.testing.assert_allclose(pairwise_iou(boxes, boxes), counted)
    np.testing.assert_allclose(pairwise_iou(boxes / 8, boxes / 8), counted)


def test_clipping_keeps_just_the_pixels_in_the_image(boxes):
    image, clipped = pixels([0, 0, WIDTH, HEIGHT]), clip_boxes(boxes, WIDTH, HEIGHT)
    assert [pixels(box) for box in clipped] == [pixels(box) & image for box in boxes]
    np.testing.assert_array_equal(clip_boxes(clipped, WIDTH, HEIGHT), clipped)


def test_a_crop_is_never_empty_and_never_outside(boxes):
    image = pixels([0, 0, WIDTH, HEIGHT])
    for box, (x, y, right, bottom) in zip(boxes, crop_corners(boxes, WIDTH, HEIGHT), strict=True):
        crop, visible = pixels([x, y, right - x, bottom - y]), pixels(box) & image
        assert crop and crop <= image
        assert crop == visible or not visible


def test_a_location_gives_the_first_and_last_pixel_and_the_area(boxes):
    locations = np.asarray(absolute_location(boxes, np.float32([WIDTH, HEIGHT])))
    assert np.isfinite(locations).all() and (locations[:, 4] > 0).all()
    in_pixels = locations * [WIDTH, HEIGHT, WIDTH, HEIGHT, WIDTH * HEIGHT]
    for box, location in zip(boxes, in_pixels, strict=True):
        inside = pixels(box)
        assert is_empty(box) == (not inside)
        if inside:
            assert location == pytest.approx([*min(inside), *max(inside), len(inside)], abs=1e-3)


def test_a_relative_location_depends_on_neither_place_nor_scale(boxes):
    def between_all(boxes):
        return np.asarray(relative_location(boxes[:, None], boxes[None]))

    relative, solid = between_all(boxes), ~is_empty(boxes)
    assert np.isfinite(relative).all()
    assert np.allclose(relative.diagonal().T, [-0.5, -0.5, 0.5, 0.5, 1])
    moved = between_all(boxes * [3, 2, 3, 2] + [100, -7, 0, 0])
    np.testing.assert_allclose(moved[solid][:, solid], relative[solid][:, solid], atol=1e-4)
