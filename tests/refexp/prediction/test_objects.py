import json

import h5py
import numpy as np
import pytest
from PIL import Image

from data_pipelines import detector
from data_pipelines.features.extractor import PatchExtractor
from data_pipelines.features.resnet import ResNetExtractor
from data_pipelines.settings import DataSettings, ResNetSettings
from refexp import InputError
from refexp.config import complete
from refexp.prediction.objects import ObjectEncoder
from refexp.prediction.predictor import Predictor
from refexp_core.text.tokens import LabelVocabulary, Vocabulary
from tests.data_pipelines import made_up
from tests.refexp.prediction.runs import predictor_of, run_on
from tests.scenes import FEATURE_SIZE, tiny

PIXELS = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)
BOXES = [[5, 5, 20, 10], [30, 12, 10, 25]]
RESNET = "timm/resnet101.tv_in1k"
PATCHES = PatchExtractor(DataSettings("custom", patch_size=2))


def encoder(features="patch", **fields):
    return ObjectEncoder(run_on(12, features=features, patch_size=2, **fields))


def test_every_form_of_image_and_boxes_gives_the_same_features(tmp_path):
    picture = Image.fromarray(PIXELS)
    picture.save(tmp_path / "a.png")
    (tmp_path / "boxes.json").write_text(json.dumps(BOXES))
    turned = picture.transpose(Image.Transpose.ROTATE_90)
    turned.getexif()[0x0112] = 6
    expected = PATCHES(picture, np.array(BOXES, np.float32))
    entries = [{"bbox": tuple(box), "labels": ("cube",)} for box in BOXES]
    for image in (tmp_path / "a.png", picture, picture.convert("RGBA"), turned, PIXELS):
        for boxes in (BOXES, np.array(BOXES), entries, str(tmp_path / "boxes.json")):
            features = encoder().encode(image, boxes, None).scene.features
            np.testing.assert_array_equal(features, expected)


def test_boxes_past_the_edge_are_clipped():
    scene = encoder().encode(PIXELS, [[-5, 30, 20, 15]], None).scene
    assert scene.boxes.tolist() == [[0, 30, 15, 10]]


@pytest.mark.parametrize("name", ["f.npy", "f.h5"])
def test_ready_features_come_from_a_file(tmp_path, name):
    rows = np.arange(24).reshape(2, 12)
    Image.fromarray(PIXELS).save(tmp_path / "desk.png")
    np.save(tmp_path / "f.npy", rows)
    with h5py.File(tmp_path / "f.h5", "w") as file:
        file.update({"chair": -rows, "desk": rows})
    encoded = encoder("release").encode(tmp_path / "desk.png", BOXES, tmp_path / name)
    np.testing.assert_array_equal(encoded.scene.features, rows)


def test_a_datasets_features_go_by_id_and_not_by_file_name(tmp_path):
    source, boxes = tmp_path / "data", [made_up.LEFT, made_up.RIGHT]
    coco = made_up.coco_content()
    coco["images"][0]["file_name"], coco["images"][1]["file_name"] = "2.png", "1.png"
    made_up.write_json(source / "boxes.json", coco)
    arrays = {"1": np.full((2, 12), 1), "2": np.full((2, 12), 2)}
    own, copy = (made_up.write_hdf5(f / "features.h5", arrays) for f in (source, tmp_path))
    for name in ("2.png", "3.png"):
        made_up.write_picture(source / name, (200, 100))

    def first_feature(run, file, name="2.png", boxes=boxes):
        return run.encode(source / name, boxes, file).scene.features[0, 0]

    at_home, moved = encoder("release", source=str(source)), encoder("release")
    assert first_feature(at_home, own) == first_feature(moved, own) == 1
    assert first_feature(encoder(str(copy), source=str(source)), copy) == 1
    for run in (at_home, moved):
        with made_up.refused("may be that of the image with this id"):
            first_feature(run, copy)
    with made_up.refused("lists 3.png nowhere"):
        first_feature(at_home, own, "3.png")
    with made_up.refused("other boxes were given"):
        first_feature(at_home, own, boxes=boxes[::-1])


def test_a_pickle_is_not_opened(tmp_path):
    np.save(tmp_path / "f.npy", np.ones((2, 12), object))
    with pytest.raises(InputError, match=r"no whole \.npy file of numbers"):
        encoder("release").encode((60, 40), BOXES, tmp_path / "f.npy")


