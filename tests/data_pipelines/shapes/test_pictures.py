from itertools import combinations, pairwise, product

import numpy as np
import pytest
from PIL import Image

from data_pipelines.shapes import drawing
from data_pipelines.shapes.world import SHAPES, Box, Look, Thing
from tests.data_pipelines.shapes import naive


def objects_with_boxes(scene):
    return [(each, scene["obj_bbox"][str(i)]) for i, each in enumerate(scene["objects"], 1)]


@pytest.mark.parametrize(("shape", "material"), list(product(SHAPES, ["rubber", "metal"])))
def test_a_box_fits_the_drawn_pixels(shape, material):
    look = Look("large", "red", material, shape, 30 if shape == "cube" else 0)
    pixels = np.asarray(drawing.draw([Thing(look, Box(100, 150, 60, 66))])).astype(int)
    rows, columns = np.nonzero(pixels[..., 0] - pixels[..., 2] > 20)
    edges = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    np.testing.assert_allclose(edges, [100, 150, 160, 216], atol=1)


@pytest.mark.parametrize(("name", "across", "down"), [("usual", 28, 16), ("crowded", 19, 10)])
def test_orders_have_no_near_ties(name, across, down, request):
    for scene in request.getfixturevalue(name).scenes:
        for side, gap in [("left", across), ("behind", down)]:
            positions = sorted(naive.position(scene, i, side) for i in naive.everything(scene))
            assert min(after - before for before, after in pairwise(positions)) >= gap


def test_boxes_lie_in_the_picture_and_hardly_overlap(usual, crowded):
    for scene in usual.scenes + crowded.scenes:
        boxes = scene["obj_bbox"].values()
        assert all(0 <= x <= 480 - w and 0 <= y <= 320 - h for x, y, w, h in boxes)
        for (x, y, w, h), (x2, y2, w2, h2) in combinations(boxes, 2):
            across = max(0, min(x + w, x2 + w2) - max(x, x2))
            down = max(0, min(y + h, y2 + h2) - max(y, y2))
            assert across * down <= 0.08 * min(w * h, w2 * h2)


def test_every_large_box_has_more_area_than_every_small_one(usual):
    areas = {"small": [], "large": []}
    for scene in usual.scenes:
        for each, (_, _, width, height) in objects_with_boxes(scene):
            areas[each["size"]].append(width * height)
    assert min(areas["large"]) > 1.5 * max(areas["small"])


def test_object_order_says_nothing_of_size_or_place(usual):
    rows = [
        (index / (len(scene["objects"]) - 1), *box)
        for scene in usual.scenes
        for index, (_, box) in enumerate(objects_with_boxes(scene))
    ]
    assert np.abs(np.corrcoef(np.transpose(rows))[0, 1:]).max() < 0.08


def test_attributes_can_be_read_from_small_crops(usual):
    crops, labels = [], []
    for scene in usual.scenes:
        with Image.open(usual.images / scene["image_filename"]) as picture:
            for each, (x, y, w, h) in objects_with_boxes(scene):
                crops.append(np.ravel(picture.resize((16, 16), box=(x, y, x + w, y + h))))
                labels.append((each["color"], each["material"], each["shape"]))
    crops, labels = np.float32(crops), np.array(labels)
    known, unknown = crops[:-300], crops[-300:]
    nearest = (np.square(known).sum(axis=1) - 2 * unknown @ known.T).argmin(axis=1)
    assert (labels[nearest] == labels[-300:]).all(axis=1).mean() > 0.98
