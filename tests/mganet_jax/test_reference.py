"""The authors' own outputs, through the real reader and batcher."""

import json

import jax
import numpy as np
import pytest
from flax.traverse_util import flatten_dict
from safetensors.numpy import load_file

from data_pipelines.prepare import load_split
from data_pipelines.settings import DataSettings
from mganet_jax import MGANet
from mganet_jax.release import from_release, release_names
from refexp.training.step import loss_and_gradients
from refexp_core import boxes
from refexp_core.batching.batcher import Batcher, Preprocessor
from refexp_core.text.phrasing import Phraser
from refexp_core.text.tokens import Vocabulary
from tests.scenes import examples_of, expressions_of


@pytest.fixture(scope="module")
def expected(reference):
    return json.loads((reference / "mganet/expected.json").read_text())


@pytest.fixture(scope="module")
def scenes(reference, tmp_path_factory):
    source, cache = reference / "mganet/data", tmp_path_factory.mktemp("cache")
    data = DataSettings("clevr_ref", str(source), cache_dir=str(cache), features="release")
    return load_split(data, "val")


@pytest.fixture(scope="module")
def batch(reference, scenes):
    ids = json.loads((reference / "mganet/data/vocab.json").read_text())
    known = Preprocessor(
        Phraser("mganet_release"), Vocabulary(sorted(ids, key=ids.get)), None, 1024
    )
    return Batcher(examples_of(scenes, known.phraser), known, pairs=True).whole()


def load(reference, expected, name, batch):
    sizes = expected[name]["opt"]
    model = MGANet(
        vocabulary_size=sizes["vocab_size"],
        embedding_size=sizes["word_embedding_size"],
        word_size=sizes["word_vec_size"],
        lstm_size=sizes["rnn_hidden_size"],
        width=sizes["jemb_dim"],
        steps=sizes["rounds"],
        pool_length=expected["longest_expression"],
    )
    like = jax.eval_shape(model.init, jax.random.key(0), batch)
    return model, from_release(load_file(reference / f"mganet/weights_{name}.safetensors"), like)


def assert_scores(scores, wanted, scenes):
    assert len(expressions_of(scenes)) == 10
    for found, row in zip(scores, wanted, strict=True):
        np.testing.assert_allclose(found[: len(row)], row, atol=1e-5, rtol=0)


def test_reader_gives_the_expressions_and_targets(expected, scenes):
    read = [(scene.id, e.referents) for scene in scenes for e in scene.expressions]
    assert read == [(e["image"], (e["target"],)) for e in expected["expressions"]]


def test_locations(expected, scenes):
    first, box = expected["first_image"], scenes[0].boxes
    absolute = boxes.absolute_location(box, np.array([480.0, 320.0]))
    np.testing.assert_allclose(absolute, first["absolute_location"], atol=1e-6)
    relative = boxes.relative_location(box[:, None], box[None])[~np.eye(len(box), dtype=bool)]
    np.testing.assert_allclose(relative, first["relative_location"], atol=1e-6)


@pytest.mark.parametrize("name", ["T0", "T3"])
def test_scores_and_loss(reference, expected, scenes, batch, name):
    model, variables = load(reference, expected, name, batch)

    @jax.jit
    def run(variables, batch):
        trained, _ = model.apply(variables, batch, train=True, mutable=["batch_stats"])
        return model.apply(variables, batch).scores, trained.scores, model.loss(trained, batch)

    evaluation, training, losses = run(variables, batch)
    assert_scores(evaluation, expected[name]["eval_scores"], scenes)
    assert_scores(training, expected[name]["train_scores"], scenes)
    assert losses.mean() == pytest.approx(expected[name]["train_loss"], abs=1e-5)


def test_every_gradient(reference, expected, batch):
    model, variables = load(reference, expected, "T3", batch)
    differentiate = jax.jit(loss_and_gradients, static_argnums=0)
    loss, gradients, _ = differentiate(model, variables, batch, jax.random.key(0))
    assert loss == pytest.approx(expected["T3"]["train_loss"], abs=1e-5)

    theirs = load_file(reference / "mganet/gradients_T3.safetensors")
    ours = flatten_dict(gradients)
    assert {name for path in ours for name in release_names(path)} == set(theirs)
    wanted = flatten_dict(from_release(theirs, {"params": gradients})["params"])
    for path, gradient in ours.items():
        np.testing.assert_allclose(gradient, wanted[path], atol=2e-6, rtol=0, err_msg=str(path))
