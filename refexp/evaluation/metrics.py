"""What counts as right, and the figures made of it."""

import dataclasses
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from data_pipelines.boxes import pairwise_intersection
from refexp.evaluation.intervals import interval
from refexp.evaluation.kinds import KINDS, kinds_of
from refexp_core.scene import Expression, Scene, referent_boxes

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
    missing: bool = False  # no answer was given, which is not the answer "none"

    @property
    def best(self) -> int | None:
        return int(self.logits.argmax()) if len(self.logits) else None

    @property
    def chosen(self) -> list[int]:
        return np.flatnonzero(self.logits > 0).tolist()

    @property
    def boxes(self) -> np.ndarray:
        """Those of the set, best first, or the best one of a ranking."""
        ranking = np.argsort(-self.logits, kind="stable")
        return self.scene.boxes[ranking[: len(self.chosen) if self.is_set else 1]]

    @property
    def has_one_referent(self) -> bool:
        return self.expression.size == 1

    @property
    def best_is_right(self) -> bool:
        return self.best in _accepted(self.expression)

    @property
    def set_is_right(self) -> bool:
        expression, chosen = self.expression, self.chosen
        if self.missing or expression.missed or len(chosen) != len(expression.referents):
            return False
        # One referent may be covered by several detections, any of which will do.
        return set(chosen) <= set(
            _accepted(expression) if len(chosen) == 1 else expression.referents
        )

    @property
    def chance(self) -> float | None:
        return chance(self.expression, len(self.logits))

    def grounding(self) -> tuple[float, float]:
        """A question's official score, and the one that counts each region once. 100 is all
        attention inside one region."""
        if not self.expression.regions or self.scene.regions is None:
            return 0.0, 0.0
        named, mentions = np.unique(self.expression.regions, return_counts=True)
        inside = 100 * attention_inside(self.logits, self.scene.boxes, self.scene.regions[named])
        return float(inside @ mentions), float(inside.sum())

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


def chance(expression: Expression, candidates: int) -> float:
    """How often as many candidates as there are referents, drawn at random, would be right."""
    if expression.missed:
        return 0.0
    if expression.size == 1:
        return len(set(_accepted(expression))) / candidates
    return 1 / math.comb(candidates, len(set(expression.referents)))


def _accepted(expression: Expression) -> tuple[int, ...]:
    return expression.referents if expression.accepted is None else expression.accepted


def true_boxes(
    scenes: Sequence[Scene], read: Callable[[], Mapping[str, np.ndarray]]
) -> Mapping[str, np.ndarray]:
    """Each expression's by its id. `read` gives them where the candidates only overlap them."""
    overlapping = any(e.accepted is not None for scene in scenes for e in scene.expressions)
    return read() if overlapping else referent_boxes(scenes)


def summarise(answers: Sequence[Answer]) -> dict[str, Any]:
    """The accuracies, overall and by group, and whatever else the expressions allow."""
    summary = accuracies(answers) | _grounding(answers)
    summary["by_category"] = _grouped(answers, lambda e: [e.category])
    by_kind = _grouped(answers, lambda e: kinds_of(e.text))
    summary["by_kind"] = {kind: by_kind[kind] for kind in KINDS if kind in by_kind}
    if by_difficulty := _grouped(answers, lambda e: [e.difficulty]):
        needs_relations = _grouped(answers, lambda e: ["2+"] * (e.difficulty >= 2))
        summary["by_difficulty"] = by_difficulty | needs_relations
    return summary


def candidate_recall(answers: Sequence[Answer]) -> float | None:
    """The share of single referents that some candidate covers: the most that accuracy can be."""
    return mean([not a.expression.missed for a in answers if a.has_one_referent])


def _grouped(
    answers: Sequence[Answer], groups_of: Callable[[Expression], Iterable[Any]]
) -> dict[str, Any]:
    groups = defaultdict(list)
    for answer in answers:
        for group in filter(None, groups_of(answer.expression)):
            groups[group].append(answer)
    return {str(group): accuracies(groups[group]) for group in sorted(groups)}


def _grounding(answers: Sequence[Answer]) -> dict[str, Any]:
    scores = [answer.grounding() for answer in answers if answer.expression.regions is not None]
    if not scores:
        return {}
    means = dict(zip(_GROUNDING_SCORES, np.mean(scores, axis=0).tolist(), strict=True))
    return means | {"grounding_count": len(scores)}


def outcomes(answers: Sequence[Answer]) -> dict[str, dict[Answer, bool]]:
    """The answers that each accuracy counts, and whether each is right, by its keys' prefix."""
    found = {"": {answer: answer.best_is_right for answer in answers if answer.has_one_referent}}
    if answers[0].is_set:
        found["set_"] = {a: a.set_is_right for a in answers if a.expression.has_target}
        if empty := {a: right for a, right in found["set_"].items() if not a.expression.size}:
            found["none_"] = empty
    return found


def accuracies(answers: Sequence[Answer]) -> dict[str, Any]:
    """Each with its interval, its chance level and its count."""
    figures: dict[str, Any] = {}
    sizes = Counter(answer.expression.size for answer in answers if answer.expression.has_target)
    for prefix, judged in outcomes(answers).items():
        # The guess of a set draws its size from those of the true sets, and then its objects.
        guesses = [
            odds * (sizes[answer.expression.size] / sizes.total() if prefix else 1)
            for answer in judged
            if (odds := answer.chance) is not None
        ]
        right = list(judged.values())
        figures[f"{prefix}accuracy"] = mean(right)
        figures[f"{prefix}interval"] = interval([answer.scene.id for answer in judged], right)
        figures |= {f"{prefix}chance": mean(guesses), f"{prefix}count": len(judged)}
    return figures


def mean(values: Sequence[float]) -> float | None:
    return math.fsum(values) / len(values) if values else None


def attention_inside(logits: np.ndarray, boxes: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """For each region, the sum over the boxes of attention times the box's share inside it.

    Attention is the softmax of `logits`. A box without area lies inside nothing.
    """
    weights = np.exp(logits.astype(np.float64) - logits.max(initial=-np.inf))
    areas = boxes[:, 2:].astype(np.float64).prod(axis=1)
    density = np.divide(weights / weights.sum(), areas, out=np.zeros_like(areas), where=areas > 0)
    return density @ pairwise_intersection(boxes, regions)
