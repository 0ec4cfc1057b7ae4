"""`refexp score` and `refexp.score`: any model's boxes, judged as `eval` judges detected ones."""

import dataclasses
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from data_pipelines.boxes import pairwise_iou, stack_boxes
from data_pipelines.detections import MIN_IOU, among_candidates, covering
from data_pipelines.prepare import checked
from data_pipelines.readers import open_reader
from data_pipelines.settings import DataSettings
from refexp.evaluation import metrics
from refexp.evaluation.answer_files import Guess, read_guesses
from refexp.evaluation.box_measures import box_measures
from refexp.evaluation.intervals import paired_test
from refexp.evaluation.metrics import Answer
from refexp_core.errors import InputError, local_path
from refexp_core.scene import Expression, Scene

logger = logging.getLogger(__name__)


def score(
    predictions: str | Path,
    *,
    dataset: str = "",
    source: str | Path = "",
    split: str = "",
    split_by: str = "",
    workdir: str | Path = "",
    against: str | Path = "",
) -> dict[str, Any]:
    """Judges a file of answers by IoU, and returns what `refexp score` prints.

    Args:
        predictions: JSON lines of `id` and `boxes`, or what `eval --predictions` wrote.
        dataset: The dataset's name.
        source: Its folder.
        split: By default its validation split.
        split_by: The RefCOCO family's split scheme, if it is not the usual one.
        workdir: A run, whose dataset is meant in place of `dataset`.
        against: A second file, to compare with on the same expressions.
    """
    paths = [local_path(name) for name in (predictions, against) if name]
    judge = _Judge(
        _settings(dataset, workdir, source=str(source and local_path(source)), split_by=split_by),
        split,
    )
    answers, *rivals = (judge.answers(path) for path in paths)
    summary = {
        "predictions": str(predictions),
        "dataset": judge.reader.settings.dataset,
        "split": judge.split,
        **(box_measures(answers, judge.truth) if judge.reader.compares_boxes else {}),
        **metrics.summarise(answers),
        "missing": _missing(answers),
        "left_out": judge.left_out(answers[0].is_set),
    }
    for others in rivals:
        summary["against"] = {"predictions": str(against), **_comparison(answers, others)}
    return summary


def _settings(dataset: str, workdir: str | Path, **changes: str) -> ConfigDict:
    if bool(dataset) == bool(workdir):
        raise InputError("give either the dataset's name, or the workdir of a run on that dataset")
    settings = DataSettings(dataset)
    if workdir:
        from refexp.run import Run  # imports JAX

        run = Run.open(workdir)
        run.require_code("data.dataset")
        settings = run.config.data.copy_and_resolve_references()
    settings.update({field: value for field, value in changes.items() if value})
    settings.update(features="labels", detections="")  # the annotations are all that is read
    return settings


@dataclasses.dataclass(frozen=True, slots=True, eq=False)
class _FileAnswer(Answer):
    """Its candidates are the file's own boxes, so its chance comes from the annotated ones."""

    annotated_chance: float | None = None

    @property
    def chance(self) -> float | None:
        return self.annotated_chance


