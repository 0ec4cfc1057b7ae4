import dataclasses

import jax
import numpy as np
import pytest

from tests.scenes import TEXTS, Tiny, make_scene, make_scenes, tiny


def test_returns_every_map_and_the_scores_after_each_step():
    model = tiny("mganet")
    batch, _ = model.batch([make_scene("s", 4, TEXTS[:2])], grow=1)
    output = jax.device_get(model.apply(model.variables, batch))
    maps = {name: value[:2] for name, value in output.maps.items()}
    for name in ("word_attention", "module_weights", "att", "loc"):
        np.testing.assert_allclose(maps[name].sum(-1), 1, atol=1e-6)
    for name in ("rel_vis", "rel_loc"):
        np.testing.assert_allclose(maps[name].sum(-1), [[1, 1, 1, 1, 0]] * 2, atol=1e-6)
        assert not maps[name].diagonal(axis1=1, axis2=2).any()
    np.testing.assert_array_equal(maps["step_scores"][:, -1], output.scores[:2])

    one_step = jax.jit(model.model.clone(steps=1).apply)(model.variables, batch)
    np.testing.assert_allclose(maps["step_scores"][:, 1], one_step.scores[:2], atol=1e-6)


@pytest.mark.parametrize("modules", [("att",), ("loc", "rel_loc")])
def test_ablations_have_only_their_modules(modules):
    model = Tiny("mganet", modules=modules)
    assert set(model.variables["params"]) & {"att", "loc", "rel_vis", "rel_loc"} == set(modules)
    assert np.ptp(model.scores(make_scenes(1))["s0.0"]) > 0


def test_an_empty_box_hardly_moves_the_rest_of_a_training_batch():
    model, scenes = tiny("mganet"), make_scenes(12)
    train = jax.jit(
        lambda batch: model.model.apply(model.variables, batch, train=True, mutable=True)
    )
    boxes = scenes[0].boxes.copy()
    boxes[1] = 0
    outputs = []
    for first in (scenes[0], dataclasses.replace(scenes[0], boxes=boxes)):
        batch, rows = model.batch([first, *scenes[1:]])
        outputs.append(train(batch)[0].maps["module_scores"][rows["s11.0"], -1])
    assert np.corrcoef(*outputs)[0, 1] > 0.95
