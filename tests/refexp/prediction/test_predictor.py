import dataclasses
import json

import numpy as np
import pytest

from refexp import InputError
from refexp.data import Data
from refexp.devices import Devices
from refexp.evaluation.evaluator import Evaluator
from refexp_core.batching.plans import prediction_batches
from refexp_core.text.parser import parse
from tests.refexp.prediction.runs import MODELS, predict, predictor_of
from tests.scenes import TEXTS, batcher_of, make_scene, tiny

SCENE = make_scene("five", 5, TEXTS)


@pytest.mark.parametrize("model", MODELS)
def test_scores_and_answers_are_those_of_evaluation(model):
    evaluator = Evaluator(
        tiny(model).run, Data(tiny(model).config).evaluation("", [SCENE]), Devices()
    )
    answers = list(evaluator.answers(tiny(model).variables))
    assert len(answers) == len(TEXTS)
    for answer in answers:
        prediction = predict(model, SCENE, answer.expression.text)
        np.testing.assert_allclose(prediction.scores, answer.scores, atol=1e-5)
        np.testing.assert_allclose(prediction.logits, answer.logits, atol=1e-4)
        assert sorted(prediction.answer) == (answer.chosen if answer.is_set else [answer.best])


def test_many_expressions_keep_their_order_and_scores_across_chunks():
    texts = [*TEXTS * 4]
    for text, together in zip(texts, predict("logic", SCENE, texts), strict=True):
        alone = predict("logic", SCENE, text)
        assert together.expression == text
        np.testing.assert_allclose(together.logits, alone.logits, atol=1e-4)
        for name, values in alone.maps.items():
            np.testing.assert_allclose(together.maps[name], values, atol=1e-5)
    assert predict("logic", SCENE, []) == []


@pytest.mark.parametrize("model", MODELS)
def test_other_sentences_and_object_counts_compile_nothing(model):
    for objects, text in zip((1, 3, 7, 11, 16), TEXTS, strict=True):
        assert len(predict(model, make_scene("other", objects, []), text).scores) == objects
    assert predictor_of(model)._apply._cache_size() <= 1 + (model == "logic")  # a chunk's too


def test_a_long_sentence_pads_no_other_and_a_crowd_comes_in_small_chunks():
    def batches(objects, *texts):
        return prediction_batches(batcher_of(tiny("mganet").run, [make_scene("s", objects, texts)]))

    lengths = {tuple(p): b.tokens.shape[-1] for p, b in batches(5, "red", "red " * 300, "blue")}
    assert lengths == {(0, 2): 64, (1,): 512}
    assert [places for places, _ in batches(300, "red", "blue")] == [[0], [1]]


@pytest.mark.parametrize("model", MODELS[:4])
def test_maps_have_no_padding(model):
    prediction = predict(model, make_scene("three", 3, []), TEXTS[1])
    reading = prediction.reading
    real = {2, 3, 4, len(reading.steps), max(map(len, reading.phrases))}
    assert not real & {8, 16, 64}
    for name, values in prediction.maps.items():
        assert set(values.shape) <= real, name
    if "word_attention" in prediction.maps:
        np.testing.assert_allclose(prediction.maps["word_attention"].sum(-1), 1, atol=1e-5)


@pytest.mark.parametrize("model", ["sgmn", "logic"])
def test_the_referents_map_is_the_answer(model):
    prediction = predict(model, SCENE, TEXTS[4])
    assert prediction.graph == parse(TEXTS[4])
    assert prediction.node_maps.shape == (len(prediction.graph.nodes), 5)
    referent = prediction.node_maps[prediction.graph.referent]
    np.testing.assert_allclose(referent, prediction.scores, atol=1e-5)


@pytest.mark.parametrize("model", MODELS)
def test_json_has_a_set_only_where_the_model_answers_with_one(model):
    prediction = predict(model, SCENE, "the red watermelon left of the cube")
    record = json.loads(json.dumps(prediction.to_json(maps=True), allow_nan=False))
    probabilities = [entry["probability"] for entry in record["ranking"]]
    assert probabilities == sorted(probabilities, reverse=True)
    assert record["unknown_words"] == ["watermelon"]
    assert ("set" in record) == ("node_sets" in record) == (model == "logic")
    if model != "logic":
        assert sum(probabilities) == pytest.approx(1, abs=1e-5)
        assert record["box"] == SCENE.boxes[prediction.logits.argmax()].tolist()


def test_an_empty_set_has_no_box():
    prediction = predict("logic", SCENE, TEXTS[0])
    assert dataclasses.replace(prediction, logits=-np.ones(5)).box is None
    several = dataclasses.replace(prediction, logits=np.array([-1, 2, -3, 4, 0]))
    assert (several.answer, several.box) == ([3, 1], SCENE.boxes[3].tolist())


def test_a_given_graph_replaces_the_parse_for_that_expression_only():
    text, other = "the red cube left of the ball", "the ball left of the red cube"
    graph = parse(text).to_json()
    (edge,) = graph["edges"]
    edge["subject"], edge["object"] = edge["object"], edge["subject"]
    graph["referent"] = edge["subject"]
    parsed, given, meant = predict("logic", SCENE, [text, graph, other])
    np.testing.assert_allclose(given.logits, meant.logits, atol=1e-5)
    assert np.abs(given.logits - parsed.logits).max() > 1e-3
    assert predict("logic", SCENE, text).graph == parse(text)


@pytest.mark.parametrize("model", MODELS)
def test_no_boxes_give_an_empty_answer(model):
    record = predict(model, make_scene("empty", 0, []), TEXTS[1]).to_json(maps=True)
    assert (record["box"], record["ranking"], record.get("set", [])) == (None, [], [])


@pytest.mark.parametrize(
    ("model", "expressions", "cause"),
    [
        ("logic", ["the cube", " "], "expression 2: the expression is empty"),
        ("mganet", "red " * 600, "600 tokens; the limit is 512"),
        ("mganet", parse("the cube"), "reads sentences, not graphs"),
        ("logic", {"tokens": []}, 'lacks "nodes"'),
        ("logic", None, "neither a sentence nor a language graph"),
    ],
    ids=range(5),
)
def test_bad_expressions_are_refused(model, expressions, cause):
    with pytest.raises(InputError, match=cause):
        predict(model, SCENE, expressions)
