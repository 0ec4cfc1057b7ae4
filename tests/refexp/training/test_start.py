"""First weights from GloVe and from another run."""

import dataclasses

import jax
import numpy as np
import pytest

import refexp
from refexp import InputError
from refexp.checkpoints import Progress
from refexp.cli.main import main
from refexp.config_files import load_config
from refexp.data import Data
from refexp.training import start
from refexp.training.glove import with_glove
from refexp_core.text.tokens import Vocabulary
from tests.scenes import make_scene, make_scenes, new_run, tiny_config

WORDS = Vocabulary([*Vocabulary().names, ".", "cube", "red"])


def glove(tmp_path, content):
    (tmp_path / "glove.txt").write_bytes(content)
    table = np.random.default_rng(0).normal(size=(len(WORDS), 2)).astype(np.float32)
    return with_glove(table, WORDS, tmp_path / "glove.txt")


@pytest.mark.parametrize("first", [b"", b"\xef\xbb\xbf", b"3 2\n"])
@pytest.mark.parametrize("newline", [b"\n", b" \r\n\r\n"])
def test_glove_vectors_replace_their_words_rows(tmp_path, first, newline):
    lines = [b"red 0.01 0.02", b". . . 9 9", b"sky 5 5", b". 0.03 0.04"]
    table = glove(tmp_path, first + newline.join(lines))
    np.testing.assert_allclose(table[WORDS.ids(["red", "."])], [[0.01, 0.02], [0.03, 0.04]])
    assert 0 < abs(table[WORDS.ids(["cube"])]).max() < 0.1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"sky 1 2\nred 1 2 3", r"line 2.*3 numbers, but model\.embedding_size is 2"),
        (b"red 1 nan", "line 1.*NaN"),
        (b"sky 1 2", "none of the training words"),
        (b"PK\x03\x04\xff\xfe", "not UTF-8"),
    ],
)
def test_bad_glove_files_are_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        glove(tmp_path, content)


def labelled(scenes, *names):
    def label(scene):
        labels = tuple((names[i % len(names)],) for i in range(len(scene.boxes)))
        return dataclasses.replace(scene, labels=labels, features=None)

    return [label(scene) for scene in scenes]


def on_labels(model, **fields):
    config = tiny_config(model, **fields)
    config.data.features = "labels"
    return config


def whole_batch(run, scenes):
    return run.batcher(Data(run.config).training(scenes).examples).whole()


@pytest.mark.parametrize("model", ["mganet", "sgmn"])
def test_a_grown_run_starts_with_its_parents_scores(tmp_path, model):
    old, config = labelled(make_scenes(2), "cube", "ball"), on_labels(model)
    parent = new_run(config, old, tmp_path)
    weights = start.first_weights(parent, whole_batch(parent, old), None)
    parent.save()
    parent.checkpoints.save(Progress(step=1), weights, {"count": np.zeros(())}, keep=1)

    config.seed, config.train.init_from = 1, str(tmp_path)
    child = new_run(config, labelled([make_scene("new", 3, ["an aardvark"])], "aardvark"))
    ours, theirs = child.preprocessor, parent.preprocessor
    assert ours.words.names[: len(theirs.words)] == theirs.words.names
    assert "aardvark" in ours.words
    assert ours.feature_size == theirs.feature_size + 1

    batch = whole_batch(child, old)
    scores = jax.jit(child.model.apply)(start.first_weights(child, batch, parent), batch).scores
    wanted = jax.jit(parent.model.apply)(weights, whole_batch(parent, old)).scores
    np.testing.assert_allclose(scores, wanted, atol=1e-5)


def test_a_parent_of_other_sizes_is_refused_by_field():
    parent = new_run(on_labels("mganet"), labelled(make_scenes(1), "cube"))
    with pytest.raises(InputError, match=r"set its model\.width=8$"):
        start.check_fits(parent, on_labels("mganet", width=9, dropout=0.5))


def test_spellings_of_a_label_are_one_label_in_a_new_run():
    scenes = labelled(make_scenes(1), "Cup", "cup", "ball")
    run = new_run(on_labels("cnn"), scenes)
    assert run.preprocessor.labels.names[4:] == ("ball", "cup")
    assert whole_batch(run, scenes).features[0, :, 4:].tolist() == [[0, 1], [0, 1], [1, 0]]


@pytest.mark.parametrize(
    "command",
    [
        "train --config=sgmn:shapes",
        "train --config=cnn_lstm:shapes",
        "sweep --table=sgmn_1 --data=shapes",  # whose first row needs no word vectors
    ],
)
def test_a_papers_recipe_is_refused_without_glove_before_any_work(tmp_path, capsys, command):
    with pytest.raises(SystemExit):
        main([*command.split(), f"--workdir={tmp_path}/run", f"--config.data.cache_dir={tmp_path}"])
    [line] = capsys.readouterr().err.splitlines()
    assert "--config.text.glove=" in line and "--config.text.require_glove=false" in line
    assert {path.name for path in tmp_path.iterdir()} <= {"compiled"}


@pytest.mark.parametrize("model", [pytest.param("sgmn", marks=pytest.mark.slow), "cnn_lstm"])
def test_a_papers_recipe_runs_without_glove_when_told_to(tmp_path, model):
    config = load_config(f"{model}:shapes", {"text.require_glove": "false", "train.steps": "1"})
    assert refexp.train(config, tmp_path, scenes=make_scenes(2))["step"] == 1
