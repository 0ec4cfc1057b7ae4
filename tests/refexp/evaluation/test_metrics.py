import itertools

import numpy as np
import pytest

from refexp.evaluation.metrics import Answer, candidate_recall, summarise
from refexp_core.scene import Expression, Scene

SCENE = Scene("", 9, 9, np.ones((4, 4)))


def answer(logits, referents, is_set=False, **fields):
    logits = np.array(logits, float)
    return Answer(SCENE, Expression("", "dog", referents, **fields), logits, logits, is_set)


def test_accuracy_overall_and_by_category():
    answers = [
        answer([1, 0], (0,), category="a"),
        answer([1, 0], (1,), category="a"),
        answer([-2, -1], (1,), category="b"),
    ]
    one_image = {"interval": [0, 1], "chance": 0.5}
    overall = {"accuracy": 2 / 3, "count": 3, **one_image}
    assert summarise(answers) == overall | {
        "by_category": {
            "a": {"accuracy": 0.5, "count": 2, **one_image},
            "b": {"accuracy": 1.0, "count": 1, **one_image},
        },
        "by_kind": {"other": overall},
    }


def test_sets_must_be_exact():
    answers = [
        answer([2, 1, -1], (0, 1), is_set=True),
        answer([2, 1, -1], (0,), is_set=True),  # the likeliest is right, the set is not
        answer([-1, -2, -3], (), is_set=True),
        answer([1, -2, -3], (), is_set=True),
    ]
    summary = summarise(answers)
    assert (summary["accuracy"], summary["count"]) == (1.0, 1)
    assert (summary["set_accuracy"], summary["set_count"]) == (0.5, 4)
    assert (summary["none_accuracy"], summary["none_count"]) == (0.5, 2)


def test_one_candidate_an_image_is_right_by_chance():
    summary = summarise([answer([1], (0,), is_set=True)])
    assert summary["chance"] == summary["set_chance"] == 1


def test_chance_is_the_mean_over_all_guesses():
    truths = [(4, (1,)), (3, (0, 2)), (3, ()), (2, (0,))]
    expected = []
    for (count, referents), (_, other) in itertools.product(truths, repeat=2):
        guesses = itertools.combinations(range(count), len(other))
        expected.append(np.mean([guess == referents for guess in guesses]))
    summary = summarise([answer([0] * count, referents, True) for count, referents in truths])
    assert summary["set_chance"] == pytest.approx(np.mean(expected))
    assert (summary["chance"], summary["none_chance"]) == ((1 / 4 + 1 / 2) / 2, 1 / 4)


def test_detected_boxes_count_any_good_overlap_and_every_miss():
    answers = [
        answer([0, 1], (0,), accepted=(0, 1)),
        answer([0, 1], (0,), accepted=(0,)),
        answer([0, 1], (), accepted=(), missed=1),
        answer([], (), accepted=(), missed=1),
    ]
    assert summarise(answers)["accuracy"] == 0.25
    assert summarise(answers)["chance"] == (1 + 1 / 2) / 4
    assert candidate_recall(answers) == 0.5
    assert not answer([-1], (), is_set=True, accepted=(), missed=1).set_is_right
