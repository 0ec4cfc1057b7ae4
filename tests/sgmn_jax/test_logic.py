"""The rules against an enumeration of all worlds."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from refexp_core.batch import Steps
from refexp_core.layers import ExpressionGraph
from sgmn_jax.executor import execute
from sgmn_jax.logic_rules import (
    LogicRules,
    StepProbabilities,
    bearings,
    between,
    middle,
    nearest,
    select,
    transfer,
)
from tests.scenes import make_scene, tiny

RANDOM = np.random.default_rng(0)
N = 4
OTHERS = ~np.eye(N, dtype=bool)


@pytest.fixture(scope="module")
def graph():
    """One expression about four objects, with no filler: nodes and edges are in order."""
    return ExpressionGraph(tiny("logic").batch([make_scene("s", N, ["cube"])])[0])


def probability(holds, *chances):
    """That `holds` is true of independent events, given in groups."""
    flat, ends = np.concatenate(chances), np.cumsum([len(group) for group in chances])[:-1]
    worlds = map(np.array, itertools.product([False, True], repeat=len(flat)))
    return sum(np.where(w, flat, 1 - flat).prod() for w in worlds if holds(*np.split(w, ends)))


def test_transfer(graph):
    gamma, p = RANDOM.random((N, N)), RANDOM.random(N)
    wanted = [
        probability(lambda related, fits: (related & fits).any(), gamma[i, others], p[others])
        for i, others in enumerate(OTHERS)
    ]
    np.testing.assert_allclose(transfer(gamma[OTHERS], p, graph), wanted, atol=1e-5)


@pytest.mark.parametrize("places", [[1], [2], [4], [5], [1, 2], [2, 3, 4]])
def test_select(graph, places):
    before, p = RANDOM.random((N, N)), RANDOM.random(N)
    wanted = [
        probability(
            lambda first, fits: (first & fits).sum() + 1 in places, before[i, others], p[others]
        )
        for i, others in enumerate(OTHERS)
    ]
    rank = np.tile(np.isin(np.arange(1, 6), places), (N, 1))
    np.testing.assert_allclose(select(before[OTHERS], p, rank, graph), wanted, atol=1e-6)


@pytest.mark.parametrize("count", [1, 2])
def test_middle(count):
    before, p = RANDOM.random((2, 2, 5))

    def balanced(first, fits):
        return abs((fits & first).sum() - (fits & ~first).sum()) <= count

    wanted = [probability(balanced, *row) for row in zip(before, p, strict=True)]
    np.testing.assert_allclose(middle(before, p, np.full(2, count)), wanted, atol=1e-6)


def test_nearest():
    distance, p = RANDOM.random((2, 5))

    def chance(d):
        return probability(lambda fits: fits.any() and distance[fits].min() == d, p)

    wanted = sum(d * chance(d) for d in distance) / probability(np.any, p)
    np.testing.assert_allclose(nearest(distance[None], p[None]), [wanted], atol=1e-5)


def test_between_with_a_certain_second_set():
    query, offsets = RANDOM.normal(size=5), RANDOM.normal(size=(1, 3, 2))
    p, q, bearing = RANDOM.random(3), np.array([0.0, 1, 1]), bearings(offsets)
    gamma = np.array(jax.nn.sigmoid((bearing[0] * query[:4]) @ bearing[0].T + query[4]))

    def holds(related, fits):
        return (related.reshape(3, 3) & fits[:, None] & (q > 0) & ~np.eye(3, dtype=bool)).any()

    wanted = probability(holds, gamma.ravel(), p)
    np.testing.assert_allclose(between(query[None], bearing, p[None], q[None]), [wanted], atol=1e-5)


def run(graph, attention, source, continues, identity=False, either=False, rank=0, **more):
    """The objects stand in a row, at x = 0, 10, 30 and 70."""
    fields = np.broadcast_arrays(True, source, continues, identity, either, rank)
    *fields, rank = (np.repeat(field[:, None], N, 1) for field in fields)
    steps = Steps(*fields, rank[..., None] == np.arange(1, 4))
    steps = steps._replace(**{name: np.repeat(np.c_[x], N, 1) for name, x in more.items()})
    centres = jnp.array([[0.0, 0], [10, 0], [30, 0], [70, 0]])
    return execute(LogicRules(graph, centres - centres[:, None]), steps, attention, N)[0]


def test_a_negated_relation_and_a_negated_phrase(graph):
    node, gamma = RANDOM.random((4, N)), RANDOM.random((N, N))
    attention = StepProbabilities(node, *[np.tile(gamma[OTHERS], (4, 1))] * 2)
    last, edges = [False] * 3 + [True], [False, False, True, True]
    answer = run(graph, attention, [-1, -1, 0, 1], last, identity=last, negated=edges)

    def holds(own, related, landmark):
        return own[0] and not own[1] and not (related & landmark).any()

    wanted = [
        probability(holds, node[[3, 1], i], gamma[i, others], node[0, others])
        for i, others in enumerate(OTHERS)
    ]
    np.testing.assert_allclose(answer, wanted, atol=1e-5)


def certain(*nodes, **queries):
    """Attention under which j comes before i if it stands left of it."""
    j_is_left = np.tile(np.tri(N, k=-1)[OTHERS], (len(nodes), 1))
    queries = {k: np.tile(x, (len(nodes), N, *[1] * np.ndim(x))) for k, x in queries.items()}
    return StepProbabilities(np.array(nodes, float), j_is_left, j_is_left, **queries)


@pytest.mark.parametrize(
    ("nearness", "rank", "wanted"), [(99.0, 1, 1), (99.0, 2, 0), (-99.0, 1, 3)]
)
def test_an_ordinal_from_an_anchor_leaves_the_anchor_out(graph, nearness, rank, wanted):
    attention = certain([0, 0, 1, 0], [1, 1, 1, 1], nearness=nearness)
    answer = run(graph, attention, [-1, 0], False, rank=[0, rank], anchor=[False, True])
    np.testing.assert_allclose(answer, np.eye(N)[wanted], atol=1e-4)


@pytest.mark.parametrize(("fits", "wanted"), [([1, 0, 1, 1], [2]), ([1, 1, 1, 1], [1, 2])])
def test_the_middle_of_an_odd_and_of_an_even_number(graph, fits, wanted):
    answer = run(graph, certain(fits), [-1], False, rank=1, middle=[True])
    np.testing.assert_allclose(answer, np.eye(N)[wanted].sum(0), atol=1e-5)


@pytest.mark.parametrize(("negated", "wanted"), [(False, [0, 1, 0, 0]), (True, [1, 0, 1, 1])])
def test_between_two_nodes(graph, negated, wanted):
    attention = certain([0, 0, 1, 0], [1, 0, 0, 0], [1, 1, 1, 1], flanking=[-50.0, 0, 0, 0, 0])
    answer = run(graph, attention, [-1, -1, 0], False, second=[-1, -1, 1], negated=[negated] * 3)
    np.testing.assert_allclose(answer, wanted, atol=1e-4)


@pytest.mark.parametrize(("either", "join"), [(False, all), (True, any)])
def test_and_or_over_three_edges(graph, either, join):
    node, unused = RANDOM.random((6, N)), RANDOM.random((6, OTHERS.sum()))
    source, continues = [-1, -1, -1, 0, 1, 2], [False] * 4 + [True] * 2
    answer = run(graph, StepProbabilities(node, unused, unused), source, continues, True, either)
    wanted = [
        probability(lambda own, edges: own[0] and join(edges), node[5:, i], node[:3, i])
        for i in range(N)
    ]
    np.testing.assert_allclose(answer, wanted, atol=1e-6)


def test_an_ordinal_counts_among_the_objects_that_pass_the_edges(graph):
    # Objects 0 to 3 stand in a row. "The second thing from the left that is right of object 0."
    j_is_left = np.tri(N, k=-1)[OTHERS]
    attention = StepProbabilities(
        np.array([[1.0, 0, 0, 0], [1, 1, 1, 1]]), *[np.stack([j_is_left] * 2)] * 2
    )
    answer = run(graph, attention, source=[-1, 0], continues=False, rank=[0, 2])
    np.testing.assert_allclose(answer, [0, 0, 1, 0], atol=1e-5)

    distrusted = attention._replace(trust_edge=np.zeros((2, N)))
    answer = run(graph, distrusted, source=[-1, 0], continues=False, rank=[0, 2])
    np.testing.assert_allclose(answer, [0, 1, 0, 0], atol=1e-5)
