"""gRefCOCO's measures, which compare an answer's boxes with the annotated ones."""

from collections.abc import Mapping, Sequence

import numpy as np

from data_pipelines.boxes import pairwise_generalized_iou
from data_pipelines.detections import MIN_IOU
from refexp.evaluation.metrics import Answer, mean


def box_measures(
    answers: Sequence[Answer], targets: Mapping[str, np.ndarray]
) -> dict[str, float | None]:
    """`targets` has each expression's boxes by its id. Without any, there are no measures."""
    if not targets:
        return {}
    pairs = [(_boxes(answer), targets[answer.expression.id]) for answer in answers]
    return {
        "precision_at_f1": mean([all_match(found, wanted) for found, wanted in pairs]),
        "n_acc": mean([not len(found) for found, wanted in pairs if not len(wanted)]),
        "t_acc": mean([len(found) > 0 for found, wanted in pairs if len(wanted)]),
    }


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


def _boxes(answer: Answer) -> np.ndarray:
    best = answer.best
    return answer.scene.boxes[answer.chosen if answer.is_set or best is None else [best]]
