"""What must hold for every model."""

import dataclasses

import jax
import numpy as np
import pytest

from refexp.training.step import loss_and_gradients
from refexp_core.batch import Batch, Steps
from tests.scenes import ALL_MODELS, TEXTS, make_scene, make_scenes, tiny

pytestmark = pytest.mark.parametrize("name", ALL_MODELS)
differentiate = jax.jit(loss_and_gradients, static_argnums=0)
KEY = jax.random.key(0)


def assert_close(actual, wanted, atol=1e-5):
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=atol, rtol=0), actual, wanted)


def awkward_scenes():
    hidden = make_scene("hidden", 4, TEXTS[:2])
    hidden.boxes[1] = 0
    return [make_scene("lone", 1, TEXTS[:3]), hidden, make_scene("terse", 3, ["cube"])]


def test_scores_depend_on_neither_padding_nor_batch(name):
    scenes = make_scenes(3) + awkward_scenes()
    together = tiny(name).scores(scenes, grow=3)
    assert np.ptp(together["s2.0"]) > 1e-4
    one = dataclasses.replace(scenes[2], expressions=scenes[2].expressions[:1])
    assert_close(tiny(name).scores([one])["s2.0"], together["s2.0"])
    assert all(np.isfinite(scores).all() for scores in together.values())


def test_scores_follow_the_objects_when_they_are_reordered(name):
    scenes = make_scenes(3) + awkward_scenes()
    before = tiny(name).scores(scenes, grow=3)
    order = np.array([3, 0, 4, 2, 1])
    scene = scenes[2]
    scenes[2] = dataclasses.replace(scene, boxes=scene.boxes[order], features=scene.features[order])
    after = tiny(name).scores(scenes, grow=3)
    for expression in scene.expressions:
        assert_close(after[expression.id], before[expression.id][order])


def test_training_ignores_padding_and_survives_awkward_scenes(name):
    model, scenes = tiny(name), make_scenes(3) + awkward_scenes()
    packed = differentiate(model.model, model.variables, model.batch(scenes)[0], KEY)
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(packed))
    padded = model.batch(scenes, grow=2)[0]._replace(packing=None)
    assert_close(differentiate(model.model, model.variables, padded, KEY), packed, atol=2e-4)


def test_passes_through_jax_export_with_open_sizes(name):
    model = tiny(name)
    small = model.batch(make_scenes(2))[0]._replace(packing=None)
    phrases = f"{len(model.run.preprocessor.phraser.roles)}*s"
    steps = small.steps and Steps(*["e, s"] * 5, "e, s, r")
    tokens = f"e, {phrases if steps else 1}, l"
    sizes = Batch("i, n, _", "i, n, _", "i, _", "i, n", "e", "e", tokens, tokens, "e, n", steps)
    arrays, structure = jax.tree.flatten(small)

    def scores(*arrays):
        return model.model.apply(model.variables, structure.unflatten(arrays)).scores

    specs = jax.export.symbolic_args_specs(arrays, jax.tree.leaves(sizes))
    exported = jax.export.deserialize(jax.export.export(jax.jit(scores))(*specs).serialize())
    other = model.batch(make_scenes(3) + awkward_scenes(), grow=3)[0]
    wanted = model.apply(model.variables, other).scores
    assert_close(exported.call(*jax.tree.leaves(other._replace(packing=None))), wanted)
