"""Which of a split's expressions a model is given, and which of their words it does not know."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Sequence

from refexp_core.batching.encoder import Encoder
from refexp_core.errors import InputError
from refexp_core.scene import Expression, Scene, check_features, check_scene


def select(
    scenes: Sequence[Scene], *, sets: bool, training: bool, all_questions: bool = False
) -> tuple[list[Scene], dict[str, int]]:
    """The scenes with the expressions that are used, and how many are left out for each reason.

    `all_questions` keeps whatever has a grounding score, also without a target.
    """
    left_out: Counter[str] = Counter()
    selected = []
    for scene in scenes:
        reasons = [
            ""
            if all_questions and expression.regions is not None
            else _reason_to_leave_out(scene, expression, sets, training)
            for expression in scene.expressions
        ]
        left_out.update(filter(None, reasons))
        kept = tuple(e for e, reason in zip(scene.expressions, reasons, strict=True) if not reason)
        if kept:
            selected.append(dataclasses.replace(scene, expressions=kept))
    return selected, dict(left_out)


def _reason_to_leave_out(scene: Scene, expression: Expression, sets: bool, training: bool) -> str:
    annotated = len(expression.referents) + expression.missed
    if not expression.has_target:
        return "no_referent"
    if not sets and annotated != 1:
        return "several_referents" if annotated else "no_referent"
    if training and (expression.missed or not len(scene.boxes)):
        return "no_candidate_covers_the_target"
    return ""


def count_unknown(scenes: Sequence[Scene], encoder: Encoder) -> dict[str, int]:
    """How many of the tokens that the model reads, and of the labels, the run does not know."""
    encoded = (encoder.encode(e).tokens for scene in scenes for e in scene.expressions)
    counts = {"unknown_words": sum(ids.tolist().count(encoder.words.unknown) for ids in encoded)}
    if encoder.labels is not None:
        labels = (name for scene in scenes for name in itertools.chain(*scene.labels))
        counts["unknown_labels"] = sum(name not in encoder.labels for name in labels)
    return counts


def check_in_memory(scenes: Sequence[Scene]) -> None:
    """The checks that preparation makes, for scenes that the user built."""
    size = next((s.features.shape[-1] for s in scenes if s.features is not None), 0)
    for scene in scenes:
        check_scene(scene)
        if scene.features is not None:
            check_features(scene, scene.features, size)
    ids = Counter(e.id for scene in scenes for e in scene.expressions)
    if ids and max(ids.values()) > 1:
        raise InputError(f"the expression id {ids.most_common(1)[0][0]} occurs more than once")


def describe(left_out: dict[str, int]) -> str:
    reasons = (f"{count:,} ({reason.replace('_', ' ')})" for reason, count in left_out.items())
    return ", ".join(reasons) or "none"
