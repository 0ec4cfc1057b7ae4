import pytest

from data_pipelines.detections import UNCOVERED
from data_pipelines.prepare import load_split
from tests.data_pipelines import made_up
from tests.data_pipelines.made_up import LEFT, RIGHT, changed, prepare, refused

TABLE = """image,text,target,box,split
a.png,the cup,11,,val
a.png,both,11 12,,val
a.png,the unannotated corner,,180 0 20 20,val
sub/b.png,the dog,22,,val
"""
HALF_OF_LEFT, UNDER_HALF_OF_RIGHT = [10, 20, 20, 30], [100, 50, 29, 40]


def detected(tmp_path, detections, **fields):
    path = made_up.write_json(tmp_path / "detections.json", detections)
    return made_up.custom(tmp_path, TABLE, detections=str(path), **fields)


def answers(scene):
    return [(e.referents, e.accepted, e.missed) for e in scene.expressions]


def test_targets_are_assigned_by_overlap_and_misses_are_kept(tmp_path, caplog):
    boxes = [HALF_OF_LEFT, UNDER_HALF_OF_RIGHT, LEFT, [180, -5, 40, 25]]
    detections = [{"image_id": 1.0, "box": box, "category_id": 2} for box in boxes]
    settings = detected(tmp_path, [*detections, {"image_id": 99, "bbox": LEFT}], features="patch")
    found, empty = load_split(settings, "val")

    assert found.boxes.tolist() == [*boxes[:3], [180, 0, 20, 20]]
    assert found.labels == (("dog",),) * 4
    assert answers(found) == [((2,), (0, 2), 0), ((2,), (0, 2), 1), ((3,), (3,), 0)]
    assert found.features[1, :3].tolist() == [-1, -1, 1]  # from the candidate's own, blue, pixels
    assert (empty.boxes.shape, empty.features.shape) == ((0, 4), (0, 768))
    assert answers(empty) == [((), (), 1)]

    caplog.clear()
    counts = prepare(settings)["val"]
    assert (counts["referents"], counts["missed_referents"]) == (5, 2)
    assert counts["notes"] == {UNCOVERED: 2, "images without any detection": 1}
    assert "images without any detection: 1" in caplog.text  # from the cache, too


def test_detections_and_annotations_are_cached_apart(tmp_path):
    detections = [{"image_id": "CLEVR_val_1", "bbox": RIGHT, "category_name": "sphere"}]
    path = made_up.write_json(tmp_path / "detections.json", detections)
    settings = made_up.clevr(tmp_path)
    assert answers(load_split(settings, "val")[1]) == [((1,), None, 0), ((), None, 0)]
    scene = load_split(changed(settings, detections=str(path)), "val")[1]
    assert answers(scene) == [((0,), (0,), 0), ((), (), 0)]
    assert scene.labels == (("sphere",),)


@pytest.mark.parametrize(
    ("detections", "message"),
    [
        ([{"image_id": "a", "bbox": LEFT}], "its ids are like 'a', and the split's like '2'"),
        ([{"image_id": 1, "bbox": [100, 50, 160, 90]}], "look like corners"),
        ([{"image_id": 1, "bbox": [0.1, 0.2, 0.3, 0.4]}], "fractions"),
        ([{"image_id": 1, "bbox": [500, 500, 300, 400]}], "200 x 100"),
        ([{"image_id": 1}], "detection 0"),
        ({"1": [LEFT]}, "no JSON list"),
        ([{"image_id": 1, "bbox": LEFT}] * 513, "the limit is 512"),
        ([{"image_id": 1, "bbox": LEFT}], "does not label every box of image 1"),
        ([{"image_id": 1, "bbox": LEFT, "category_id": 0}], "does not label every box"),
    ],
)
def test_bad_detections_are_refused(tmp_path, detections, message):
    with refused("detections.json", message):
        load_split(detected(tmp_path, detections), "val")


def test_a_datasets_own_features_do_not_fit_detections(tmp_path):
    with refused("its own boxes"):
        load_split(detected(tmp_path, [], features="release"), "val")
