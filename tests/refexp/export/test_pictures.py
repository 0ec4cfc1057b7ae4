"""From a picture and a sentence to a box, in processes that have neither JAX nor refexp."""

import dataclasses
import functools
import json
import re
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
import torch
from PIL import Image

import refexp
import refexp_core
from benchmarks.exports import agreement, exported_answers, own_answers, photo_questions
from data_pipelines.features import load_extractor
from data_pipelines.features.resnet import ResNetExtractor
from refexp import InputError
from refexp.checkpoints import Progress
from refexp.export import formats
from refexp.run import Run
from refexp.training.start import initial_variables
from refexp_core.exported.encoders import input_size
from refexp_core.inputs import InputMaker
from refexp_core.pytorch import load_model
from tests.refexp.export.trained import documented, without_jax
from tests.scenes import batcher_of, make_scenes, new_run, tiny_config

PHOTO = str(Path(__file__).parents[3] / "docs/images/astronaut.jpg")
BOXES = [[10.5, 20, 200, 150], [220, 40.25, 90, 260], [0, 300, 30, 30]]
TEXTS = ["the red cube left of a ball", "the second one of the zebras from left"]
RESNET = {"features": "timm/resnet18.a1_in1k", "resnet.size": 64}
ENCODERS = {
    "patch": {"features": "patch", "patch_size": 4},
    "form_and_color": {"features": "form_and_color", "patch_size": 4},
    "crop": RESNET | {"resnet.stages": (1, 2), "resnet.jpeg_crops": True},
    "roi_align": RESNET | {"resnet.stages": (2,), "resnet.pooling": "roi_align"},
}
FORMATS = ["torch", "onnx"]
slow = functools.partial(pytest.param, marks=pytest.mark.slow)


@pytest.fixture(scope="module")
def run_on(tmp_path_factory):
    """Saves SGMN-Logic with random weights on one of `ENCODERS`, once."""

    @functools.cache
    def save(name):
        config, folder = tiny_config("logic"), tmp_path_factory.mktemp(name)
        config.data.update_from_flattened_dict(ENCODERS[name])
        size = load_extractor(config.data).size
        scenes = [
            dataclasses.replace(scene, features=np.ones((len(scene.boxes), size), np.float32))
            for scene in make_scenes(3)
        ]
        run = new_run(config, scenes, folder)
        run.save()
        variables = initial_variables(run.model, batcher_of(run, scenes).whole(), seed=0)
        run.checkpoints.save(Progress(step=1), variables, {"unused": np.zeros(1)}, keep=1)
        return folder, refexp.load(folder)

    return save


def assert_same_scores(found, wanted):
    counts = agreement(found, wanted)
    assert counts["same_candidates"] == counts["same_parse"] == len(wanted)
    assert counts["largest_score_difference"] < 1e-3
    for ours, theirs in zip(found, wanted, strict=True):
        # Random weights give small scores, which any features would come within 1e-3 of.
        scores = ([entry["score"] for entry in x["ranking"]] for x in (ours, theirs))
        np.testing.assert_allclose(*scores, rtol=1e-3)
        assert (ours["set"], ours["unknown_words"]) == (theirs["set"], theirs["unknown_words"])


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("name", ["patch", "crop", slow("form_and_color"), slow("roi_align")])
def test_it_gives_the_runs_scores(run_on, name, format, tmp_path):
    (run, predictor), export = run_on(name), tmp_path / "export"
    assert refexp.export_run(run, format, export, start="boxes")["start"] == "boxes"
    questions = [(PHOTO, TEXTS, BOXES)]
    found, _ = exported_answers(export, questions)
    assert_same_scores(found, own_answers(predictor, questions))
    assert found[1]["unknown_words"] == ["zebras"]

    assert ("resnet18" if "resnet.size" in ENCODERS[name] else "4 x 4") in readme(export)
    with pytest.raises(InputError, match="holds no detector: give the boxes"):
        refexp_core.load(export).predict(PHOTO, TEXTS[0])
    with pytest.raises(InputError, match="no rule for 'not'"):
        refexp_core.load(export).predict(PHOTO, "the cubes that are not red", BOXES)


@pytest.mark.slow
@pytest.mark.parametrize("format", FORMATS)
def test_it_detects_as_the_run_does(run_on, format, tmp_path):
    (run, predictor), export = run_on("patch"), tmp_path / "export"
    assert refexp.export_run(run, format, export)["start"] == "picture"
    Image.open(PHOTO).crop((0, 0, 400, 150)).save(tmp_path / "a.png")
    questions = [(str(tmp_path / "a.png"), TEXTS, None)]
    wanted = own_answers(predictor, questions)
    assert wanted[0]["ranking"]
    assert_same_scores(exported_answers(export, questions)[0], wanted)
    for file in [*export.glob("detector.*"), *export.glob("detector/*")]:
        for path in (Path.home(), Path(refexp.__file__).parents[1]):
            assert bytes(path) + b"/" not in file.read_bytes()


