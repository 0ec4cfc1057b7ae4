import json
import shutil

import h5py
import numpy as np
import pytest

from data_pipelines.prepare import load_split
from data_pipelines.readers import open_reader
from data_pipelines.settings import DataSettings
from refexp_core.scene import Expression
from refexp_core.text.tokens import split_like_mganet_release
from tests.data_pipelines import made_up
from tests.data_pipelines.made_up import LEFT, RIGHT, changed, editing, prepare, read, refused

EXPRESSIONS = "data/refexps/clevr_ref+_val_refexps.json"
SCENES = "data/scenes/clevr_ref+_val_scenes.json"


def test_the_official_layout(tmp_path):
    first, second, third = read(made_up.clevr(tmp_path), "val")
    assert (first.id, first.image) == ("CLEVR_val_0", "images/val/CLEVR_val_0.png")
    assert first.boxes.tolist() == [LEFT, RIGHT]
    assert first.labels[0] == ("cube", "large", "red", "metal")
    assert first.expressions == (Expression("1", "things", (0, 1), "zero_hop"),)
    assert [e.referents for e in second.expressions] == [(1,), ()]
    assert third.expressions == ()


def test_cogent_files_are_found_by_their_ending(tmp_path):
    splits = ["trainA", "valA", "valB"]
    settings = made_up.clevr(tmp_path, splits, "clevr_cogent", prefix="clevr_ref+_cogent")
    assert open_reader(settings).splits() == splits
    assert open_reader(settings).default_splits == ("trainA", "valA")
    assert read(settings, "valB")[0].id == "CLEVR_valB_0"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (made_up.truncate, "truncated"),
        (lambda path: path.write_text(""), "truncated"),
        (lambda path: path.write_text('{"questions": [1]}'), "holds no JSON list of"),
        (lambda path: path.write_bytes(b"\xff\xfe"), "not UTF-8"),
        (lambda path: path.unlink(), "no file named"),
    ],
)
@pytest.mark.parametrize("name", [EXPRESSIONS, SCENES])
def test_damaged_files_are_named(tmp_path, name, damage, message):
    settings = made_up.clevr(tmp_path)
    damage(tmp_path / name)
    with refused(name.rpartition("+")[2], message):
        read(settings, "val")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"image_filename": "other.png"}, "is about other.png"),
        ({"program": [{}]}, "lacks the key '_output'"),
        ({"refexp": None}, "None is not text"),
    ],
)
def test_bad_expressions_are_named(tmp_path, change, message):
    settings = made_up.clevr(tmp_path)
    with editing(tmp_path / EXPRESSIONS) as content:
        content["refexps"][2] |= change
    with refused("expression 2 of", message):
        read(settings, "val")


def test_the_real_excerpt(excerpts, tmp_path):
    settings = DataSettings(
        "clevr_ref", str(excerpts / "clevr_ref_renders"), cache_dir=str(tmp_path), features="patch"
    )
    scenes = load_split(settings, "val")
    referents = [len(e.referents) for scene in scenes for e in scene.expressions]
    assert (len(scenes), len(referents), referents.count(1)) == (40, 1788, 701)
    # Boxes, labels and pixels line up if red objects are red in the middle.
    middles = np.concatenate([s.features.reshape(-1, 16, 16, 3)[:, 8, 8] for s in scenes])
    colours = np.array([labels[2] for scene in scenes for labels in scene.labels])
    assert (middles[colours == "red"].argmax(axis=1) == 0).mean() > 0.9


@pytest.fixture
def release(reference, tmp_path):
    source = str(reference / "mganet" / "data")
    return DataSettings(
        "clevr_ref", source, cache_dir=str(tmp_path), features="timm/resnet101.tv_in1k"
    )


def test_the_feature_release(release, reference):
    folder = reference / "mganet"
    scenes = load_split(release, "val")
    expected = json.loads((folder / "expected.json").read_text())["expressions"]
    assert [(s.id, e.text, e.referents) for s in scenes for e in s.expressions] == [
        (e["image"], e["text"], (e["target"],)) for e in expected
    ]
    assert scenes[0].boxes[0].tolist() == [253, 70, 59, 59]  # first in the file, with the key "4"

    vocabulary = json.loads((folder / "data/vocab.json").read_text())
    with h5py.File(folder / "data/test_refexp_detect_idx.h5") as token_ids:
        for scene in scenes:
            for expression, row in zip(scene.expressions, token_ids[scene.id], strict=True):
                tokens = split_like_mganet_release(expression.text)
                assert [vocabulary[token] for token in tokens] == row[row > 0][1:-1].tolist()
    with h5py.File(folder / "data/resnet101_val_gt.h5") as features:
        np.testing.assert_array_equal(scenes[2].features, features[scenes[2].id])
    assert list(prepare(release)) == ["val"]
    assert open_reader(release).encoder.name == "release"


@pytest.mark.parametrize("features", ["labels", "patch", "timm/resnet18.a1_in1k"])
def test_the_feature_release_has_only_its_own_features(release, features):
    with refused("no images or labels", features):
        load_split(changed(release, features=features), "val")


def test_answers_that_do_not_match_the_releases_expressions(release, tmp_path):
    copy = shutil.copytree(release.source, tmp_path / "copy", copy_function=shutil.copyfile)
    with editing(copy / "test_refexp_answer_detect.json") as answers:
        answers["CLEVR_val_000001"].popitem()
    with refused("CLEVR_val_000001", "1 answers for 2 expressions"):
        read(changed(release, source=str(copy)), "val")
