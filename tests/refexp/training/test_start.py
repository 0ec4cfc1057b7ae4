"""First weights from GloVe and from another run."""

import dataclasses

import jax
import numpy as np
import pytest

from refexp import InputError
from refexp.checkpoints import Progress
from refexp.settings import Settings
from refexp.training import inherit, start
from refexp.training.glove import with_glove
from refexp_core.text.tokens import Vocabulary
from tests.scenes import make_scene, make_scenes, tiny_config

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


def settings_of(model, **fields):
    config = tiny_config(model, **fields)
    config.data.features = "labels"
    return Settings.from_dict(config.to_dict())


def first_batch(run, scenes):
    return next(iter(run.batcher().once(scenes))).batches[0]


@pytest.mark.parametrize("model", ["mganet", "sgmn"])
def test_a_grown_run_starts_with_its_parents_scores(tmp_path, model):
    old, settings = labelled(make_scenes(2), "cube", "ball"), settings_of(model)
    parent = start.new_run(tmp_path, settings, old)
    weights = start.first_weights(parent, first_batch(parent, old), None)
    parent.checkpoints.save(Progress(step=1), weights, {"count": np.zeros(())}, keep=1)

    new = labelled([make_scene("new", 3, ["an aardvark"])], "aardvark")
    child = start.new_run(tmp_path / "child", dataclasses.replace(settings, seed=1), new, parent)
    assert child.encoder.words.names[: len(parent.encoder.words)] == parent.encoder.words.names
    assert "aardvark" in child.encoder.words
    assert child.feature_size == parent.feature_size + 1

    batch = first_batch(child, old)
    scores = jax.jit(child.model.apply)(start.first_weights(child, batch, parent), batch).scores
    wanted = jax.jit(parent.model.apply)(weights, first_batch(parent, old)).scores
    np.testing.assert_allclose(scores, wanted, atol=1e-5)


def test_a_parent_of_other_sizes_is_refused_by_field(tmp_path):
    parent = start.new_run(tmp_path, settings_of("mganet"), labelled(make_scenes(1), "cube"))
    with pytest.raises(InputError, match=r"set its model\.width=8$"):
        inherit.check_fits(parent, settings_of("mganet", width=9, dropout=0.5))
