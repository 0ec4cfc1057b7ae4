import numpy as np
import pytest
from scipy import stats

from refexp.evaluation.intervals import interval, paired_test


def simulated(random, images, truth):
    """Images of 1 to 12 sentences. Two outcomes of an image have a correlation of a third."""
    names = np.repeat(np.arange(images), random.integers(1, 13, images))
    ease = random.beta(2 * truth, 2 * (1 - truth), images)[names]
    return names.astype(str).tolist(), (random.random(len(names)) < ease).tolist()


def coverage(images, truth, trials, by_image=True):
    random, covered = np.random.default_rng(1), 0
    for _ in range(trials):
        names, right = simulated(random, images, truth)
        low, high = interval(names if by_image else range(len(right)), right)
        covered += low <= truth <= high
    return covered / trials


def test_intervals_cover_the_truth_95_times_in_100():
    assert 0.93 <= coverage(200, 0.75, 600) <= 0.97


@pytest.mark.parametrize(("images", "truth"), [(40, 0.95), (10, 0.5)])
def test_with_few_images_or_errors_they_err_on_the_wide_side(images, truth):
    assert 0.94 <= coverage(images, truth, 300) <= 0.995


def test_resampling_sentences_would_not():
    assert coverage(200, 0.75, 200, by_image=False) < 0.85


def test_independent_outcomes_get_wilsons_interval():
    right = [True] * 700 + [False] * 300
    expected = stats.binomtest(700, 1000).proportion_ci(method="wilson")
    assert interval(range(1000), right) == pytest.approx(list(expected), abs=0.001)


def test_a_perfect_score_has_a_width_and_nothing_has_no_interval():
    low, high = interval([str(i // 5) for i in range(100)], [True] * 100)
    assert 0.8 < low < 0.85 and high == 1
    assert interval([], []) is None


def test_the_order_of_the_outcomes_makes_no_difference():
    names, right = simulated(np.random.default_rng(0), 50, 0.7)
    assert interval(names, right) == interval(names[::-1], right[::-1])


@pytest.mark.parametrize("sentences", [1, 6])
def test_where_an_images_outcomes_agree_the_p_value_is_mcnemars_over_images(sentences):
    pairs = np.repeat([(1, 0)] * 15 + [(0, 1)] * 6 + [(1, 1)] * 79, sentences, axis=0)
    result = paired_test(np.arange(len(pairs)) // sentences, *pairs.T.astype(bool))
    assert result["difference"] == pytest.approx(0.09)
    assert result["p_value"] == pytest.approx(stats.binomtest(15, 21).pvalue)


def test_equal_models_are_told_apart_5_times_in_100_at_most():
    random, results = np.random.default_rng(2), []
    for _ in range(200):
        names, first = simulated(random, 100, 0.7)
        second = random.random(len(names)) < random.beta(1.4, 0.6, 100)[np.array(names, int)]
        results.append(paired_test(names, first, second))
    assert 0.01 < np.mean([result["p_value"] < 0.05 for result in results]) < 0.085
    ends = np.array([result["difference_interval"] for result in results])
    assert 0.91 < np.mean((ends[:, 0] <= 0) & (ends[:, 1] >= 0)) < 0.985
