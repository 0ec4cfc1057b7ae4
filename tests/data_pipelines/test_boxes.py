import numpy as np
import pytest

from data_pipelines.boxes import pairwise_iou
from refexp_core.box_lists import read_boxes
from refexp_core.scene import make_scene
from tests.data_pipelines.made_up import LEFT, RIGHT, refused, write_json


def read(tmp_path, content):
    scene = make_scene("a", (200, 100), *read_boxes(write_json(tmp_path / "boxes.json", content)))
    return scene.boxes.tolist(), scene.labels


def test_iou_by_hand():
    boxes = np.float32([[0, 0, 4, 4], [2, 2, 4, 4], [4, 0, 4, 4], [0, 0, 0, 0]])
    np.testing.assert_allclose(pairwise_iou(boxes[[0, 3]], boxes), [[1, 4 / 28, 0, 0], [0] * 4])


def test_boxes_as_lists_or_objects(tmp_path):
    assert read(tmp_path, [LEFT, {"bbox": RIGHT}]) == ([LEFT, RIGHT], ())
    labelled = [{"bbox": LEFT, "labels": ["cup", "red"]}, {"bbox": RIGHT}]
    assert read(tmp_path, labelled) == ([LEFT, RIGHT], (("cup", "red"), ()))
    assert read(tmp_path, []) == ([], ())


@pytest.mark.parametrize(
    ("box", "clipped"),
    [
        ([-10, -10, 30, 30], [0, 0, 20, 20]),
        ([180, 80, 50, 50], [180, 80, 20, 20]),
        ([5, 5, 198, 98], [5, 5, 195, 95]),
        ([0, 0, 900, 900], [0, 0, 200, 100]),
        ([200, 10, 0, 5], [200, 10, 0, 5]),
    ],
)
def test_boxes_past_the_edge_are_clipped(tmp_path, box, clipped):
    assert read(tmp_path, [box])[0] == [clipped]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"attributes": {"rotation": 90.0}}, [40, 20, 20, 60]),
        ({"attributes": {"rotation": "270"}}, [40, 20, 20, 60]),
        ({"rotation": 180}, [20, 40, 60, 20]),
        ({"rotation": -45}, [50 - 800**0.5, 50 - 800**0.5, 3200**0.5, 3200**0.5]),
    ],
)
def test_a_rotated_box_becomes_the_upright_one_around_it(tmp_path, fields, expected):
    (box,), _ = read(tmp_path, [{"bbox": [20, 40, 60, 20], **fields}])
    assert box == pytest.approx(expected)


def test_attributes_follow_the_class(tmp_path):
    entry = {"bbox": LEFT, "category_name": "cup", "attributes": {"colour": "red"}}
    assert read(tmp_path, [entry])[1] == (("cup", "red"),)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([{"bbox": LEFT, "angle": 0.5}], "unknown unit"),
        ([{"bbox": LEFT, "rotation": "n/a"}], "not a number of degrees"),
        ({"boxes": [LEFT]}, "not a JSON list"),
        (LEFT, "box 0"),
        ([LEFT, [1, 2, 3]], "box 1"),
        ([[1, 2, float("nan"), 4]], "finite"),
        ([[1, 2, -3, 4]], "negative"),
        ([{"labels": ["cup"]}], "lacks the key 'bbox'"),
        ([{"bbox": LEFT, "labels": "cup"}], "not a list"),
        ([LEFT] * 513, "the limit is 512"),
    ],
)
def test_bad_boxes_are_refused(tmp_path, content, message):
    with refused("boxes.json", message):
        read(tmp_path, content)
