"""`refexp eval` and `refexp.evaluate`."""

import functools
import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from data_pipelines.features import open_encoder
from refexp import files, hosts
from refexp.data import Data
from refexp.devices import Devices, keep_compiled_code
from refexp.evaluation import answer_files, metrics
from refexp.evaluation.box_measures import box_measures
from refexp.evaluation.evaluator import Evaluator
from refexp.graphs import read_graphs
from refexp.prediction.predictor import Predictor
from refexp.run import BUNDLED, Run
from refexp_core.errors import InputError, local_path
from refexp_core.scene import Scene, referent_boxes

logger = logging.getLogger(__name__)

# How a report begins.
_REPORT = rb'<!doctype html>\n<html lang="en">(?s:.{,400})Content-Security-Policy'


def evaluate(
    workdir: str | Path = BUNDLED,
    *,
    checkpoint: str | int | Sequence[str | int] = "best",
    split: str | Sequence[str] = "",
    dataset: str = "",
    source: str | Path = "",
    split_by: str = "",
    boxes: str = "",
    images: str | Path = "",
    detections: str | Path = "",
    features: str | Path = "",
    graphs: str | Path = "",
    cache_dir: str | Path = "",
    predictions: str | Path = "",
    report: str | Path = "",
    scenes: Sequence[Scene] | None = None,
) -> Any:
    """Evaluates a run, and returns what `refexp eval` prints.

    A list of splits or of checkpoints gives a list of results: each split's checkpoints in turn.
    Their files are then named like `answers-testA.json` or `answers-testA-latest.json`.

    Args:
        workdir: The run's folder; by default the model that ships in the package.
        checkpoint: `best`, `latest` or a step.
        split: By default the one that the run was validated on.
        dataset: Another dataset than the run's.
        source: Another folder in the layout of that dataset.
        split_by: Another split scheme of the RefCOCO family.
        boxes: `given` for the annotated boxes as candidates, or `proposed` for the encoder's.
        images: The pictures' folder. With `source`, it is by default that dataset's usual one.
        detections: A file of detected boxes to use as the candidates.
        features: Another HDF5 file, for a run on ready features.
        graphs: Language graphs, one a line, that replace the parser's.
        cache_dir: Another folder for prepared data.
        predictions: A JSON file to write each expression's answer to, by its id.
        report: An HTML file to write the accuracies to, with every error and explained answers.
        scenes: Scenes in memory, in place of the dataset.
    """
    splits, checkpoints = _suffixes(split, "split"), _suffixes(checkpoint, "checkpoint")
    with hosts.together():  # every name and checkpoint is checked before any of the work
        run = Run.open(workdir)
        steps = {which: run.checkpoints.find(which) for which in checkpoints}
        weights = {step: run.variables(step) for step in set(steps.values())}
        config = _moved(
            run,
            dataset,
            boxes or ("given" if detections else ""),
            source=source,
            images=images,
            detections=detections,
            features=features,
            cache_dir=cache_dir,
        )
        config.data.split_by = split_by or config.data.split_by
        if graphs:
            run.preprocessor.phraser.add_graphs(read_graphs(graphs))
        keep_compiled_code(cache_dir)  # never the run's own choice: cached code gets executed
        data = Data(config, run.preprocessor.phraser)
        if scenes is None:
            run.require_code("data.features", *["data.dataset"] * (not dataset))
            for name in filter(None, splits):
                data.reader.require_split(name)
        outputs = {
            (name, which): _outputs(predictions, report, splits[name] + checkpoints[which], graphs)
            for name in splits
            for which in checkpoints
        }
    results = []
    for name in splits:
        with hosts.together():
            evaluation = _Evaluation(run, data, name, scenes)
        for which, step in steps.items():
            results.append(evaluation.of(step, weights[step], *outputs[name, which]))
    return results if _is_list(split) or _is_list(checkpoint) else results[0]


