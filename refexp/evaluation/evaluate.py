"""`refexp eval` and `refexp.evaluate`."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from data_pipelines.features import open_encoder
from refexp import files, hosts
from refexp.data import Data
from refexp.devices import Devices, keep_compiled_code
from refexp.evaluation import metrics
from refexp.evaluation.box_measures import box_measures
from refexp.evaluation.evaluator import Evaluator
from refexp.graphs import read_graphs
from refexp.prediction.predictor import Predictor
from refexp.run import BUNDLED, Run
from refexp_core.errors import InputError, local_path
from refexp_core.scene import Scene

logger = logging.getLogger(__name__)

# How the files that this command writes begin.
_PREDICTIONS = rb'\{\n".{,4000}?": \{.{,4000}?"scores": \['
_REPORT = rb'<!doctype html>\n<html lang="en">(?s:.{,400})Content-Security-Policy'


def evaluate(
    workdir: str | Path = BUNDLED,
    *,
    checkpoint: str | int = "best",
    split: str = "",
    dataset: str = "",
    source: str | Path = "",
    boxes: str = "",
    images: str | Path = "",
    detections: str | Path = "",
    features: str | Path = "",
    graphs: str | Path = "",
    cache_dir: str | Path = "",
    predictions: str | Path = "",
    report: str | Path = "",
    scenes: Sequence[Scene] | None = None,
) -> dict[str, Any]:
    """Evaluates a run, and returns what `refexp eval` prints.

    Args:
        workdir: The run's folder; by default the model that ships in the package.
        checkpoint: `best`, `latest` or a step.
        split: By default the one that the run was validated on.
        dataset: Another dataset than the run's.
        source: Another folder in the layout of that dataset.
        boxes: `given` for the annotated boxes as candidates, or `proposed` for the encoder's.
        images: The pictures' folder. With `source`, it is by default that dataset's usual one.
        detections: A file of detected boxes to use as the candidates.
        features: Another HDF5 file, for a run on ready features.
        graphs: Language graphs, one a line, that replace the parser's.
        cache_dir: Another folder for prepared data.
        predictions: A JSON file to write each expression's answer to, by its id.
        report: An HTML file to write the accuracies to, with a gallery of explained answers.
        scenes: Scenes in memory, in place of the dataset.
    """
    leads = hosts.is_leader()
    with hosts.together():
        run = Run.open(workdir)
        step = run.checkpoints.find(checkpoint)
        predictions_file, report_file = (
            files.output_file(name, signature, [graphs]) if name and leads else None
            for name, signature in ((predictions, _PREDICTIONS), (report, _REPORT))
        )
        if report_file and report_file == predictions_file:
            raise InputError(f"the predictions and the report cannot both go to {report}")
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
        if graphs:
            run.preprocessor.phraser.add_graphs(read_graphs(graphs))
        keep_compiled_code(cache_dir)  # never the run's own choice: cached code gets executed
        variables = run.variables(step)
        data, detected = Data(config, run.preprocessor.phraser), bool(config.data.detections)
        if scenes is None:
            run.require_code("data.dataset", "data.features")
            split, detected = (
                split or data.validation_split,
                detected or data.reader.has_detected_boxes(),
            )
            proposed = config.data.boxes != "given"
            dataset, features = config.data.dataset, data.reader.encoder.name
        else:
            proposed = False
            dataset, features = "in memory", "labels" if run.preprocessor.labels else "in memory"
        selection = data.evaluation(split, scenes)
        devices = Devices()
        evaluator = Evaluator(run, selection, devices)
    hosts.require_same(
        (step, selection.facts), "the hosts were given different checkpoints or data"
    )
    answers = list(evaluator.answers(devices.replicate(variables)))
    if predictions_file:
        _write_predictions(predictions_file, answers, selection.scenes)
    summary = {
        "model": config.model.name,
        "step": step,
        "dataset": dataset,
        "split": split,
        "boxes": "proposed" if proposed else "detected" if detected else "ground_truth",
        "features": features,
        **({"recall": metrics.candidate_recall(answers)} if detected or proposed else {}),
        **box_measures(answers, data.reader.target_boxes(split) if scenes is None else {}),
        **metrics.summarise(answers),
        "left_out": selection.facts["left_out"],
        **evaluator.count_unknown(),
        "without_rule": selection.examples.lacking,
    }
    if leads and (count := selection.examples.lacking.get("negation")):
        message = "warning: %d expressions hold a negation that the run cannot execute"
        logger.warning(f"{message}; they are scored, but predict would refuse them", count)
    if leads and summary["unknown_words"]:
        message = "warning: %d of the expressions' tokens are words that the run does not know"
        logger.warning(message, summary["unknown_words"])
    if report_file:
        from refexp.evaluation.report import write_report  # imports matplotlib

        judged = [answer for answer in answers if answer.expression.has_target]
        folder = data.reader.image_folder() if scenes is None else Path()
        predictor = Predictor(run, variables, answers_all=True)
        write_report(report_file, summary, judged, predictor, folder)
    return summary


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


def _write_predictions(
    path: Path, answers: Sequence[metrics.Answer], scenes: Sequence[Scene]
) -> None:
    """One JSON object, with a line for each expression in the dataset's order."""
    by_id = {answer.expression.id: answer for answer in answers}
    ids = (expression.id for scene in scenes for expression in scene.expressions)
    lines = (f"{json.dumps(key)}: {json.dumps(by_id[key].to_json())}" for key in ids)
    files.write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")
