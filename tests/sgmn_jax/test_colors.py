import dataclasses

import jax
import numpy as np
import pytest

from refexp_core.errors import InputError
from refexp_core.layers import ExpressionGraph
from sgmn_jax.logic_scene import color_difference
from tests.scenes import FEATURE_SIZE, Tiny, make_scene, tiny

FORM, COLOR = np.s_[:, :-3], np.s_[:, -3:]
SCENE = make_scene("a", 5, ["the red cube", "red", "cube"])


@pytest.fixture(scope="module")
def model():
    return Tiny("logic", color_features=3)


def with_other(part):
    features = SCENE.features.copy()
    features[part] += 1
    return dataclasses.replace(SCENE, features=features)


def test_a_phrase_is_the_product_of_its_words(model):
    both, red, cube = model.scores([SCENE]).values()
    np.testing.assert_allclose(both, red * cube, atol=1e-5)


@pytest.mark.parametrize(("gate", "read", "ignored"), [(50.0, COLOR, FORM), (-50.0, FORM, COLOR)])
def test_a_word_that_has_settled_reads_one_part_alone(model, monkeypatch, gate, read, ignored):
    variables = jax.tree.map(np.copy, model.variables)
    variables["params"]["attend_words"]["of_color"]["bias"][:] = gate
    monkeypatch.setattr(model, "variables", variables)
    usual, same, changed = (
        model.scores([scene])["a.0"] for scene in (SCENE, with_other(ignored), with_other(read))
    )
    np.testing.assert_allclose(same, usual, atol=1e-6)
    assert np.abs(changed - usual).max() > 1e-4


def test_an_edge_knows_whether_the_hues_differ():
    hues = np.float32([[1, 0, 0], [0.9, 0.1, 0], [0, 1, 0], [0, 0, 0], [0, 0, 0.1]])
    scene = make_scene("a", 5, ["cube"])
    scene.features[COLOR] = hues
    images = ExpressionGraph(tiny("logic").batch([scene])[0]).images
    real = np.asarray(images.edges.real)
    differ = np.asarray(color_difference(images, 3))[real, 0] > 0
    paint = np.array([0, 0, 1, 2, 2])
    senders, receivers = (np.asarray(ends)[real] for ends in (images.senders, images.receivers))
    np.testing.assert_array_equal(differ, paint[senders] != paint[receivers])


def test_colour_cannot_take_all_the_features():
    with pytest.raises(InputError, match="color_features must be below"):
        Tiny("logic", color_features=FEATURE_SIZE)
