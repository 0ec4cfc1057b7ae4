"""gRefCOCO's measures, which compare an answer's boxes with the annotated ones."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from data_pipelines.boxes import pairwise_generalized_iou
from data_pipelines.detections import MIN_IOU
from refexp.evaluation.intervals import interval
from refexp.evaluation.metrics import Answer, mean


def box_measures(answers: Sequence[Answer], targets: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """`targets` has each expression's boxes by its id."""
    wanted = {answer: targets[answer.expression.id] for answer in answers}
    outcomes = {
        "precision_at_f1": {a: all_match(a.boxes, boxes) for a, boxes in wanted.items()},
        "n_acc": {a: not len(a.boxes) for a, boxes in wanted.items() if not len(boxes)},
        "t_acc": {a: len(a.boxes) > 0 for a, boxes in wanted.items() if len(boxes)},
    }
    figures: dict[str, Any] = {}
    for name, judged in outcomes.items():
        right = [is_right and not answer.missing for answer, is_right in judged.items()]
        figures[name] = mean(right)
        figures[f"{name}_interval"] = interval([answer.scene.id for answer in judged], right)
    return figures


def all_match(found: np.ndarray, wanted: np.ndarray) -> bool:
    """Whether pairing the boxes greedily leaves none over on either side."""
    if len(found) != len(wanted):
        return False
    overlaps = pairwise_generalized_iou(found, wanted)
    for _ in wanted:
        row, column = np.unravel_index(overlaps.argmax(), overlaps.shape)
        if overlaps[row, column] < MIN_IOU:
            return False
        overlaps[row] = overlaps[:, column] = 0
    return True
