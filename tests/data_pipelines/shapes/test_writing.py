import hashlib
import json

import pytest
from PIL import Image

from data_pipelines.shapes import SplitSettings
from refexp_core.errors import InputError


def picture_bytes(split):
    return [(split.images / scene["image_filename"]).read_bytes() for scene in split.scenes]


def test_a_split_has_the_pictures_and_records_asked_for(usual):
    assert len(usual.scenes) == len(list(usual.images.iterdir())) == 300
    assert [each["refexp_index"] for each in usual.refexps] == list(range(3000))
    assert {len(scene["objects"]) for scene in usual.scenes} == set(range(3, 11))
    with Image.open(usual.images / usual.scenes[0]["image_filename"]) as picture:
        assert (picture.format, picture.size) == ("JPEG", (480, 320))


def test_a_smaller_split_is_the_start_of_a_larger_one(make_split, usual):
    start = make_split(scenes=5)
    assert start.scenes == usual.scenes[:5]
    assert start.refexps == usual.refexps[:50]
    assert picture_bytes(start) == picture_bytes(usual)[:5]


@pytest.mark.parametrize("change", [{"seed": 1}, {"split": "val"}])
def test_another_seed_or_split_shares_no_scene(make_split, usual, change):
    seen = [scene["obj_bbox"] for scene in usual.scenes]
    assert not any(scene["obj_bbox"] in seen for scene in make_split(**change).scenes)


def test_records_are_the_same_in_every_process_and_python_version(usual):
    """A deliberate change to the generator changes this digest, and every figure on `shapes`."""
    digest = hashlib.sha256(json.dumps([usual.scenes, usual.refexps]).encode()).hexdigest()
    assert digest[:16] == "5c04f2732c7e1074"


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("scenes", 0),
        ("scenes", 2.5),
        ("expressions_per_scene", 0),
        ("seed", "one"),
        ("min_objects", 2),
        ("min_objects", 11),
        ("max_objects", 21),
        ("min_hops", -1),
        ("min_hops", 4),
        ("max_hops", 101),
        ("condition", "C"),
        ("wording", "plain"),
    ],
)
def test_a_bad_setting_is_refused_by_name(field, value):
    with pytest.raises(InputError, match=f"^shapes: {field} "):
        SplitSettings(**{"scenes": 1, "expressions_per_scene": 1, "seed": 0, field: value})
