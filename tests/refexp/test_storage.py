"""Runs and exports under odd names, with flipped bits, and with sizes that were edited."""

import json
import shutil

import numpy as np
import pytest

import refexp
from refexp import InputError, checkpoints
from refexp.export import formats
from refexp.run import Run
from tests.refexp.training.runs import assert_same_weights, config, train
from tests.scenes import make_scenes, tiny_config

ODD = "exp [1] ** ?%20%s#é日本\\"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    train(folder / "run", steps=4)
    refexp.export_run(folder / "run", "safetensors", folder / "export")
    return folder


@pytest.fixture
def copy(stored, tmp_path):
    return shutil.copytree(stored, tmp_path / "copy")


def flip(file, place):
    content = bytearray(file.read_bytes())
    content[place] ^= 1
    file.write_bytes(content)


@pytest.mark.parametrize("name", [ODD, "a[b]", "a.__lock"])
def test_a_run_trains_and_resumes_under_any_name(stored, tmp_path, name):
    for steps in (2, 4):
        train(tmp_path / name / "run", steps=steps)
    assert_same_weights(tmp_path / name / "run", stored / "run")
    assert any((tmp_path / name / "run/tensorboard").iterdir())
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_the_cache_may_have_any_name(tmp_path):
    config = tiny_config("cnn")
    config.train.steps, config.data.cache_dir = 1, str(tmp_path / ODD)
    config.data.shapes.update(train_scenes=4, val_scenes=2)
    score = refexp.train(config, tmp_path / "run")["best_validation_score"]
    assert refexp.evaluate(tmp_path / "run")["accuracy"] == score
    assert any((tmp_path / ODD / "shapes/records").iterdir())


@pytest.mark.parametrize("format", formats.NAMES)
def test_an_export_may_have_any_name(stored, tmp_path, format):
    assert refexp.export_run(stored / "run", format, tmp_path / ODD)["largest_difference"] < 1e-4
    assert [path.name for path in tmp_path.iterdir()] == [ODD]


def test_a_save_that_reads_back_wrong_does_not_count(copy, monkeypatch):
    saved, write = Run.open(copy / "run").checkpoints, checkpoints._write
    zeros = {item: {"x": np.zeros(2)} for item in ("variables", "optimizer")}
    monkeypatch.setattr(checkpoints, "_write", lambda path, _, at: write(path, zeros, at))
    with pytest.raises(InputError, match=r"5 could not be saved .*read back differently"):
        saved.save(checkpoints.Progress(5), {"x": np.ones(2)}, {"x": np.ones(2)}, keep=1)
    assert saved.steps() == [4]


def test_a_flipped_bit_in_any_file_of_a_checkpoint_is_noticed(copy):
    saved = Run.open(copy / "run").checkpoints
    paths = [x for x in saved.folder.glob("4/*/**/*") if x.is_file() and x.stat().st_size]
    assert len(paths) > 8
    for path in paths:
        flip(path, path.stat().st_size // 2)
        with pytest.raises(InputError, match=r"4 is damaged .*checksum"):
            train(copy / "run", steps=4)
        flip(path, path.stat().st_size // 2)


def test_an_export_is_checked_but_may_gain_files(copy):
    (copy / "export/tuned.pt").write_text("mine")
    (copy / "export/README.md").write_text("my model card")
    assert_same_weights(copy / "export", copy / "run")
    flip(copy / "export/model.safetensors", -4)
    with pytest.raises(InputError, match=r"model\.safetensors does not match its checksum"):
        refexp.load(copy / "export")


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("config.json", lambda x: x["model"].update(width=9), "has the shape .* config"),
        ("vocabulary.json", lambda x: x["words"].append("zebra"), "vocabulary has .* words"),
        ("vocabulary.json", lambda x: x["words"].pop(), "vocabulary has .* words"),
    ],
)
def test_sizes_that_do_not_match_the_weights_are_refused(copy, name, change, message):
    run, scenes = copy / "run", make_scenes(10)
    content = json.loads((run / name).read_text())
    change(content)
    (run / name).write_text(json.dumps(content))
    longer, child = config(steps=6), config(init_from=str(run))
    longer.model.width = child.model.width = Run.open(run).model.width
    for use in (
        lambda: refexp.load(run),
        lambda: refexp.evaluate(run, scenes=scenes),
        lambda: refexp.export_run(run, "safetensors", copy / "new"),
        lambda: refexp.train(longer, run, scenes=scenes),
        lambda: refexp.train(child, copy / "new", scenes=scenes),
    ):
        with pytest.raises(InputError, match=message):
            use()


def test_a_url_is_no_folder(stored, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    url, weights = "gs://bucket/x", stored / "export/model.safetensors"
    for use in (
        lambda: train(url),
        lambda: refexp.train(config(), "run", scenes=make_scenes(3), profile=url),
        lambda: refexp.load(url),
        lambda: refexp.export_run(stored / "run", "safetensors", url),
        lambda: refexp.import_run(url, "run"),
        lambda: refexp.import_run(weights, url),
        lambda: refexp.import_run(weights, "run", vocabulary=url),
    ):
        with pytest.raises(InputError, match="is a URL"):
            use()
    assert not list(tmp_path.iterdir())