class _Judge:
    """A split with its true boxes, for any number of files."""

    def __init__(self, settings: ConfigDict, split: str) -> None:
        self.reader = open_reader(settings)
        self.split = split or self.reader.default_splits[1]
        self.reader.require_split(self.split)
        self._where = f"{settings.dataset} {self.split}"
        scenes = self.reader.categorized(list(checked(self.reader.scenes(self.split), self._where)))
        self._examples = {e.id: (scene, e) for scene in scenes for e in scene.expressions}
        self.truth = metrics.true_boxes(scenes, lambda: self.reader.target_boxes(self.split))

    def answers(self, path: Path) -> list[Answer]:
        guesses = read_guesses(path)
        self._check_ids(guesses, path)
        self._check_scale(guesses, path)
        # Where every sentence has one referent, a list of boxes is a ranking.
        is_set = any(e.has_target and e.size != 1 for _, e in self._examples.values())
        is_set &= all(guess.chosen is not None for guess in guesses.values())
        answers = [
            self._answer(scene, expression, guesses.get(expression.id), is_set)
            for scene, expression in self._examples.values()
            if not _reason_to_leave_out(expression, is_set)
        ]
        if not answers:
            raise InputError(f"{self._where} has no expression that {path} could be judged on")
        if missing := _missing(answers):
            message = "warning: %s has no answer for %d of %d expressions, which count as misses"
            logger.warning(message, path, missing, len(answers))
        failed = {name for name, guess in guesses.items() if guess.correct is False}
        if gained := sum(a.best_is_right for a in answers if a.expression.id in failed):
            message = "%s: %d answers that eval counted as another object are right by their IoU"
            logger.warning(message, path, gained)
        return answers

    def left_out(self, is_set: bool) -> dict[str, int]:
        reasons = (_reason_to_leave_out(e, is_set) for _, e in self._examples.values())
        return dict(Counter(filter(None, reasons)))

    def _answer(
        self, scene: Scene, expression: Expression, guess: Guess | None, is_set: bool
    ) -> Answer:
        given, chosen = (guess.boxes, guess.chosen or 0) if guess else (None, 0)
        boxes, truth = stack_boxes([]) if given is None else given, self.truth[expression.id]
        # Without the model's attention there is no grounding score.
        bare = dataclasses.replace(expression, missed=expression.size - len(truth), regions=None)
        logits = chosen - 0.5 - np.arange(len(boxes))
        return _FileAnswer(
            dataclasses.replace(scene, boxes=boxes),
            among_candidates(bare, covering(truth, boxes)),
            logits,
            logits,
            is_set,
            missing=given is None,
            annotated_chance=metrics.chance(expression, len(scene.boxes))
            if self.reader.has_candidates()
            else None,
        )

    def _check_ids(self, guesses: Mapping[str, Guess], path: Path) -> None:
        """Ids are often plain numbers, so another split's can match some of these by accident."""
        if unknown := [name for name in guesses if name not in self._examples]:
            raise InputError(
                f"{len(unknown):,} of the {len(guesses):,} ids in {path} are not in {self._where}, "
                f"such as {unknown[0]!r}; its ids are like {next(iter(self._examples))!r}"
            )
        for name, guess in guesses.items():
            text = self._examples[name][1].text
            if isinstance(guess.text, str) and _letters(guess.text) != _letters(text):
                raise InputError(
                    f"{path} is about other data: its expression {name!r} is {guess.text!r:.60}, "
                    f"but that of {self._where} is {text!r:.60}"
                )

    def _check_scale(self, guesses: Mapping[str, Guess], path: Path) -> None:
        """Refuses boxes that are clearly better when read another way. Poor ones are misses."""
        hits, count = Counter[str](), 0
        for name, guess in guesses.items():
            if guess.boxes is not None and len(guess.boxes) and len(self.truth[name]):
                readings = _readings(guess.boxes[0], self._examples[name][0])
                overlaps = pairwise_iou(stack_boxes(list(readings.values())), self.truth[name])
                right = overlaps.max(axis=1) >= MIN_IOU
                hits.update(dict(zip(readings, right.tolist(), strict=True)))
                count += 1
        as_given = hits["[x, y, w, h] in pixels"]
        for reading, most in hits.most_common(1):
            if most - as_given >= max(min(count, 5), 0.1 * count):
                raise InputError(
                    f"the boxes in {path} look like {reading}: read so, {most:,} of {count:,} are "
                    f"right, and otherwise {as_given:,}; give them as [x, y, w, h] in pixels"
                )


def _letters(text: str) -> str:
    """What RefCOCO's two forms of a sentence, `raw` and `sent`, have in common."""
    return "".join(filter(str.isalnum, text.casefold()))


def _readings(box: np.ndarray, scene: Scene) -> dict[str, np.ndarray]:
    """The box as `(x, y, w, h)` in pixels, under each way in which models write theirs."""
    size, start, rest = np.array([scene.width, scene.height] * 2), box[:2], box[2:]
    forms = {
        "[x, y, w, h]": box,
        "corners [x1, y1, x2, y2]": np.hstack([start, np.maximum(rest - start, 0)]),
        "centres [cx, cy, w, h]": np.hstack([start - rest / 2, rest]),
    }
    units = {"in pixels": 1, "in fractions of the picture": size, "from 0 to 1000": size / 1000}
    return {f"{form} {unit}": forms[form] * units[unit] for form in forms for unit in units}


def _reason_to_leave_out(expression: Expression, is_set: bool) -> str:
    if expression.size == 1 or (is_set and expression.has_target):
        return ""
    return "several_referents" if expression.size else "no_referent"


def _missing(answers: Sequence[Answer]) -> int:
    return sum(answer.missing for answer in answers)


def _comparison(answers: Sequence[Answer], others: Sequence[Answer]) -> dict[str, Any]:
    """The others' accuracies, and the first file's lead in each that both files have."""
    figures = metrics.accuracies(others) | {"missing": _missing(others)}
    first, second = metrics.outcomes(answers), metrics.outcomes(others)
    for prefix in ("", "set_"):
        if first.get(prefix) and second.get(prefix):
            images = [answer.scene.id for answer in first[prefix]]
            test = paired_test(images, [*first[prefix].values()], [*second[prefix].values()])
            figures |= {prefix + name: value for name, value in test.items()}
    return figures
