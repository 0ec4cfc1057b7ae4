"""The subcommands."""

from typing import Any

import refexp
from refexp.cli import porting
from refexp.cli.command import Command, Flag
from refexp.cli.generate import GENERATE
from refexp.cli.hosts import HOSTS, on_hosts
from refexp.cli.parse import PARSE
from refexp.cli.predict import PREDICT
from refexp.cli.sweep import SWEEP


def train(
    config: str, overrides: dict[str, str], workdir: str, hosts: str = "", profile: str = ""
) -> dict[str, Any] | None:
    """Train a model, or resume its training.

    Example:
      refexp train --config=mganet:shapes,small --config.train.steps=500 --workdir=runs/first
    """
    from refexp.configs.loading import load_config

    loaded = load_config(config, overrides)
    return on_hosts(hosts, lambda: refexp.train(loaded, workdir, profile=profile))


def evaluate(hosts: str = "", **flags: Any) -> dict[str, Any] | None:
    """Print a run's accuracy on a split.

    Example:
      refexp eval --workdir=runs/first --predictions=answers.json
    """
    return on_hosts(hosts, lambda: refexp.evaluate(**flags))


def prepare(config: str, overrides: dict[str, str]) -> dict[str, Any]:
    """Read a dataset into the cache. `train` does this itself when needed.

    Example:
      refexp prepare --config=mganet:clevr_ref,small --config.data.source=clevr_ref+_1.0
    """
    from data_pipelines import prepare
    from refexp.configs.loading import load_config
    from refexp.graphs import read_graphs
    from refexp.settings import Settings
    from refexp_core.batching.encoder import read
    from refexp_core.text.reader import Reader

    settings = Settings.from_dict(load_config(config, overrides).to_dict())
    graphs = read_graphs(settings.text.graphs) if settings.text.graphs else ()
    reader = Reader(settings.model["phrasing"], graphs)
    splits = prepare.prepare(settings.data)
    for split, counts in splits.items():
        scenes = prepare.load_split(settings.data, split)
        # Reading refuses what training would.
        failed = sum(read(reader, e).unstructured for scene in scenes for e in scene.expressions)
        if reader.follows_graphs:
            counts["unstructured_share"] = failed / counts["expressions"]
    return splits


_CONFIG = Flag(
    "config",
    "NAME",
    "MODEL:DATASET[,small], or your own ml_collections file. Set any field of it with "
    "--config.FIELD=VALUE, such as --config.data.source=DIR.",
    required=True,
)
_WORKDIR = Flag("workdir", "RUN", "The run's folder.", required=True)
_CHECKPOINT = Flag("checkpoint", "WHICH", "best (the default), latest or a step.")
_PROFILE = Flag("profile", "DIR", "Write a profiler trace of ten steps here.")

COMMANDS = {
    "train": Command(train, [_CONFIG, _WORKDIR, _PROFILE, HOSTS]),
    "eval": Command(
        evaluate,
        [
            _WORKDIR,
            _CHECKPOINT,
            Flag("split", "NAME", "By default the one that the run was validated on."),
            Flag("source", "DIR", "Another folder in the layout of the run's dataset."),
            Flag("images", "DIR", "The pictures' folder, if it is not the dataset's usual one."),
            Flag("detections", "FILE", "Detected boxes, as COCO results, to be the candidates."),
            Flag("features", "FILE.h5", "Another feature file, for a run on ready features."),
            Flag("graphs", "FILE", "Language graphs, one a line, that replace the parser's."),
            Flag("cache_dir", "DIR", "Another folder for prepared data."),
            Flag("predictions", "FILE", "Write each expression's answer here, as JSON by its id."),
            Flag("report", "FILE.html", "Write a page of accuracies and explained answers here."),
            HOSTS,
        ],
    ),
    "prepare": Command(prepare, [_CONFIG]),
    "predict": PREDICT,
    "parse": PARSE,
    "generate": GENERATE,
    "sweep": SWEEP,
    "export": Command(porting.export_run, [_WORKDIR, _CHECKPOINT, *porting.EXPORT_FLAGS]),
    "import": Command(porting.import_run, porting.IMPORT_FLAGS),
}
