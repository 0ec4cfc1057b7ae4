import dataclasses
import shutil
import socket

import numpy as np
import pytest

from data_pipelines.features import load_extractor
from data_pipelines.features.extractor import PixelFeatures
from data_pipelines.images import read_image
from data_pipelines.prepare import load_split
from data_pipelines.readers import open_reader
from data_pipelines.readers.clevr import ClevrReader
from data_pipelines.settings import DataSettings, ShapesSettings
from tests.data_pipelines import made_up
from tests.data_pipelines.made_up import RELEASED, changed, editing, prepare, refused

EXPRESSIONS = "data/refexps/clevr_ref+_val_refexps.json"
SCENES = "data/scenes/clevr_ref+_val_scenes.json"


def test_prepare_counts_each_split_offline_and_leaves_stdout_alone(tmp_path, capfd, monkeypatch):
    lookups = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **_: lookups.append(args))
    monkeypatch.setattr(
        "tensorflow_datasets.core.utils.gcs_utils.gcs_path", lambda *args: lookups.append(args)
    )
    counts = prepare(made_up.clevr(tmp_path, ("train", "val")))
    expected = {
        "images": 3,
        "objects": 6,
        "expressions": 3,
        "with_one_referent": 1,
        "with_no_referent": 1,
        "referents": 3,
        "missed_referents": 0,
        "notes": {},
    }
    assert counts == {"train": expected, "val": expected}
    assert capfd.readouterr().out == ""
    assert lookups == []


def test_records_are_reused_wherever_the_files_lie(tmp_path, monkeypatch):
    settings = made_up.clevr(tmp_path)
    first = load_split(settings, "val")
    moved = changed(settings, source=str(shutil.move(settings.source, tmp_path / "moved")))
    monkeypatch.setattr(ClevrReader, "scenes", None)
    assert [s.expressions for s in load_split(moved, "val")] == [s.expressions for s in first]
    assert first[0].features is None


def test_what_the_first_release_prepared_is_reused(tmp_path, monkeypatch):
    """Its stamps were the files' names alone, since real ones hold only on one machine."""
    monkeypatch.setattr("data_pipelines.features.extractor.file_stamp", lambda path: path.name)
    cache = shutil.copytree(RELEASED / "cache", tmp_path / "cache")
    settings = DataSettings("clevr_ref", str(RELEASED / "data"), features="patch", patch_size=2)
    fresh = load_split(changed(settings, cache_dir=str(tmp_path / "fresh")), "val")
    monkeypatch.setattr(ClevrReader, "scenes", None)
    monkeypatch.setattr(PixelFeatures, "rows", None)
    stored = load_split(changed(settings, cache_dir=str(cache)), "val")
    assert len(stored) == 3
    np.testing.assert_equal(*([dataclasses.asdict(s) for s in each] for each in (stored, fresh)))


def test_a_changed_file_never_meets_stale_records(tmp_path):
    settings = made_up.clevr(tmp_path)
    load_split(settings, "val")
    with editing(tmp_path / EXPRESSIONS) as content:
        content["refexps"][1]["refexp"] = "shapes"
    assert load_split(settings, "val")[0].expressions[0].text == "shapes"


def test_prediction_gets_the_stored_features(tmp_path):
    settings = made_up.clevr(tmp_path, features="patch", patch_size=4)
    scene = load_split(settings, "val")[1]
    picture = read_image(open_reader(settings).image_folder() / scene.image)
    np.testing.assert_array_equal(scene.features, load_extractor(settings)(picture, scene.boxes))
    assert load_split(changed(settings, patch_size=2), "val")[1].features.shape == (
        2,
        12,
    )


def test_the_users_own_features(tmp_path):
    arrays = {f"CLEVR_val_{i}": np.full((2, 3), i, np.float16) for i in range(3)}
    settings = made_up.clevr(tmp_path, features=str(made_up.write_hdf5(tmp_path / "my.h5", arrays)))
    assert [s.features.tolist() for s in load_split(settings, "val")] == [
        array.tolist() for array in arrays.values()
    ]
    assert open_reader(settings).encoder.name == "my.h5"


def test_shapes_with_cogent(tmp_path):
    shapes = ShapesSettings(train_scenes=3, val_scenes=2, expressions_per_scene=2, cogent=True)
    settings = DataSettings("shapes", cache_dir=str(tmp_path), features="patch", shapes=shapes)
    assert open_reader(settings).default_splits == ("trainA", "valA")
    counts = prepare(settings)
    assert {s: c["expressions"] for s, c in counts.items()} == {"trainA": 6, "valA": 4, "valB": 4}
    reseeded = changed(settings, shapes=shapes.to_dict() | {"seed": 1})
    before, after = load_split(settings, "valB")[0], load_split(reseeded, "valB")[0]
    assert before.boxes.tolist() != after.boxes.tolist()
    assert (open_reader(settings).image_folder() / after.image).is_file()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"dataset": "clever"}, "unknown dataset 'clever'; the datasets are shapes"),
        ({"dataset": "shapes"}, "takes no data.source"),
        ({"source": ""}, "needs data.source"),
        ({"source": "no/such/folder"}, "no/such/folder does not exist"),
        ({"features": "pach"}, "unknown features 'pach'"),
        ({"features": "missing.h5"}, "missing.h5 does not exist"),
        ({"features": "release"}, "no features of its own"),
        ({"features": "patch", "patch_size": 0}, "patch_size"),
        ({"split_by": "unc"}, "no split scheme 'unc'"),
    ],
)
def test_bad_settings_are_refused(tmp_path, fields, message):
    with refused(message):
        load_split(changed(made_up.clevr(tmp_path), **fields), "val")


def test_an_unknown_split_is_refused_with_those_there_are(tmp_path):
    with refused("no split 'test'", "it has train, val"):
        load_split(made_up.clevr(tmp_path, ("train", "val")), "test")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"refexp_index": 2}, "two expressions with the id 2"),
        ({"program": [{"_output": [2]}]}, "expression 0 refers to object 2"),
        ({"program": [{"_output": [-1]}]}, "expression 0 refers to object -1"),
        ({"refexp": " "}, "expression 0 of image CLEVR_val_1 is empty"),
    ],
)
def test_bad_expressions_are_refused_and_nothing_is_cached(tmp_path, change, message):
    settings = made_up.clevr(tmp_path)
    with editing(tmp_path / EXPRESSIONS) as content:
        content["refexps"][0] |= change
    with refused(message):
        load_split(settings, "val")
    assert not [path for path in (tmp_path / "cache/clevr_ref/records").iterdir() if path.is_dir()]


def test_a_repeated_image_is_refused(tmp_path):
    settings = made_up.clevr(tmp_path)
    with editing(tmp_path / SCENES) as content:
        content["scenes"] *= 2
    with refused("two images with the id CLEVR_val_0"):
        load_split(settings, "val")


def test_a_public_layout_with_boxes_on_another_scale_is_refused(tmp_path):
    settings = made_up.refcoco(tmp_path, {"unc": [made_up.ref(1, 11, "val", (0, "cup"))]})
    with editing(tmp_path / "data/instances.json") as coco:
        coco["images"][0] |= {"width": 50, "height": 25}
    with refused("refcoco val", "outside the picture", "50 x 25"):
        load_split(settings, "val")
