"""What the authors' reference outputs leave out."""

import jax
import numpy as np
import pytest

from refexp_core.batch import Steps
from refexp_core.layers import ImageGraph
from sgmn_jax.executor import execute
from sgmn_jax.modules import SGMNRules, StepAttention, nearest_neighbours, norm
from tests.scenes import TEXTS, Tiny, make_scene, tiny

RANDOM = np.random.default_rng(0)
NEIGHBOURS = np.array([[1, 2], [0, 3], [3, 1], [2, 0]])
ATTENTION = StepAttention(RANDOM.uniform(-2, 2, (7, 4)), RANDOM.random(7), RANDOM.random((7, 4, 2)))
NO = np.zeros(7, bool)
# Three leaves, a node with an edge to each of them, and a step of padding.
THREE_EDGES = Steps(
    mask=np.arange(7) < 6,
    source=np.array([-1, -1, -1, 0, 1, 2, 0]),
    continues=np.array([0, 0, 0, 0, 1, 1, 0], bool),
    identity=np.arange(7) == 5,
    either=NO,
    rank=NO[:, None],
)


@pytest.mark.parametrize(
    ("merge", "reduce", "use_norm"),
    [("sum", np.sum, True), ("max", np.max, True), ("min", np.min, True), ("sum", np.sum, False)],
)
def test_three_edges_on_a_node_merge_at_once(merge, reduce, use_norm):
    def scale(x):
        return x / max(abs(x).max(), 1) if use_norm else x

    leaves = [scale(ATTENTION.subject[step]) for step in range(3)]
    moved = [(ATTENTION.gamma[3 + k] * leaves[k][NEIGHBOURS]).sum(1) for k in range(2)] + [
        leaves[2]
    ]
    edges = [
        scale(ATTENTION.subject[3 + k] + ATTENTION.beta_rel[3 + k] * scale(moved[k]))
        for k in range(3)
    ]
    answer, _ = execute(SGMNRules(NEIGHBOURS, merge, use_norm), THREE_EDGES, ATTENTION, objects=4)
    np.testing.assert_allclose(answer, scale(reduce(edges, axis=0)), atol=1e-5)


def test_norm_divides_by_the_largest_magnitude_without_a_gradient_through_it():
    x = np.array([1.0, -4.0, 2.0])
    np.testing.assert_allclose(norm(x), x / 4)
    np.testing.assert_allclose(jax.jacobian(norm)(x), np.eye(3) / 4)
    np.testing.assert_allclose(norm(x / 8), x / 8)


def test_a_lone_object_has_no_relations():
    model = tiny("sgmn")
    batch, _ = model.batch([make_scene("lone", 1, TEXTS[1:2])], grow=1)
    maps = model.apply(model.variables, batch).maps
    assert not maps["relation"].any()
    beta, look, loc = maps["module_weights"][0, 1], maps["look"][0, 1, 0], maps["loc"][0, 1, 0]
    wanted = np.clip(beta[0] * look + beta[1] * loc, -1, 1)
    assert maps["step_maps"][0, 1, 0] == pytest.approx(wanted, abs=1e-6)


def test_equally_near_neighbours_go_by_index():
    scene = make_scene("s", 4, TEXTS[:1])
    scene.boxes[:] = [[50, 90, 10, 10], [50, 50, 10, 10], [90, 50, 10, 10], [10, 50, 10, 10]]
    neighbours = nearest_neighbours(ImageGraph(tiny("sgmn").batch([scene])[0]), count=2)
    assert neighbours.objects[1].tolist() == [0, 2]


def test_without_transfer_and_location_boxes_do_not_matter():
    model, scene = Tiny("sgmn", transfer=False, location=False), make_scene("s", 4, TEXTS[1:2])
    before = model.scores([scene])
    scene.boxes[:] = scene.boxes[::-1]
    np.testing.assert_equal(model.scores([scene]), before)
    assert not {"relation", "loc"} & set(model.variables["params"])
