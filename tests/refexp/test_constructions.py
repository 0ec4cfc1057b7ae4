"""A run executes the constructions that it was trained on, and says so where it cannot."""

import dataclasses
import functools

import numpy as np
import pytest

import refexp
from refexp import InputError
from refexp.prediction.predictor import Predictor
from refexp.run import Run
from refexp.training.start import initial_variables
from refexp_core.inputs import InputMaker
from refexp_core.text.constructions import CONSTRUCTIONS
from refexp_core.text.graph import Edge, LanguageGraph, Node
from refexp_core.text.parser import parse
from refexp_core.text.phrasing import Phraser, noun_phrases
from tests.refexp.export.trained import as_image
from tests.refexp.prediction.runs import MODELS, predict, predictor_of
from tests.scenes import BY_CONSTRUCTION, batcher_of, make_scene, make_scenes, new_run, tiny_config

SCENE = make_scene("all", 5, BY_CONSTRUCTION.values())
NOT = BY_CONSTRUCTION["negation"]


@functools.cache
def predictor_with_rules():
    run = new_run(tiny_config("logic"), [*make_scenes(3), SCENE])
    batch = batcher_of(run, [SCENE]).whole()
    return Predictor(run, initial_variables(run.model, batch, seed=0))


def answer(query):
    return predictor_with_rules().predict((320, 300), query, SCENE.boxes, SCENE.features)


@pytest.mark.parametrize("name", CONSTRUCTIONS)
def test_a_run_keeps_the_rules_that_its_training_uses(name):
    run = new_run(tiny_config("logic"), [make_scene("one", 3, [BY_CONSTRUCTION[name]])])
    assert set(run.facts()["rules"]) - {"union"} == {name} - {"union"}


def test_not_gives_the_complement():
    left, not_left, red, not_red = answer(
        ["left of the red ball", "not left of the red ball", "red", "not red"]
    )
    np.testing.assert_allclose(left.scores + not_left.scores, 1, atol=1e-4)
    np.testing.assert_allclose(red.scores + not_red.scores, 1, atol=1e-4)


def test_a_union_is_either_of_its_members():
    cubes, balls, both = (x.scores for x in answer(["cubes", "balls", "the cubes and the balls"]))
    np.testing.assert_allclose(both, 1 - (1 - cubes) * (1 - balls), atol=1e-4)


@pytest.mark.parametrize("model", MODELS)
def test_a_run_without_the_rule_refuses_a_negation(model):
    cause = "its training had no such" if model.startswith("logic") else "the model logic has"
    for text in (NOT, "cubes that aren't red", "everything except the ball"):
        with pytest.raises(InputError, match=f"no rule for 'not'.*{cause}"):
            predictor_of(model).read([text])
    assert predictor_of(model).read(["the cube on the left"])


@pytest.mark.parametrize("name", ["count", "middle", "anchor", "between"])
def test_without_other_rules_a_set_is_refused_and_a_ranking_warns(name):
    with pytest.raises(InputError, match=CONSTRUCTIONS[name]):
        predict("logic", SCENE, BY_CONSTRUCTION[name])
    assert CONSTRUCTIONS[name] in predict("sgmn", SCENE, BY_CONSTRUCTION[name]).warning


def test_a_negation_that_stays_a_word_is_refused_unless_the_graph_was_given():
    with pytest.raises(InputError, match="cannot tell what 'not' denies"):
        answer("Find a ball. Not a cube. A thing is red.")
    nodes = (Node("cube", "cube", (0, 1)), Node("ball", "ball", (3, 4)))
    graph = LanguageGraph(("cube", "not", "on", "ball"), nodes, (Edge(0, 1, "not on"),), 0)
    assert "'not' is a mere word" in answer(graph).warning


def test_eval_counts_what_the_run_has_no_rule_for(tmp_path):
    taught = make_scene("taught", 4, [BY_CONSTRUCTION["between"]])
    config = tiny_config("logic")
    config.train.steps = 1
    refexp.train(config, tmp_path, scenes=[*make_scenes(3), taught], validation_scenes=[SCENE])
    assert Run.open(tmp_path).preprocessor.phraser.rules == {"between", "union"}
    summary = refexp.evaluate(tmp_path, scenes=[SCENE])
    assert summary["without_rule"] == {"anchor": 1, "count": 1, "middle": 1, "negation": 1}
    assert summary["count"] == len(BY_CONSTRUCTION)


def test_an_exports_inputs_warn_of_a_negation():
    with pytest.warns(UserWarning, match="1 of the expressions hold a negation"):
        InputMaker(predictor_of("mganet").run.preprocessor)([as_image(SCENE)])


@pytest.mark.parametrize(
    ("text", "triple"),
    [
        ("the cube that is not left of a ball", "the cube not left of a ball"),
        ("the cube that is not red", "the cube not red"),
        ("the cube closest to the ball", "the cube closest to the ball"),
        ("the cube closest to a ball or a ring", "the cube closest to a ball or a ring"),
        ("the cube on the left", "the cube on the left"),
    ],
)
def test_sgmn_reads_constructions_as_words(text, triple):
    assert Phraser("triples").read(text).phrases[-1] == triple.split()


def test_a_place_is_counted_and_not_matched():
    reading = Phraser("parts", rules=CONSTRUCTIONS).read("the cube on the left")
    assert reading.phrases == [["cube"], [], ["on", "the", "left"]]


def test_a_detector_is_asked_for_each_member_of_a_union():
    assert {"dog", "cat"} <= set(noun_phrases("the dog and the cat"))


@pytest.mark.parametrize(
    ("text", "kept", "warning"),
    [
        ("two balls", [4, 3], "asks for 2, but 3 fit: the answer has the likeliest"),
        ("three balls", [4, 3, 2], ""),
        ("four balls", [4, 3, 2], "asks for 4, but 3 fit"),
        ("the ball", [4, 3, 2], "asks for 1, but 3 fit"),
        ("the balls", [4, 3, 2], ""),
    ],
)
def test_the_referents_number(text, kept, warning):
    three_fit = dataclasses.replace(answer(text), logits=np.arange(5) - 1.5, unknown_words=[])
    assert three_fit.answer == kept
    assert three_fit.warning.removeprefix("the sentence ") == warning


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        (NOT, {"not left of"}),
        ("the cubes that are not red", {"is not", "red"}),
        ("the cubes and the balls", {"anything", "or"}),
        (BY_CONSTRUCTION["count"], {"1st to 2nd leftmost"}),
        (BY_CONSTRUCTION["middle"], {"the middle one"}),
        (BY_CONSTRUCTION["between"], {"… and", "red cube", "green ball"}),
    ],
)
def test_figures_show_the_constructions(text, labels):
    drawn = answer(parse(text)).figure().axes[0].texts
    assert labels <= {text.get_text() for text in drawn}
