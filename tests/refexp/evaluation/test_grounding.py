import dataclasses
import json

import numpy as np
import pytest

import refexp
from data_pipelines.examples import NoExamples
from refexp.config_files import load_config
from refexp.data import Data
from refexp.evaluation.metrics import Answer, summarise
from refexp_core.scene import Expression, Scene
from tests.data_pipelines.made_up_gqa import gqa

# Box 0 lies inside region 0. Of box 1, half is inside region 0 and a quarter inside region 1.
BOXES = [[0, 0, 10, 10], [10, 0, 20, 10], [50, 50, 10, 10]]
REGIONS = [[0, 0, 20, 20], [25, 0, 30, 30], [0, 0, 20, 20]]


def answer(regions, attention=(0.5, 0.4, 0.1), boxes=BOXES, referents=(), is_set=False):
    boxes = np.float32(boxes).reshape(-1, 4)
    expression = Expression("q", "?", referents, regions=regions)
    scene = Scene("i", 99, 99, boxes, (expression,), regions=np.float32(REGIONS))
    logits = np.log(attention) + 700
    return Answer(scene, expression, logits, logits, is_set)


@pytest.mark.parametrize(
    ("regions", "official", "distinct"),
    [
        ((0,), 70, 70),  # 0.5 * 1 + 0.4 * 1/2
        ((1,), 10, 10),  # 0.4 * 1/4
        ((0, 1, 0), 150, 80),  # a repeated region
        ((0, 2), 140, 140),  # two objects with one box are two regions
        ((), 0, 0),
    ],
)
def test_scores_worked_out_by_hand(regions, official, distinct):
    assert answer(regions).grounding() == pytest.approx((official, distinct))


def test_no_candidates_and_boxes_without_area_score_nothing():
    assert answer((0,), attention=[], boxes=[]).grounding() == (0, 0)
    flat = answer((0,), attention=[0.75, 0.25], boxes=[[5, 5, 0, 3], BOXES[0]])
    assert flat.grounding() == pytest.approx((25, 25))


@pytest.mark.parametrize("is_set", [False, True])
def test_the_mean_is_over_all_questions_and_accuracy_over_those_with_a_target(is_set):
    summary = summarise(
        [answer((0, 1, 0), referents=(0,), is_set=is_set), answer((), is_set=is_set)]
    )
    assert summary["grounding_score"] == pytest.approx(75)
    assert summary["grounding_score_distinct"] == pytest.approx(40)
    assert (summary["grounding_count"], summary["count"], summary["accuracy"]) == (2, 1, 1)
    assert summary.get("set_count") == (1 if is_set else None)


def test_a_question_without_a_target_never_teaches_the_answer_none():
    scene = dataclasses.replace(answer((0,)).scene, features=np.ones((3, 2), np.float32))
    data = Data(load_config("logic:shapes,small"))
    assert data.selector(training=True).model.answers_with_sets
    with pytest.raises(NoExamples, match=r"left out: 1 \(no referent\)$"):
        data.training([scene])


def test_accuracy_by_difficulty():
    def graded(difficulty, referent):
        expression = Expression("", "dog", (referent,), difficulty=difficulty)
        return Answer(answer(()).scene, expression, np.array([1, 0]), np.array([1, 0]), False)

    groups = summarise([graded(1, 0), graded(2, 0), graded(3, 1)])["by_difficulty"]
    figures = {name: (group["accuracy"], group["count"]) for name, group in groups.items()}
    assert figures == {"1": (1, 1), "2": (1, 1), "3": (0, 1), "2+": (0.5, 2)}


@pytest.mark.parametrize(
    ("model", "features"),
    [
        ("cnn", "labels"),
        *(
            pytest.param(model, features, marks=pytest.mark.slow)
            for model, features in [("mganet", "release"), ("sgmn", "labels"), ("logic", "labels")]
        ),
    ],
)
def test_a_run_is_evaluated_on_every_question(tmp_path, model, features):
    source = gqa(tmp_path, splits=("train", "val")).source
    fields = {"data.source": source, "data.features": features, "train.steps": "2"}
    refexp.train(load_config(f"{model}:gqa,small", fields), tmp_path / "run")
    summary = refexp.evaluate(tmp_path / "run", predictions=tmp_path / "answers.json")
    assert (summary["grounding_count"], summary["count"], summary["left_out"]) == (4, 1, {})
    assert summary["boxes"] == ("detected" if features == "release" else "ground_truth")
    answers = json.loads((tmp_path / "answers.json").read_text())
    scores = [answers[key]["grounding_score"] for key in ("01", "1", "2", "3")]
    assert summary["grounding_score"] == pytest.approx(sum(scores) / 4)
    assert scores[0] > 0 == scores[2] == scores[3]
    if features == "labels":  # the question names both candidates, so all attention counts
        assert answers["01"]["grounding_score_distinct"] == pytest.approx(100)
