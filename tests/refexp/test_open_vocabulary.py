"""Training, evaluating and predicting among proposed boxes, on stand-ins for the towers."""

import json
import pickle

import numpy as np
import pytest

import refexp
from data_pipelines.images import read_image
from refexp import InputError
from refexp.config import complete
from refexp.data import Data, in_turns, training_plan
from refexp.devices import Devices
from refexp.run import BUNDLED
from tests import towers

PICTURE = towers.picture({0: "cup", 7: "dog", 20: "dog", 35: "zither"})


@pytest.fixture(scope="module", autouse=True)
def source(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        towers.install(patch)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield towers.write_refcoco_all(tmp_path_factory.mktemp("data"))


def config_of(source, model="open_logic"):
    config = refexp.get_config(f"{model}:refcoco_all,small")
    config.data.update(source=str(source), features="siglip_owlvit", boxes="both")
    config.model.update({f: 8 for f in config.model if f.endswith("_size") or f == "width"})
    config.text.min_count = 1
    config.train.update(steps=4, images_per_batch=4, images_without_pictures=6, validate_every=4)
    config.train.update(split="train", validation_split="val")
    if model == "open_logic":
        config.train.augment.composed = 0  # their rules take long to compile
        config.train.mix_labels = (f"refcoco_all:{source}",)
    return config


@pytest.fixture(scope="module")
def run(source, tmp_path_factory):
    return refexp.train(config_of(source), tmp_path_factory.mktemp("run"))["workdir"]


def test_the_towers_see_each_picture_and_phrase_once(source, tmp_path):
    config = config_of(source)
    config.data.cache_dir = str(tmp_path)
    towers.Tower.calls.clear()
    for boxes in ("both", "given", "proposed"):
        config.data.boxes = boxes
        Data(complete(config)).training()
    calls = towers.Tower.calls
    assert calls.pop(512) == calls.pop(768) == 9
    assert calls[512, "lamp"] == 1 and set(calls.values()) == {1}


def test_steps_go_to_the_datasets_in_turn_and_resume_in_place(source):
    data = Data(complete(config_of(source)))
    training = data.training()
    run = data.new_run(training)
    plans = [training_plan(run, each, 1) for each in (training, *training.mixed)]
    whole, resumed = (in_turns(plans, Devices(), True, first) for first in (0, 3))
    batches = [next(whole) for _ in range(5)]
    assert [batch.features.shape[-1] for batch in batches] == [1364, 80, 1364, 80, 1364]
    assert [int(batch.expression_mask.sum()) for batch in batches[:2]] == [4, 6]
    assert batches[1].phrase_embeddings is None
    for batch in batches[3:]:
        np.testing.assert_array_equal(next(resumed).boxes, batch.boxes)


def test_eval_and_predict_agree_among_proposals(run, source, tmp_path):
    summary = refexp.evaluate(run, predictions=tmp_path / "answers.json")
    assert (summary["boxes"], summary["recall"], summary["count"]) == ("proposed", 1, 9)
    assert refexp.evaluate(run, boxes="given")["chance"] == pytest.approx(1 / 3)
    scene = Data(complete(config_of(source))).evaluation().scenes[0]
    [expression], picture = scene.expressions, read_image(source / "images/train2014" / scene.image)
    prediction = refexp.load(run).predict(picture, expression.text)
    answer = json.loads((tmp_path / "answers.json").read_text())[expression.id]
    np.testing.assert_array_equal(prediction.boxes, scene.boxes)
    np.testing.assert_allclose(prediction.scores, answer["scores"], atol=1e-5)


def test_eval_and_predict_agree_among_given_boxes(run, source, tmp_path):
    refexp.evaluate(run, boxes="given", predictions=tmp_path / "answers.json")
    answers, config = json.loads((tmp_path / "answers.json").read_text()), config_of(source)
    config.data.boxes = "given"
    scene = Data(complete(config)).evaluation().scenes[-1]
    picture, expression = source / "images/train2014" / scene.image, scene.expressions[-1]
    prediction = refexp.load(run).predict(picture, expression.text, scene.boxes)
    np.testing.assert_allclose(prediction.scores, answers[expression.id]["scores"], atol=1e-5)


def test_the_evidence_points_at_what_each_phrase_names(run):
    view = refexp.load(run).encode(PICTURE).view
    boxes = np.vstack([towers.CELLS[[0, 35]], [[500, 500, 0, 0]]]).astype(np.float32)
    evidence = view.evidence(boxes, ["a cup", "zither"])
    assert np.isfinite(evidence).all() and np.isfinite(view.features(boxes)).all()
    assert (evidence[0, 0] > evidence[0, 1]).all() and (evidence[1, 1] > evidence[1, 0]).all()
    assert view.evidence(boxes[:0], ["a cup"]).shape == (1, 0, evidence.shape[-1])


def test_features_without_their_picture_are_refused(run):
    scene = refexp.load(run).encode(PICTURE).scene
    with pytest.raises(InputError, match="looks for each phrase in the picture"):
        refexp.load(run).predict(PICTURE.size, "the cup", scene.boxes, scene.features)


def test_sentences_that_it_would_misread_are_refused(run):
    predictor = refexp.load(run)
    for text in ("...", "红色的头盔", "the cup between a dog and a lamp"):
        with pytest.raises(refexp.InputError, match=r"no English word|no rule for 'between'"):
            predictor.predict(PICTURE, text)
    assert len(predictor.read(["3", "the small but tall cup", "the sign that says 出口"])) == 3


def test_a_report_shows_the_sentences_that_a_prediction_refuses(run, tmp_path):
    source = towers.write_refcoco_all(tmp_path / "data", count=1)
    for file in source.glob("*/refs*.p"):
        file.write_bytes(pickle.dumps([towers.ref(0, 2, "val", (0, "the two leftmost lamps"))]))
    assert refexp.evaluate(run, source=source, report=tmp_path / "report.html")["count"] == 3
    assert "the two leftmost lamps" in (tmp_path / "report.html").read_text()


def test_a_sentence_nominates_its_own_candidates_whatever_else_is_asked(run):
    predictor = refexp.load(run)
    towers.Tower.calls.clear()
    image = predictor.encode(PICTURE)
    alone = predictor.predict(image, "the zither")
    _, among_others = predictor.predict(image, ["the dogs near a cup", "the zither"])
    assert towers.CELLS[35].tolist() in alone.boxes.round().tolist()
    np.testing.assert_array_equal(alone.boxes, among_others.boxes)
    np.testing.assert_array_equal(alone.scores, among_others.scores)
    assert towers.Tower.calls[512] == towers.Tower.calls[512, "zither"] == 1
    assert not alone.warning


def test_the_figure_shows_all_that_moves_the_answer(run):
    plain, negated = refexp.load(run).predict(PICTURE, ["a dog near a cup", "a dog with no cup"])
    for prediction, shown in ((plain, True), (negated, False)):
        texts = [text.get_text() for text in prediction.figure().axes[0].texts]
        assert ("the sentence as a whole" in texts) == shown
    root = negated.node_maps[negated.graph.referent]
    assert (np.diff(root[negated.ranking]) <= 0).all()


def test_a_model_that_ranks_trains_among_proposals_too(source, tmp_path):
    refexp.train(config_of(source, "cnn_lstm"), tmp_path)
    assert len(refexp.load(tmp_path).predict(PICTURE, "the zither").answer) == 1


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("data.features", "labels", "labels cannot propose boxes"),
        ("data.features", "patch", "patch proposes no boxes"),
        ("train.mix_labels", ("shapes",), "cnn cannot use it"),
    ],
)
def test_what_cannot_work_is_refused(source, tmp_path, field, value, message):
    config = config_of(source, "cnn")
    config.update_from_flattened_dict({field: value})
    with pytest.raises(InputError, match=message):
        refexp.train(config, tmp_path / "run")


def test_the_bundled_model_is_small_private_and_a_start(source, tmp_path):
    assert sum(path.stat().st_size for path in BUNDLED.iterdir()) < 10e6
    assert "/" not in (BUNDLED / "config.json").read_text()
    config = refexp.get_config("open_logic:refcoco,small")
    config.data.source = str(source)
    config.train.update(steps=1, images_per_batch=2, learning_rate=1e-9)
    refexp.train(config, tmp_path)
    before, after = (refexp.load(*run).predict(PICTURE, "the cup") for run in ((), (tmp_path,)))
    np.testing.assert_allclose(before.scores, after.scores, atol=1e-4)
