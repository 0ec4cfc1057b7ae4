import pytest

from data_pipelines.prepare import load_split
from refexp_core.scene import Expression
from tests.data_pipelines import made_up
from tests.data_pipelines.made_up import LEFT, RIGHT, changed, editing, read, refused

INFO = "data/gt_objects/gt_objects_info.json"
EXPRESSIONS = {
    "a": {"image_id": "07", "expression": "coat", "bbox": RIGHT, "target_index": 2, "num_nodes": 5},
    "b": {"image_id": 7, "expression": "cup", "bbox": LEFT, "num_nodes": 1},
    "c": {"image_id": "07", "expression": "man", "bbox": [140, 60, 50, 40]},
    "d": {"image_id": "07", "expression": "sky", "bbox": [0, 0, 200, 5]},
}


def test_boxes_targets_and_features(tmp_path):
    settings = made_up.ref_reasoning(tmp_path, EXPRESSIONS, features="release")
    first, second = load_split(settings, "val")
    assert (first.id, first.image, second.id) == ("07", "07.jpg", "7")
    assert first.boxes.tolist() == [LEFT, RIGHT, RIGHT]
    assert first.expressions == (
        Expression("a", "coat", (2,), "4+ nodes"),
        Expression("c", "man", (1,)),
        Expression("d", "sky", missed=1),
    )
    assert second.expressions == (Expression("b", "cup", (0,), "1 node"),)
    assert first.features.tolist() == [[108, 109], [110, 111], [112, 113]]
    assert second.features.tolist() == [[0, 1]]


def test_labels_where_the_info_has_them(tmp_path):
    settings = made_up.ref_reasoning(tmp_path, {"b": EXPRESSIONS["b"]})
    with refused("does not label every box of image 7"):
        load_split(settings, "val")
    with editing(tmp_path / INFO) as info:
        info["7"]["labels"] = [["cup", "white"]]
    assert load_split(settings, "val")[0].labels == (("cup", "white"),)


def test_changed_boxes_never_meet_stale_records(tmp_path):
    settings = made_up.ref_reasoning(tmp_path, {"b": EXPRESSIONS["b"]})
    settings = changed(settings, features="release")
    load_split(settings, "val")
    arrays = {"bboxes": [[[10, 20, 19, 29]]], "features": [[[5.0]]]}
    made_up.write_hdf5(tmp_path / "data/gt_objects/gt_objects_0.h5", arrays)
    (scene,) = load_split(settings, "val")
    assert (scene.boxes.tolist(), scene.features.tolist()) == ([[10, 20, 10, 10]], [[5]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"idx": 2}, "image 7 is listed with 1 objects in row 2"),
        ({"objectsNum": 5}, "image 7 is listed with 5 objects"),
        ({"file": 3}, "gt_objects_3.h5 does not exist"),
        ({"width": None}, "image 7 of"),
    ],
)
def test_info_that_does_not_match_the_arrays(tmp_path, change, message):
    settings = made_up.ref_reasoning(tmp_path, EXPRESSIONS)
    with editing(tmp_path / INFO) as info:
        info["7"] |= change
    with refused(message):
        read(settings, "val")


def test_an_image_without_objects_info_is_named(tmp_path):
    settings = made_up.ref_reasoning(tmp_path, {"b": EXPRESSIONS["b"] | {"image_id": "8"}})
    with refused("gt_objects_info.json lacks the key '8'"):
        read(settings, "val")
