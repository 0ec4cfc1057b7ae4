"""`refexp eval` and `refexp score`."""

from typing import Any

import refexp
from refexp.cli.flags import CODE, MODEL, Command, Flag, UsageError
from refexp.cli.hosts import HOSTS, on_hosts


def evaluate(hosts: str = "", **flags: Any) -> Any:
    """Print a run's accuracy on a split, or on several.

    Several splits or checkpoints print a list, and their files get names like answers-testA.json.

    Examples:
      refexp eval --workdir=runs/first --predictions=answers.json
      refexp eval --dataset=refcoco --source=DIR --split=val,testA,testB --report=report.html
    """
    for flag in flags.keys() & {"split", "checkpoint"}:
        names = [name.strip() for text in flags[flag] for name in text.split(",")]
        if "" in names:
            raise UsageError(f"--{flag} has an empty name between or after its commas")
        flags[flag] = names if len(names) > 1 else names[0]
    return on_hosts(hosts, lambda: refexp.evaluate(**flags))


def score(**flags: Any) -> dict[str, Any]:
    """Judge any model's boxes, or compare two models'.

    Each line of the file is like {"id": 12, "boxes": [[x, y, w, h]]}, in pixels and best first.
    A box is right at an IoU of 0.5 or more. An expression without a line is a miss.

    Example:
      refexp score --dataset=refcoco --source=DIR --split=val --predictions=mine.jsonl
    """
    return refexp.score(**flags)


_SPLIT_BY = Flag("split_by", "NAME", "The RefCOCO family's split scheme, if not the usual one.")

EVAL = Command(
    evaluate,
    [
        MODEL,
        Flag("checkpoint", "LIST", "best (the default), latest or steps.", repeated=True),
        Flag("split", "LIST", "By default the one that the run was validated on.", repeated=True),
        Flag("dataset", "NAME", "Another dataset than the run's."),
        Flag("source", "DIR", "Another folder in the layout of that dataset."),
        _SPLIT_BY,
        Flag("boxes", "WHICH", "The candidates: given, or proposed by the encoder."),
        Flag("images", "DIR", "The pictures' folder, if it is not the dataset's usual one."),
        Flag("detections", "FILE", "Detected boxes, as COCO results, to be the candidates."),
        Flag("features", "FILE.h5", "Another feature file, for a run on ready features."),
        Flag("graphs", "FILE", "Language graphs, one a line, that replace the parser's."),
        Flag("cache_dir", "DIR", "Another folder for prepared data."),
        Flag("predictions", "FILE", "Write each expression's answer here, as JSON by its id."),
        Flag("report", "FILE.html", "Write a page of the accuracies and every error here."),
        CODE,
        HOSTS,
    ],
)
SCORE = Command(
    score,
    [
        Flag("predictions", "FILE", "JSON lines, or what eval --predictions wrote.", required=True),
        Flag("against", "FILE", "A second model's file, for a paired test."),
        Flag("dataset", "NAME", "Such as refcoco, clevr_ref or custom."),
        Flag("source", "DIR", "The dataset's folder."),
        Flag("split", "NAME", "By default the validation split."),
        _SPLIT_BY,
        Flag("workdir", "RUN", "In place of --dataset: the dataset of this run."),
        CODE,
    ],
)
