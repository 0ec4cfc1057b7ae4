import numpy as np
import pytest

from data_pipelines.box_files import read_boxes
from data_pipelines.boxes import pairwise_iou
from tests.data_pipelines.made_up import LEFT, RIGHT, refused, write_json


def read(tmp_path, content):
    boxes, labels = read_boxes(write_json(tmp_path / "boxes.json", content), 200, 100)
    return boxes.tolist(), labels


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
        ([300, 10, 5, 5], [200, 10, 0, 5]),
    ],
)
def test_boxes_past_the_edge_are_clipped(tmp_path, box, clipped):
    assert read(tmp_path, [box])[0] == [clipped]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([[10, 20, 50, 50], [100, 50, 160, 90]], "look like corners"),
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
