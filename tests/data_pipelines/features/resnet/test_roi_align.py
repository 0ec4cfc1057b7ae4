import itertools
import math

import jax
import numpy as np
import pytest

from data_pipelines.features.resnet import network, roi_align
from refexp_core.vision.resnet import stride as stride_of


def interpolate(cells, y, x):
    rows, columns = cells.shape[:2]
    y, x = min(max(y, 0), rows - 1), min(max(x, 0), columns - 1)
    top, left = int(y), int(x)
    bottom, right = min(top + 1, rows - 1), min(left + 1, columns - 1)
    upper = cells[top, left] * (1 - (x - left)) + cells[top, right] * (x - left)
    lower = cells[bottom, left] * (1 - (x - left)) + cells[bottom, right] * (x - left)
    return upper * (1 - (y - top)) + lower * (y - top)


def naive_roi_align(cells, corners, stride):
    """Builds each of the 7 x 7 bins from its own samples, and averages the bins."""
    left, top, right, bottom = ((value - 0.5) / stride for value in corners)
    height, width = (bottom - top) / 7, (right - left) / 7
    down, across = math.ceil(height), math.ceil(width)
    bins = []
    for row, column in itertools.product(range(7), repeat=2):
        ys = [top + height * (row + (i + 0.5) / down) for i in range(down)]
        xs = [left + width * (column + (j + 0.5) / across) for j in range(across)]
        bins.append(np.mean([interpolate(cells, y, x) for y in ys for x in xs], axis=0))
    return np.mean(bins, axis=0)


@pytest.mark.parametrize("stride", [4, 16])
def test_pooling_agrees_with_bins_built_one_by_one(stride):
    rng = np.random.default_rng(0)
    cells = rng.standard_normal((64 // stride, 96 // stride, 5), np.float32)
    drawn = np.sort(rng.uniform(0, (96, 64), (16, 2, 2)), axis=1).reshape(-1, 4)
    corners = np.vstack([drawn, [[0, 0, 96, 64], [0, 0, 1, 1], [95, 63, 96, 64]]])
    expected = [naive_roi_align(cells, each, stride) for each in corners]
    np.testing.assert_allclose(
        roi_align.pool_boxes([cells], [stride], corners), expected, atol=1e-6
    )


def test_boxes_follow_the_picture_when_it_is_stretched(pretrained, picture):
    extractor = pretrained(18, "roi_align", (2,), 64)
    large, boxes = picture.resize((192, 144)), np.array([[40, 18, 100, 72]])
    pixels, _ = extractor.preprocess(large, boxes)
    expected = naive_roi_align(np.asarray(extractor.stage_maps(pixels)[0]), (20, 8, 70, 40), 8)
    np.testing.assert_allclose(extractor(large, boxes)[0], expected, rtol=1e-4, atol=1e-6)


def test_a_cell_is_centred_on_the_pixel_at_its_index_times_the_stride(weights):
    ones = jax.tree.map(np.ones_like, weights(18).params)
    image = np.zeros((1, 96, 128, 3), np.float32)
    image[0, 40, 80] = np.inf  # reaches every cell that sees it
    (maps,) = jax.jit(network.ResNet(18, (1,)).apply)({"params": ones}, image)
    seeing = np.argwhere(np.isinf(maps[0, ..., 0]))
    assert (seeing.mean(0) * stride_of(1)).tolist() == [40, 80]
