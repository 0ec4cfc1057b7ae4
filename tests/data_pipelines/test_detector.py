import json
import sys

import numpy as np
import pytest
from PIL import Image

from data_pipelines import hub
from data_pipelines.boxes import pairwise_iou
from data_pipelines.detector import DEFAULT_DETECTOR, Detector
from data_pipelines.images import read_image
from refexp_core.errors import InputError

FILES = [hub.CONFIG, "preprocessor_config.json", hub.WEIGHTS]


def variant(folder, **config):
    """The default detector in `folder`, on small inputs, with these changes to its config."""
    pytest.importorskip("transformers")
    source = hub.model_folder(DEFAULT_DETECTOR, FILES)
    small = {"size": {"shortest_edge": 320, "longest_edge": 533}}
    for file, changes in zip(FILES, [config, small], strict=False):
        (folder / file).write_text(json.dumps(json.loads((source / file).read_text()) | changes))
    (folder / hub.WEIGHTS).symlink_to(source / hub.WEIGHTS)
    return str(folder)


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    return Detector(variant(tmp_path_factory.mktemp("detr")))


def test_it_finds_both_cats_in_a_photograph(excerpts, detector):
    picture = read_image(excerpts / "coco_images/COCO_train2014_000000581249.jpg")
    found = detector(picture)
    cats = found.boxes[np.array(found.classes) == "cat"]
    on_the_suitcase, on_the_floor = [229, 62, 251, 151], [15, 318, 192, 304]
    assert (pairwise_iou(np.array([on_the_suitcase, on_the_floor]), cats).max(1) > 0.8).all()
    assert (found.boxes >= 0).all()
    assert (found.boxes[:, :2] + found.boxes[:, 2:] <= np.add(picture.size, 1e-3)).all()
    assert found.scores.tolist() == sorted(found.scores, reverse=True)
    assert found.scores.min() > detector.threshold


def test_a_blank_picture_has_no_objects(detector):
    found = detector(Image.new("RGB", (300, 3)))
    assert (found.boxes.shape, found.classes, found.scores.shape) == ((0, 4), (), (0,))


def test_a_sliver_is_refused(detector):
    with pytest.raises(InputError, match="5000 x 1 is too thin"):
        detector(Image.new("RGB", (5000, 1)))


@pytest.mark.slow
def test_the_default_loads_and_runs_quietly(capfd):
    pytest.importorskip("transformers")
    hub.model_folder(DEFAULT_DETECTOR, FILES)
    capfd.readouterr()
    Detector()(Image.new("RGB", (300, 30)))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"model_type": "yolos"}, "not a plain DETR"),
        ({"dilation": True}, "not an undilated ResNet"),
        ({"num_queries": 7}, "do not fit its config, as in .*query_position"),
    ],
)
def test_another_model_is_refused(tmp_path, config, cause):
    with pytest.raises(InputError, match=cause):
        Detector(variant(tmp_path, **config))


@pytest.mark.parametrize("package", ["torch", "transformers"])
def test_without_the_extra_it_says_how_to_install_it(monkeypatch, package):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(InputError, match=r'pip install "\.\[detect\]"'):
        Detector()


@pytest.mark.parametrize("threshold", [-0.1, 1, 70, float("nan")])
def test_the_threshold_is_a_probability(threshold):
    with pytest.raises(InputError, match="threshold"):
        Detector(threshold=threshold)
