"""What counts as right, and the figures made of it."""

import dataclasses
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from refexp_core.scene import Expression, Scene


@dataclasses.dataclass(frozen=True, slots=True, eq=False)
class Answer:
    """A model's scores for one expression. `is_set`: each logit above 0 is part of the answer."""

    scene: Scene
    expression: Expression
    scores: np.ndarray
    logits: np.ndarray
    is_set: bool

    @property
    def best(self) -> int | None:
        return int(self.logits.argmax()) if len(self.logits) else None

    @property
    def chosen(self) -> list[int]:
        return np.flatnonzero(self.logits > 0).tolist()

    @property
    def has_one_referent(self) -> bool:
        return len(self.expression.referents) + self.expression.missed == 1

    @property
    def best_is_right(self) -> bool:
        return self.best in self._accepted

    @property
    def set_is_right(self) -> bool:
        expression, chosen = self.expression, self.chosen
        if expression.missed or len(chosen) != len(expression.referents):
            return False
        # One referent may be covered by several detections, any of which will do.
        return set(chosen) <= set(self._accepted if len(chosen) == 1 else expression.referents)

    @property
    def _accepted(self) -> tuple[int, ...]:
        accepted = self.expression.accepted
        return self.expression.referents if accepted is None else accepted

    def to_json(self) -> dict[str, Any]:
        best = self.best
        record = {
            "image": self.scene.id,
            "object": best,
            "box": None if best is None else self.scene.boxes[best].tolist(),
            "referents": list(self.expression.referents),
            "correct": self.best_is_right if self.has_one_referent else None,
            "scores": self.scores.tolist(),
        }
        if self.is_set:
            record |= {"set": self.chosen, "set_correct": self.set_is_right}
        return record


def summarise(answers: Sequence[Answer]) -> dict[str, Any]:
    """The accuracies, overall and by category."""
    by_category = defaultdict(list)
    for answer in answers:
        if answer.expression.category:
            by_category[answer.expression.category].append(answer)
    categories = {name: _accuracies(by_category[name]) for name in sorted(by_category)}
    return _accuracies(answers) | {"by_category": categories}


def candidate_recall(answers: Sequence[Answer]) -> float | None:
    """The share of single referents that some candidate covers: the most that accuracy can be."""
    return _mean([not a.expression.missed for a in answers if a.has_one_referent])


def _accuracies(answers: Sequence[Answer]) -> dict[str, Any]:
    single = [answer.best_is_right for answer in answers if answer.has_one_referent]
    figures = {"accuracy": _mean(single), "count": len(single)}
    if answers[0].is_set:
        figures["set_accuracy"] = _mean([answer.set_is_right for answer in answers])
        figures["set_count"] = len(answers)
        empty = [a for a in answers if not (a.expression.referents or a.expression.missed)]
        if empty:
            figures["none_accuracy"] = _mean([answer.set_is_right for answer in empty])
            figures["none_count"] = len(empty)
    return figures


def _mean(outcomes: Sequence[bool]) -> float | None:
    return sum(outcomes) / len(outcomes) if outcomes else None
