"""The rules against an enumeration of all worlds."""

import itertools

import numpy as np
import pytest

from refexp_core.batch import Steps
from refexp_core.layers import ExpressionGraph
from sgmn_jax.executor import execute
from sgmn_jax.logic_rules import LogicRules, StepProbabilities, select, transfer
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


@pytest.mark.parametrize("k", [1, 2, 4, 5])
def test_select(graph, k):
    before, p = RANDOM.random((N, N)), RANDOM.random(N)
    wanted = [
        probability(lambda first, fits: (first & fits).sum() == k - 1, before[i, others], p[others])
        for i, others in enumerate(OTHERS)
    ]
    rank = np.tile(np.arange(1, 6) == k, (N, 1))
    np.testing.assert_allclose(select(before[OTHERS], p, rank, graph), wanted, atol=1e-6)


def run(graph, attention, source, continues, identity=False, either=False, rank=0):
    fields = np.broadcast_arrays(True, source, continues, identity, either, rank)
    *fields, rank = (np.repeat(field[:, None], N, 1) for field in fields)
    steps = Steps(*fields, rank[..., None] == np.arange(1, 4))
    return execute(LogicRules(graph), steps, attention, N)[0]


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
