import json
import pickle
import random

import pytest

import refexp
from tests.data_pipelines import made_up
from tests.data_pipelines.made_up import LEFT, RIGHT, ref, refused

REFS = [
    ref(1, 11, "val", (0, "left cup"), (1, "the red cup")),
    ref(2, 22, "val", (2, "dog"), (3, "right dog")),
]
RIGHT_ANSWERS = {0: [LEFT], 1: [LEFT], 2: [RIGHT], 3: [RIGHT]}


def write(path, answers):
    lines = (json.dumps({"id": name, "boxes": boxes}) + "\n" for name, boxes in answers.items())
    path.write_text("".join(lines))
    return path


@pytest.fixture
def score(tmp_path):
    source = made_up.refcoco(tmp_path, {"unc": REFS}).source

    def scored(answers, **options):
        file = tmp_path / "answers.jsonl"
        file.write_text(answers) if isinstance(answers, str) else write(file, answers)
        return refexp.score(file, dataset="refcoco", source=source, **options)

    return scored


def iou(a, b):
    width = min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0])
    height = min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1])
    common = max(width, 0) * max(height, 0)
    return common / (a[2] * a[3] + b[2] * b[3] - common)


def test_a_whole_split_agrees_with_iou_worked_out_here(excerpts, tmp_path):
    source, draw = excerpts / "refcoco", random.Random(0)
    annotations = json.loads((source / "instances.json").read_text())["annotations"]
    boxes = {annotation["id"]: annotation["bbox"] for annotation in annotations}
    refs = [r for r in pickle.loads((source / "refs(unc).p").read_bytes()) if r["split"] == "val"]
    truth = {s["sent_id"]: boxes[r["ann_id"]] for r in refs for s in r["sentences"]}
    answers = {
        name: [[x + w * draw.gauss(0, 0.2), y + h * draw.gauss(0, 0.2), w, h], [x, y, w, h]]
        for name, (x, y, w, h) in truth.items()
        if draw.random() < 0.9
    }
    right = sum(iou(found[0], truth[name]) >= 0.5 for name, found in answers.items())
    summary = refexp.score(write(tmp_path / "a", answers), dataset="refcoco", source=source)
    assert 0.3 < summary["accuracy"] == right / 10834 < 0.7
    assert (summary["count"], summary["missing"]) == (10834, 10834 - len(answers))
    assert summary["chance"] == pytest.approx(0.156, abs=0.001)


def test_the_first_box_counts_from_an_iou_of_a_half_and_no_answer_is_a_miss(score, caplog):
    half, less = [10, 20, 20, 30], [10, 20, 19.9, 30]
    summary = score({0: [half, RIGHT], "1": [less, LEFT], 2: []})
    assert (summary["accuracy"], summary["count"], summary["missing"]) == (0.25, 4, 1)
    assert "no answer for 1 of 4" in caplog.text
    assert summary["by_kind"]["position"]["accuracy"] == 0.5
    assert "set_accuracy" not in summary
    assert score(RIGHT_ANSWERS | {3: None})["missing"] == 1


def test_a_missing_answer_is_not_the_answer_none(tmp_path):
    source = made_up.grefcoco(tmp_path, made_up.GREFS).source
    answers = {"1/0": [RIGHT, LEFT], "1/1": [LEFT], "2/0": [RIGHT, LEFT]}
    names = ("accuracy", "set_accuracy", "none_accuracy", "precision_at_f1", "n_acc", "missing")
    for more, expected in (({}, [1, 0.25, 0, 0.25, 0, 1]), ({"3/0": []}, [1, 0.5, 1, 0.5, 1, 0])):
        file = write(tmp_path / "a", answers | more)
        summary = refexp.score(file, dataset="grefcoco", source=source)
        assert [summary[name] for name in names] == expected


def test_a_tables_own_box_is_the_truth(tmp_path):
    table = "image,text,box,split\na.png,cup,20 20 40 30,val\na.png,nothing annotated,60 0 9 9,val"
    source = made_up.custom(tmp_path, table).source
    file = write(tmp_path / "a", {1: [[30, 20, 40, 30]], 2: [[60, 0, 9, 9]]})  # far from LEFT
    assert refexp.score(file, dataset="custom", source=source)["accuracy"] == 1


def test_two_files_are_compared(score, tmp_path):
    other = write(tmp_path / "other", {0: [LEFT], 1: [RIGHT], 2: [LEFT]})
    against = score(RIGHT_ANSWERS, against=other)["against"]
    assert (against["accuracy"], against["missing"], against["difference"]) == (0.25, 1, 0.75)
    assert against["p_value"] == 0.5  # two images


def test_evals_best_box_counts_even_if_its_set_is_empty_or_it_is_another_object(score, caplog):
    record = {"box": LEFT, "referents": [0], "correct": False, "boxes": []}
    assert score(json.dumps({"0": record}))["accuracy"] == 0.25
    assert "1 answers that eval counted as another object" in caplog.text


def test_a_sentence_may_keep_its_capitals_and_punctuation(score):
    record = {"id": 1, "boxes": [LEFT], "expression": "The RED cup!"}
    assert score(json.dumps(record))["accuracy"] == 0.25


def test_a_list_and_windows_text_read_the_same(score):
    records = [{"id": name, "boxes": boxes} for name, boxes in RIGHT_ANSWERS.items()]
    windows = "\ufeff" + "\r\n\r\n".join(map(json.dumps, records))
    assert score(windows) == score(json.dumps(records, indent=1)) == score(RIGHT_ANSWERS)


@pytest.mark.parametrize(
    ("answers", "parts"),
    [
        ("", ["holds no answers"]),
        ('{"id": 0, "boxes": []}\n{"id": 1, "boxes": [', ["not valid JSON", "line 2"]),
        ('{"id": 0, "boxes": []}\n\n{"id": 0, "boxes": []}', ["line 3", "'0' again"]),
        ('{"id": 0, "bbox": [1, 2, 3, 4]}', ["line 1", "lacks the key 'boxes'"]),
        ('{"id": 0, "boxes": [], "expression": "a horse"}', ["other data", "'left cup'"]),
        ({0: LEFT}, ["line 1", "such as [[x, y, w, h]]"]),
        ({0: [[1, 2, float("nan"), 4]]}, ["four finite numbers"]),
        ({0: [LEFT], 9: [LEFT]}, ["1 of the 2 ids", "such as '9'"]),
        ({2: [[100, 50, 160, 90]]}, ["corners [x1, y1, x2, y2] in pixels"]),
        ({2: [[0.5, 0.5, 0.3, 0.4]]}, ["[x, y, w, h] in fractions"]),
        ({2: [[500, 500, 800, 900]]}, ["corners [x1, y1, x2, y2] from 0 to 1000"]),
    ],
)
def test_a_bad_file_is_refused(score, answers, parts):
    with refused("answers.jsonl", *parts):
        score(answers)


def test_boxes_that_are_merely_poor_are_misses(score):
    assert score({name: [[900, 900, 5, 5]] for name in RIGHT_ANSWERS})["accuracy"] == 0
