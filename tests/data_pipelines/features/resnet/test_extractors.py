import json

import jax
import numpy as np
import pytest

from data_pipelines.features import load_extractor, resnet
from data_pipelines.settings import DataSettings, ResNetSettings
from refexp_core.errors import InputError
from refexp_core.scene import Scene
from tests.data_pipelines.made_up import RELEASED, refused

BOX = np.array([[10.5, 5, 50, 40.25]], np.float32)


@pytest.fixture(scope="module", params=["crop", "roi_align"])
def extractor(request, pretrained):
    return pretrained(18, request.param, (1, 2), 32)


def random_boxes(count):
    return np.random.default_rng(count).uniform(0, 48, (count, 4)).astype(np.float32)


def test_features_do_not_depend_on_the_other_boxes(extractor, picture):
    boxes = random_boxes(19)
    alone = np.concatenate([extractor(picture, box[None]) for box in boxes])
    np.testing.assert_array_equal(extractor(picture, boxes), alone)
    assert len(np.unique(alone, axis=0)) == len(boxes)


def test_a_dataset_fills_batches_across_images(pretrained, picture, tmp_path, monkeypatch):
    single, batched = (pretrained(18, "crop", (1, 2), 32) for _ in range(2))
    batched.crops_at_once, shapes, average = 4, [], resnet._average
    picture.save(tmp_path / "a.png")
    counts = [1, 2, 9, 3, 2]
    scenes = [Scene("a", *picture.size, random_boxes(n), image="a.png") for n in counts]
    with monkeypatch.context() as patch:
        patch.setattr(resnet, "_average", lambda x: shapes.append(len(x[0])) or average(x))
        stored = list(batched.source(tmp_path).rows(scenes))
    assert shapes == [4] * 5  # for 17 crops; image by image it would take 7
    for scene, rows in zip(scenes, stored, strict=True):
        alone = np.concatenate([batched(picture, box[None]) for box in scene.boxes])
        np.testing.assert_array_equal(rows, alone)
        np.testing.assert_allclose(rows, single(picture, scene.boxes), atol=1e-4)


@pytest.mark.parametrize(("on_cpu", "size", "crops"), [(1, 320, 1), (0, 320, 32), (0, 1024, 4)])
def test_only_an_accelerator_gets_batches(pretrained, monkeypatch, on_cpu, size, crops):
    monkeypatch.setattr(resnet, "on_cpu", lambda: on_cpu)
    assert pretrained(18, "crop", (1,), size).crops_at_once == crops


def test_a_dataset_gets_the_features_of_a_prediction(extractor, picture, tmp_path):
    picture.save(tmp_path / "a.png")
    [rows] = extractor.source(tmp_path).rows([Scene("a", *picture.size, BOX, image="a.png")])
    np.testing.assert_array_equal(rows, extractor(picture, BOX))


def test_each_of_several_stages_has_a_root_mean_square_of_one(extractor, picture):
    features = extractor(picture, BOX)
    assert (features.shape, features.dtype, extractor.size) == ((1, 192), np.float32, 192)
    assert [np.mean(x**2) for x in np.split(features[0], [64])] == pytest.approx([1, 1], abs=1e-5)


@pytest.mark.parametrize(
    ("box", "same_as"),
    [
        ([80, -10, 50, 40], [80, 0, 16, 30]),
        ([21.5, 7.5, 0, 0], [21.5, 7.5, 1, 1]),
        ([500, 500, 10, 10], [95, 63, 1, 1]),
    ],
)
def test_a_box_is_clipped_and_keeps_a_pixel(extractor, picture, box, same_as):
    first, second = extractor(picture, np.array([box, same_as], np.float32))
    assert np.isfinite(first).all()
    np.testing.assert_array_equal(first, second)


def test_no_boxes_give_no_rows(extractor, picture):
    assert extractor(picture, np.zeros((0, 4))).shape == (0, extractor.size)


def test_new_sizes_and_counts_compile_nothing_after_five_shapes(extractor, picture, caplog):
    for shape in [(20, 40), (20, 30), (20, 20), (30, 20), (40, 20)]:
        extractor(picture.resize(shape), BOX)
    shapes = [(1, 1), (1, 900), (900, 1), (640, 480), (333, 500), (97, 101)]
    with jax.log_compiles():
        for count, shape in zip([1, 2, 7, 16, 17, 40], shapes, strict=True):
            assert np.isfinite(extractor(picture.resize(shape), random_boxes(count))).all()
        assert "Compiling" not in caplog.text
        jax.jit(lambda x: x + 1)(0)
        assert "Compiling" in caplog.text


def fingerprint(name="timm/resnet18.a1_in1k", **fields):
    extractor = load_extractor(DataSettings("", features=name, resnet=ResNetSettings(**fields)))
    return json.dumps(extractor.fingerprint, sort_keys=True)


def test_the_fingerprint_changes_with_each_setting_the_weights_and_their_config(folder_with):
    changes = [{}, {"pooling": "roi_align"}, {"stages": (2,)}, {"size": 64}, {"jpeg_crops": True}]
    changes += [{"mganet_normalization": True}, {"name": "timm/resnet50.a1_in1k"}]
    changes += [{"name": folder_with({"mean": [0.5] * 3})}]
    assert len({fingerprint(**each) for each in changes}) == len(changes)
    assert fingerprint(folder_with({})) == fingerprint()


def test_features_of_the_first_release_keep_their_fingerprint():
    stored = (RELEASED / "resnet_identity.json").read_text()
    assert fingerprint(mganet_normalization=True) == stored.strip()


@pytest.mark.parametrize("config", [{"std": [1, 1, 0]}, {"mean": [0.5]}, {"mean": "grey"}, []])
def test_a_bad_normalization_is_refused(folder_with, config):
    with refused("config.json"):
        fingerprint(folder_with(config))


@pytest.mark.parametrize(
    "fields",
    [
        {"pooling": "max"},
        {"stages": ()},
        {"stages": 3},
        {"stages": (0, 1)},
        {"stages": (3, 3)},
        {"size": 8},
        {"size": 10**6},
        {"jpeg_crops": True, "pooling": "roi_align"},
    ],
)
def test_a_bad_setting_is_named(fields):
    with pytest.raises(InputError, match=f"data.resnet.{next(iter(fields))} must be"):
        ResNetSettings(**fields)