class _Evaluation:
    """A split, prepared once for any number of checkpoints."""

    def __init__(self, run: Run, data: Data, split: str, scenes: Sequence[Scene] | None) -> None:
        self._run, self._reader = run, data.reader if scenes is None else None
        self._split = split or (data.validation_split if self._reader else "")
        self._selection, self._devices = data.evaluation(self._split, scenes), Devices()
        self._evaluator = Evaluator(run, self._selection, self._devices)
        self._settings = data.config.data

    def of(
        self, step: int, variables: Any, predictions: Path | None, report: Path | None
    ) -> dict[str, Any]:
        run, reader, selection = self._run, self._reader, self._selection
        hosts.require_same(
            (step, selection.facts), "the hosts were given different checkpoints or data"
        )
        found = self._evaluator.answers(self._devices.replicate(variables))
        by_id = {answer.expression.id: answer for answer in found}
        answers = [by_id[e.id] for scene in selection.scenes for e in scene.expressions]
        summary = {"model": run.config.model.name, "step": step, **self._setting()}
        if summary["boxes"] != "ground_truth":
            summary["recall"] = metrics.candidate_recall(answers)
        if reader and reader.compares_boxes:
            summary |= box_measures(answers, self._truth)
        summary |= {
            **metrics.summarise(answers),
            "left_out": selection.facts["left_out"],
            **self._evaluator.count_unknown(),
            "without_rule": selection.examples.lacking,
        }
        if hosts.is_leader():
            _warn(summary)
        if predictions:
            answer_files.write_answers(predictions, answers, self._truth)
        if report:
            from refexp.evaluation.cards import Cards  # imports matplotlib
            from refexp.evaluation.report import write_report

            judged = [answer for answer in answers if answer.expression.has_target]
            predictor = Predictor(run, variables, answers_all=True)
            folder = reader.image_folder() if reader else Path()
            write_report(report, summary, judged, Cards(self._truth, predictor, folder))
        return summary

    def _setting(self) -> dict[str, Any]:
        reader, settings = self._reader, self._settings
        detected = settings.detections or (reader and reader.has_detected_boxes())
        boxes = "detected" if detected else "ground_truth"
        in_memory = "labels" if self._run.preprocessor.labels else "in memory"
        return {
            "dataset": settings.dataset if reader else "in memory",
            "split": self._split,
            "boxes": "proposed" if reader and settings.boxes != "given" else boxes,
            "features": reader.encoder.name if reader else in_memory,
        }

    @functools.cached_property
    def _truth(self) -> Mapping[str, np.ndarray]:
        reader, scenes = self._reader, self._selection.scenes
        if reader is None:
            return referent_boxes(scenes)
        return metrics.true_boxes(scenes, lambda: reader.target_boxes(self._split))


def _warn(summary: Mapping[str, Any]) -> None:
    if count := summary["without_rule"].get("negation"):
        message = "warning: %d expressions hold a negation that the run cannot execute"
        logger.warning(f"{message}; they are scored, but predict would refuse them", count)
    if summary["unknown_words"]:
        message = "warning: %d of the expressions' tokens are words that the run does not know"
        logger.warning(message, summary["unknown_words"])


def _is_list(value: Any) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str)


def _suffixes(given: Any, what: str) -> dict[Any, str]:
    """Each of the splits or checkpoints, with what it adds to the names of the output files."""
    if not _is_list(given):
        return {given: ""}
    if not given:
        raise InputError(f"the list of {what}s is empty")
    return {each: f"-{each}" for each in given}


def _outputs(
    predictions: str | Path, report: str | Path, suffix: str, graphs: str | Path
) -> tuple[Path | None, Path | None]:
    """The files that this host writes."""

    def output(name: str | Path, signature: bytes) -> Path | None:
        if not (name and hosts.is_leader()):
            return None
        stem, extension = os.path.splitext(name)  # noqa: PTH122 (Path would spoil a URL's message)
        return files.output_file(stem + suffix + extension, signature, [graphs])

    paths = output(predictions, answer_files.SIGNATURE), output(report, _REPORT)
    if paths[0] and paths[0] == paths[1]:
        raise InputError(f"the predictions and the report cannot both go to {report}")
    return paths


def _moved(run: Run, dataset: str = "", boxes: str = "", **paths: str | Path) -> ConfigDict:
    """The run's config with those of the settings that are given."""
    config = run.config.copy_and_resolve_references()
    if boxes not in ("", "given", "proposed"):
        raise InputError(f"boxes is {boxes!r}; choose from given, proposed")
    if dataset not in ("", config.data.dataset):
        config.data.update(dataset=dataset, source="", images="", detections="", split_by="")
        config.train.validation_split = ""
    if boxes:
        config.data.update(boxes=boxes, detections="")
    changes = {field: str(local_path(path).absolute()) for field, path in paths.items() if path}
    if paths["features"] and open_encoder(config.data).needs != "features":
        raise InputError(
            f"the run's features are {config.data.features}, which no file can replace"
        )
    if changes.get("source", config.data.source) != config.data.source:
        changes.setdefault("images", "")  # the run's pictures may have the same names as these
    config.data.update(changes)
    return config
