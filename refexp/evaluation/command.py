"""`refexp eval` and `refexp.evaluate`."""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from data_pipelines import prepare
from refexp import examples, files
from refexp.devices import Devices, keep_compiled_code
from refexp.evaluation import metrics
from refexp.evaluation.evaluator import Evaluator
from refexp.run import Run
from refexp_core.scene import Scene


def evaluate(
    workdir: str | Path,
    *,
    checkpoint: str | int = "best",
    split: str = "",
    source: str | Path = "",
    cache_dir: str | Path = "",
    predictions: str | Path = "",
    scenes: Sequence[Scene] | None = None,
) -> dict[str, Any]:
    """Evaluates a run, and returns what `refexp eval` prints.

    Args:
        workdir: The run's folder.
        checkpoint: `best`, `latest` or a step.
        split: By default the one that the run was validated on.
        source: Another folder in the layout of the run's dataset.
        cache_dir: Another folder for prepared data.
        predictions: A JSON file to write each expression's answer to, by its id.
        scenes: Scenes in memory, in place of the dataset.
    """
    run = Run.open(workdir)
    step = run.checkpoints.find(checkpoint)
    predictions_file = files.output_file(predictions) if predictions else None
    changes: dict[str, Any] = {"source": source, "cache_dir": cache_dir}
    changes = {field: str(Path(path).absolute()) for field, path in changes.items() if path}
    data = dataclasses.replace(run.settings.data, **changes)
    keep_compiled_code(cache_dir)  # never the run's own choice: cached code gets executed

    devices = Devices()
    variables = devices.replicate(run.variables(step))
    if scenes is None:
        split = split or run.settings.train.validation_split or prepare.default_splits(data)[1]
        scenes, features = prepare.load_split(data, split), prepare.feature_description(data)
        dataset = data.dataset
    else:
        examples.check_in_memory(scenes)
        dataset, features = "in memory", "labels" if run.encoder.labels else "in memory"
    evaluator = Evaluator(run, scenes, devices)
    answers = list(evaluator.answers(variables))

    if predictions_file:
        _write_predictions(predictions_file, answers, evaluator.scenes)
    summary = metrics.summarise(answers)
    return {
        "model": run.settings.model["name"],
        "step": step,
        "dataset": dataset,
        "split": split,
        "boxes": "detected" if data.detections else "ground_truth",
        "features": features,
        **({"recall": metrics.candidate_recall(answers)} if data.detections else {}),
        **summary,
        "left_out": evaluator.left_out,
        **examples.count_unknown(evaluator.scenes, run.encoder),
    }


def _write_predictions(
    path: Path, answers: Sequence[metrics.Answer], scenes: Sequence[Scene]
) -> None:
    """One JSON object, with a line for each expression in the dataset's order."""
    by_id = {answer.expression.id: answer for answer in answers}
    ids = (expression.id for scene in scenes for expression in scene.expressions)
    lines = (f"{json.dumps(key)}: {json.dumps(by_id[key].to_json())}" for key in ids)
    files.write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")