def test_the_detectors_input_has_the_size_that_transformers_gives_it():
    from transformers.image_transforms import get_size_with_aspect_ratio

    sizes = np.random.default_rng(0).integers(30, 2000, (2000, 2)).tolist()
    for width, height in [*sizes, (800, 800), (800, 1333), (1333, 500), (1334, 100)]:
        theirs = get_size_with_aspect_ratio((height, width), 800, 1333)
        assert input_size(width, height, 800, 1333) == theirs[::-1]


def test_a_wrong_encoder_fails_the_check_and_leaves_nothing(run_on, monkeypatch, tmp_path):
    run, _ = run_on("crop")
    monkeypatch.setattr(formats.load("torch"), "renamed_from_timm", str)  # leaves random weights
    with pytest.raises(InputError, match="the exported resnet differs from the run's"):
        refexp.export_run(run, "torch", tmp_path / "export", start="boxes")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("format", "file"), [("torch", "model.pt"), ("onnx", "model.onnx")])
def test_a_cut_file_is_named(run_on, format, file, tmp_path):
    export = tmp_path / "export"
    refexp.export_run(run_on("patch")[0], format, export, start="boxes")
    (export / file).write_bytes((export / file).read_bytes()[:-99])
    with pytest.raises(InputError, match=f"cannot load .*{file}"):
        refexp_core.load(export).predict(PHOTO, TEXTS[0], BOXES)


def test_a_missing_encoder_names_the_way_around(run_on, monkeypatch, tmp_path):
    def missing(self):
        raise InputError("no such ResNet")

    run, _ = run_on("crop")
    monkeypatch.setattr(ResNetExtractor, "weights", property(missing))
    with pytest.raises(InputError, match=r"no such ResNet\. With --start=features"):
        refexp.export_run(run, "torch", tmp_path / "export")
    with pytest.raises(InputError, match="unknown start 'pixels'"):
        refexp.export_run(run, "torch", tmp_path / "export", start="pixels")
    with pytest.raises(InputError, match="cannot start from the picture, since stablehlo starts"):
        refexp.export_run(run, "stablehlo", tmp_path / "export", start="picture")


def readme(export):
    return " ".join((export / "README.md").read_text().split())


@pytest.mark.slow
def test_the_bundled_model_finds_the_same_boxes(excerpts, tmp_path):
    """One test for both formats, since a new cache takes a minute to embed the listed names."""
    export, predictor = tmp_path / "export", refexp.load()
    [(file, sentences, _)] = photo_questions(str(excerpts / "photos"), 1, False, predictor)
    questions = [(file, sentences[::2], None)]
    wanted = own_answers(predictor, questions)
    for format in FORMATS:
        refexp.export_run(format=format, output=export)
        counts = agreement(exported_answers(export, questions)[0], wanted)
        assert counts["same_parse"] == 5
        assert counts["with_a_box"] >= 4 and counts["same_box_at_iou_0.9"] >= 4  # bfloat16 may tip

        if format == "onnx":  # the examples are the same for both
            shutil.copy(PHOTO, export / "photo.jpg")
            own = re.search(r"```python\n(.*?)```", (export / "README.md").read_text(), re.DOTALL)
            code = own[1].replace("print", "") + documented("From a picture to a box")
            assert len(without_jax(code, export)) == 4
        shutil.rmtree(export)  # up to 2 GB


@pytest.mark.slow
@pytest.mark.parametrize("format", ["stablehlo", "saved_model"])
def test_the_bundled_model_goes_to_the_other_formats_from_encoded_inputs(format, tmp_path):
    result = refexp.export_run(format=format, output=tmp_path / "export")
    assert result["start"] == "features" and result["largest_difference"] < 1e-4
    assert np.load(tmp_path / "export/example.npz")["scores"].max() > 0.05
    assert "starts at encoded inputs" in readme(tmp_path / "export")


@pytest.mark.slow
def test_the_bundled_model_has_jaxs_loss_in_pytorch(tmp_path):
    refexp.export_run(format="torch", output=tmp_path / "export", start="features")
    maker, run = InputMaker.open(tmp_path / "export"), Run.open("bundled")
    images = json.loads((tmp_path / "export/example.json").read_text())
    referents = np.array([[1, 0, 0, 0], [0, 1, 0, 1], [0, 0, 0, 0]], bool)
    batch = maker.batch(images, pairs=True)._replace(referents=referents)
    wanted = run.model.loss(jax.jit(run.model.apply)(run.variables(), batch), batch)
    model = load_model(tmp_path / "export")
    decay = run.model.affinity_decay * model.affinity.square()  # JAX adds it only in training
    loss = model.loss(model(maker(images)), torch.tensor(referents)) - decay
    np.testing.assert_allclose(loss.detach(), wanted, rtol=1e-3)
    loss.sum().backward()
    assert all(x.grad.isfinite().all() for x in model.parameters() if x.grad is not None)
