import numpy as np
import pytest

import refexp
from data_pipelines.boxes import pairwise_generalized_iou, pairwise_iou, stack_boxes
from refexp.evaluation.box_measures import all_match, box_measures
from refexp.evaluation.metrics import Answer
from refexp_core.scene import Expression, Scene
from tests.data_pipelines import made_up
from tests.data_pipelines.made_up import LEFT, RIGHT

NEARLY_LEFT = [12, 20, 40, 30]


@pytest.mark.parametrize(
    ("found", "wanted", "expected"),
    [
        ([], [], True),
        ([RIGHT, NEARLY_LEFT], [LEFT, RIGHT], True),
        ([LEFT], [LEFT, RIGHT], False),
        ([LEFT, NEARLY_LEFT], [LEFT], False),
        ([LEFT, NEARLY_LEFT], [LEFT, RIGHT], False),
        # Crosswise both would match, but the best pair goes first.
        ([[1, 0, 10, 10], [-3, 0, 10, 10]], [[0, 0, 10, 10], [4, 0, 10, 10]], False),
    ],
)
def test_boxes_are_matched_one_to_one(found, wanted, expected):
    assert all_match(stack_boxes(found), stack_boxes(wanted)) == expected


def test_the_overlap_is_the_generalised_one():
    first, second = stack_boxes([[0, 0, 12, 12]]), stack_boxes([[2, 2, 12, 12]])
    assert pairwise_iou(first, second).item() == 100 / 188
    assert pairwise_generalized_iou(first, second).item() == pytest.approx(100 / 188 - 8 / 196)
    assert not all_match(first, second)


@pytest.mark.parametrize(
    ("is_set", "expected"), [(True, [2 / 5, 1 / 2, 2 / 3]), (False, [1 / 5, 0, 1])]
)
def test_the_three_measures(is_set, expected):
    scene = Scene("", 200, 100, stack_boxes([LEFT, RIGHT]))
    cases = [([1, 2], [0, 1]), ([2, 1], [0]), ([-1, -2], [1]), ([-1, -2], []), ([1, -2], [])]
    answers = [
        Answer(scene, Expression(str(i), ""), np.array(logits), np.array(logits), is_set)
        for i, (logits, _) in enumerate(cases)
    ]
    targets = {str(i): scene.boxes[rows] for i, (_, rows) in enumerate(cases)}
    names = ("precision_at_f1", "n_acc", "t_acc")
    measures = box_measures(answers, targets)
    assert [measures[name] for name in names] == expected


@pytest.mark.slow
def test_eval_judges_detections_against_the_annotated_boxes(tmp_path):
    refs = [each | {"split": split} for each in made_up.GREFS[:3] for split in ("train", "val")]
    settings = made_up.grefcoco(tmp_path, refs)
    config = refexp.get_config("logic:grefcoco,small")
    config.data.update(source=settings.source, cache_dir=settings.cache_dir, features="labels")
    config.text.min_count = 1
    config.train.update(steps=150, warmup_steps=0, images_per_batch=4)
    refexp.train(config, tmp_path / "run")
    names = ("precision_at_f1", "n_acc", "t_acc")
    result = refexp.evaluate(tmp_path / "run")
    assert [result[name] for name in names] == [1, 1, 1]

    detections = [
        {"image_id": image, "bbox": box, "category_id": category}
        for image in (1, 2)
        for box, category in (([10, 20, 15, 30], 1), (RIGHT, 2))  # the cup's covers too little
    ]
    file = made_up.write_json(tmp_path / "detections.json", detections)
    result = refexp.evaluate(tmp_path / "run", detections=file)
    assert [result[name] for name in names] == [0.5, 1, 1]
