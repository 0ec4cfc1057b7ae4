import itertools

import numpy as np
import pytest

from refexp_core.layers import MASKED
from sgmn_jax import open_sets


@pytest.mark.parametrize("several", [-3.0, 0.4])
def test_the_probabilities_are_those_of_all_worlds(several):
    worlds = np.array([(*world, False) for world in itertools.product([False, True], repeat=3)])
    odds, several = np.tile([0.5, -1.0, 2.0, MASKED], (8, 1)), np.full(8, several)
    weights = np.exp(open_sets.log_likelihood(odds, several, worlds, worlds))
    assert weights.sum() == pytest.approx(1)
    np.testing.assert_allclose(open_sets.probabilities(odds, several)[0], weights @ worlds, 1e-5)


@pytest.mark.parametrize(
    ("odds", "several", "answer"),
    [
        ([3.0, 3.1, 2.9], -9, [1]),  # none has a probability of a half
        ([3.0, 3.1, -1.0], 9, [0, 1]),
        ([-0.5, -0.4, -0.6], 9, [1]),
        ([-2.0, -3.0, -2.5], -9, []),
        ([-2.0, -3.0, -2.5], 9, []),
        ([2000.0, 2000.0, 5.0], -9, [0]),
    ],
)
def test_the_answer_is_one_several_or_none(odds, several, answer):
    margins = open_sets.margins(np.array([[*odds, MASKED]]), np.array([several]))
    assert np.flatnonzero(margins[0] > 0).tolist() == answer
