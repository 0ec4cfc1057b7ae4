"""Predictions, reports and figures replace earlier ones, and nothing else."""

import json
import shutil

import pytest

import refexp
from refexp.evaluation import report
from tests.refexp.prediction.runs import predict, shapes_run
from tests.scenes import TEXTS, make_scene


@pytest.fixture
def run(tmp_path_factory, tmp_path):
    return shutil.copytree(shapes_run(tmp_path_factory)[0].folder, tmp_path / "run")


@pytest.mark.parametrize("output", ["predictions", "report"])
def test_eval_overwrites_no_file_of_a_run_or_a_dataset(run, tmp_path, output):
    boxes, link, hard, folder = (tmp_path / name for name in ("boxes.json", "a", "b", "c"))
    boxes.write_text(json.dumps({"images": [], "annotations": []}, indent=0))
    link.symlink_to(boxes)
    hard.hardlink_to(run / "config.json")
    folder.symlink_to(run)
    (run / "graphs.jsonl").touch()
    stored = [path for path in run.rglob("*") if path.is_file()]
    for path in [boxes, link, hard, folder / "run.json", *stored]:
        before = path.read_bytes()
        with pytest.raises(refexp.InputError, match="is not overwritten"):
            refexp.evaluate(run, **{output: path})
        assert path.read_bytes() == before


def test_eval_replaces_its_own_outputs(run, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "GALLERY_SIZE", 1)
    outputs = {"predictions": tmp_path / "answers.json", "report": run / "report.html"}
    outputs["predictions"].touch()
    summary = refexp.evaluate(run, **outputs)
    for path in outputs.values():
        path.write_text(path.read_text() + "stale")
    assert refexp.evaluate(run, **outputs) == summary
    assert not any(path.read_text().endswith("stale") for path in outputs.values())
    with pytest.raises(refexp.InputError, match="cannot both go to"):
        refexp.evaluate(run, predictions=tmp_path / "both", report=run / "../both")


@pytest.mark.parametrize("suffix", [".png", ".pdf", ".svg"])
def test_a_figure_replaces_only_a_figure(tmp_path, suffix):
    first, second = predict("cnn", make_scene("two", 2, []), TEXTS[:2])
    figure, picture, link = (tmp_path / f"{name}{suffix}" for name in "abc")
    first.save_figure(figure)
    before = figure.read_bytes()
    second.save_figure(figure)
    assert figure.read_bytes() != before

    first.figure().savefig(picture)
    link.symlink_to(picture)
    for path in (picture, link):
        with pytest.raises(refexp.InputError, match="is not overwritten"):
            first.save_figure(path)


def test_a_figure_that_is_the_input_is_kept(run, tmp_path):
    image = tmp_path / "figure.png"
    predict("cnn", make_scene("two", 2, []), TEXTS[0]).save_figure(image)
    predictor = refexp.load(run)
    prediction = predictor.predict(predictor.encode(image, [[9, 9, 90, 90]]), "the cube")
    with pytest.raises(refexp.InputError, match="would overwrite the input"):
        prediction.save_figure(image)
