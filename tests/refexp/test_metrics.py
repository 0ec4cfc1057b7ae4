import numpy as np

from refexp.evaluation.metrics import Answer, candidate_recall, summarise
from refexp_core.scene import Expression


def answer(logits, referents, is_set=False, **fields):
    logits = np.array(logits, float)
    return Answer(None, Expression("", "", referents, **fields), logits, logits, is_set)


def test_accuracy_overall_and_by_category():
    answers = [
        answer([1, 0], (0,), category="a"),
        answer([1, 0], (1,), category="a"),
        answer([-2, -1], (1,), category="b"),
    ]
    assert summarise(answers) == {
        "accuracy": 2 / 3,
        "count": 3,
        "by_category": {"a": {"accuracy": 0.5, "count": 2}, "b": {"accuracy": 1.0, "count": 1}},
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


def test_detected_boxes_count_any_good_overlap_and_every_miss():
    answers = [
        answer([0, 1], (0,), accepted=(0, 1)),
        answer([0, 1], (0,), accepted=(0,)),
        answer([0, 1], (), accepted=(), missed=1),
        answer([], (), accepted=(), missed=1),
    ]
    assert summarise(answers)["accuracy"] == 0.25
    assert candidate_recall(answers) == 0.5
    assert not answer([-1], (), is_set=True, accepted=(), missed=1).set_is_right
