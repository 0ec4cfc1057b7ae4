"""What counts as right, and the figures made of it."""

import dataclasses
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from data_pipelines.boxes import pairwise_intersection
from refexp_core.scene import Expression, Scene

CHANCE = {"accuracy": "chance", "set_accuracy": "set_chance", "none_accuracy": "none_chance"}
_GROUNDING_SCORES = ("grounding_score", "grounding_score_distinct")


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
    def size(self) -> int:
        """How many referents were annotated."""
        return len(self.expression.referents) + self.expression.missed

    @property
    def has_one_referent(self) -> bool:
        return self.size == 1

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
    def chance(self) -> float:
        """How often as many candidates as there are referents, drawn at random, would be right."""
        if self.expression.missed:
            return 0.0
        if self.has_one_referent:
            return len(set(self._accepted)) / len(self.logits)
        return 1 / math.comb(len(self.logits), len(set(self.expression.referents)))

    def grounding(self) -> tuple[float, float]:
        """A question's official score, and the one that counts each region once. 100 is all
        attention inside one region."""
        if not self.expression.regions or self.scene.regions is None:
            return 0.0, 0.0
        named, mentions = np.unique(self.expression.regions, return_counts=True)
        inside = 100 * attention_inside(self.logits, self.scene.boxes, self.scene.regions[named])
        return float(inside @ mentions), float(inside.sum())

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
            is_right = self.set_is_right if self.expression.has_target else None
            record |= {"set": self.chosen, "set_correct": is_right}
        if self.expression.regions is not None:
            record |= dict(zip(_GROUNDING_SCORES, self.grounding(), strict=True))
        return record


def summarise(answers: Sequence[Answer]) -> dict[str, Any]:
    """The accuracies, overall and by category, and whatever else the expressions allow."""
    summary = _accuracies(answers) | _grounding(answers)
    summary["by_category"] = _grouped(answers, lambda expression: expression.category)
    if by_difficulty := _grouped(answers, lambda expression: expression.difficulty):
        needs_relations = _grouped(answers, lambda e: "2+" if e.difficulty >= 2 else "")
        summary["by_difficulty"] = by_difficulty | needs_relations
    return summary


def candidate_recall(answers: Sequence[Answer]) -> float | None:
    """The share of single referents that some candidate covers: the most that accuracy can be."""
    return mean([not a.expression.missed for a in answers if a.has_one_referent])


def _grouped(answers: Sequence[Answer], group_of: Callable[[Expression], Any]) -> dict[str, Any]:
    groups = defaultdict(list)
    for answer in answers:
        if group := group_of(answer.expression):
            groups[group].append(answer)
    return {str(group): _accuracies(groups[group]) for group in sorted(groups)}


def _grounding(answers: Sequence[Answer]) -> dict[str, Any]:
    scores = [answer.grounding() for answer in answers if answer.expression.regions is not None]
    if not scores:
        return {}
    means = dict(zip(_GROUNDING_SCORES, np.mean(scores, axis=0).tolist(), strict=True))
    return means | {"grounding_count": len(scores)}


def _accuracies(answers: Sequence[Answer]) -> dict[str, Any]:
    single = [answer for answer in answers if answer.has_one_referent]
    figures = {
        "accuracy": mean([answer.best_is_right for answer in single]),
        "chance": mean([answer.chance for answer in single]),
        "count": len(single),
    }
    if answers[0].is_set:
        answers = [answer for answer in answers if answer.expression.has_target]
        # A guess draws its size from those of the true sets, and then its objects.
        sizes = Counter(answer.size for answer in answers)
        empty = [answer for answer in answers if not answer.size]
        for kind, group in {"set": answers, **({"none": empty} if empty else {})}.items():
            guesses = [answer.chance * sizes[answer.size] / len(answers) for answer in group]
            figures[f"{kind}_accuracy"] = mean([answer.set_is_right for answer in group])
            figures |= {f"{kind}_chance": mean(guesses), f"{kind}_count": len(group)}
    return figures


def mean(outcomes: Sequence[float]) -> float | None:
    return math.fsum(outcomes) / len(outcomes) if outcomes else None


def attention_inside(logits: np.ndarray, boxes: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """For each region, the sum over the boxes of attention times the box's share inside it.

    Attention is the softmax of `logits`. A box without area lies inside nothing.
    """
    weights = np.exp(logits.astype(np.float64) - logits.max(initial=-np.inf))
    areas = boxes[:, 2:].astype(np.float64).prod(axis=1)
    density = np.divide(weights / weights.sum(), areas, out=np.zeros_like(areas), where=areas > 0)
    return density @ pairwise_intersection(boxes, regions)