@pytest.mark.parametrize(
    ("features", "arguments", "cause"),
    [
        ("release", (PIXELS, BOXES, None), "trained on ready features .* 12 a box"),
        ("release", (PIXELS, None, np.ones((2, 12))), "need the boxes"),
        ("release", (PIXELS, BOXES, np.ones((2, 5))), r"\(2, 5\), not \(2, 12\)"),
        ("release", (PIXELS, BOXES, np.full((2, 12), np.nan)), "NaN"),
        ("labels", (PIXELS, BOXES, None), "box 0 has none"),
        ("labels", (PIXELS, BOXES, np.ones((2, 12))), "features are labels"),
        ("labels", ((60, 40), None, None), "nothing can be detected"),
        ("patch", ((60, 40), BOXES, None), "need the picture"),
        ("patch", (PIXELS / 255, BOXES, None), "give uint8"),
        ("patch", (PIXELS, [[1, 2, 3]], None), "box 0 .* not four finite numbers"),
        ("patch", (PIXELS, [[40, 20, 55, 35]], None), "look like corners"),
        ("patch", (["a.png", "b.png"], BOXES, None), "one image in each call"),
        ("patch", (("a.png", "b.png"), BOXES, None), "one image in each call"),
        ("patch", ("gs://bucket/a.png", BOXES, None), "is a URL"),
        ("patch", (PIXELS, "s3://bucket/boxes.json", None), "is a URL"),
        ("release", (PIXELS, BOXES, "https://example.com/f.npy"), "is a URL"),
        ("release", (PIXELS, BOXES, ["a.npy", "b.npy"]), "no array of numbers"),
        ("release", ((60.5, 40), BOXES, np.ones((2, 12))), "whole pixels"),
        ("patch", (PIXELS, BOXES * 300, None), "600 boxes; the limit is 512"),
    ],
)
def test_bad_input_is_refused_with_its_cause(features, arguments, cause):
    with pytest.raises(InputError, match=cause):
        encoder(features).encode(*arguments)


@pytest.mark.parametrize("features", ["release", RESNET])
def test_a_run_on_mganets_release_extracts_as_the_release_did(features, tmp_path, monkeypatch):
    (tmp_path / "train_refexp_detect_idx.h5").touch()
    asked = []

    def extract(self, *given):
        asked.append((self.data.features, self.data.resnet))
        return PATCHES(*given)

    monkeypatch.setattr(ResNetExtractor, "__call__", extract)
    data = {"dataset": "clevr_ref", "source": str(tmp_path), "features": features}
    run = run_on(12, **data, resnet={"pooling": "roi_align"})
    (tmp_path / "train_refexp_detect_idx.h5").unlink()  # as on another machine
    run.config = complete(run.config.to_dict())
    ObjectEncoder(run).encode(PIXELS, BOXES, None)
    assert asked == [(RESNET, ResNetSettings(jpeg_crops=True, mganet_normalization=True))]


def test_the_detector_loads_once_and_may_find_nothing(monkeypatch):
    loaded = []
    found = [
        detector.Detections(np.array(BOXES, np.float32), ("cat", "dog"), np.ones(2)),
        detector.Detections(np.zeros((0, 4), np.float32), (), np.ones(0)),
    ]
    monkeypatch.setattr(detector, "Detector", lambda n: loaded.append(n) or (lambda _: found.pop()))
    run = encoder()
    nothing, two = (run.encode(PIXELS, None, None).scene for _ in range(2))
    assert nothing.features.shape == (0, 12)
    assert (two.boxes.tolist(), two.labels) == (BOXES, (("cat",), ("dog",)))
    assert loaded == [detector.DEFAULT_DETECTOR]


def test_an_image_encoded_with_other_features_is_refused():
    encoded = encoder().encode(PIXELS, BOXES, None)
    encoder().check(encoded)
    with pytest.raises(InputError, match="encoded for a run on other features"):
        encoder(RESNET).check(encoded)


def test_a_run_on_labels_reads_them_from_the_boxes_and_names_the_unknown():
    labels = LabelVocabulary((*Vocabulary().names, "cube", "red"))
    assert len(labels) == FEATURE_SIZE
    predictor = Predictor(run_on(FEATURE_SIZE, labels, features="labels"), tiny("cnn").variables)
    boxes = [{"bbox": BOXES[0], "labels": ["cube", "red"]}, {"bbox": BOXES[1], "labels": ["cat"]}]
    prediction = predictor.predict((60, 40), "the cube", boxes)
    multi_hot = np.array([[0, 0, 0, 0, 1, 1], [0] * 6])
    expected = predictor_of("cnn").predict((60, 40), "the cube", BOXES, multi_hot)
    np.testing.assert_allclose(prediction.scores, expected.scores)
    assert prediction.unknown_labels == ["cat"]
