"""The table of subcommands, and those that take a config."""

from typing import Any

import refexp
from refexp.cli.evaluating import EVAL, SCORE
from refexp.cli.find import FIND
from refexp.cli.flags import CODE, WORKDIR, Command, Flag, UsageError
from refexp.cli.hosts import HOSTS, on_hosts
from refexp.cli.predict import PARSE, PREDICT
from refexp.cli.writing import EXPORT, GENERATE, IMPORT
from refexp.tables import TABLES


def train(
    config: str, overrides: dict[str, str], workdir: str, hosts: str = "", profile: str = ""
) -> dict[str, Any] | None:
    """Train a model, or resume its training.

    Example:
      refexp train --config=mganet:shapes,small --config.train.steps=500 --workdir=runs/first
    """
    from refexp.config_files import load_config

    loaded = load_config(config, overrides)
    return on_hosts(hosts, lambda: refexp.train(loaded, workdir, profile=profile))


def prepare(config: str, overrides: dict[str, str]) -> dict[str, Any]:
    """Read a dataset into the cache. `train` does this itself when needed.

    Example:
      refexp prepare --config=mganet:clevr_ref,small --config.data.source=clevr_ref+_1.0
    """
    from refexp import data
    from refexp.config_files import load_config

    return data.prepare(load_config(config, overrides))


def sweep(overrides: dict[str, str], seeds: str = "0,1,2", **flags: Any) -> dict[str, Any]:
    """Train the rows of a paper's table over several seeds, and print the table.

    Finished runs are only evaluated. --config.FIELD=VALUE sets a field for all rows.

    Example:
      refexp sweep --table=mganet_5 --data=shapes,small --workdir=runs/tables
    """
    try:
        numbers = [int(seed) for seed in seeds.split(",")]
    except ValueError:
        raise UsageError(f"--seeds must be whole numbers such as 0,1,2, not {seeds!r}") from None
    return refexp.run_sweep(seeds=numbers, overrides=overrides, **flags)


_CONFIG = Flag(
    "config",
    "NAME",
    "MODEL:DATASET[,small], or your own ml_collections file. Set any field of it with "
    "--config.FIELD=VALUE, such as --config.data.source=DIR.",
    required=True,
)
_PROFILE = Flag("profile", "DIR", "Write a profiler trace of ten steps here.")

COMMANDS = {
    "find": FIND,
    "train": Command(train, [_CONFIG, WORKDIR, _PROFILE, CODE, HOSTS]),
    "eval": EVAL,
    "score": SCORE,
    "prepare": Command(prepare, [_CONFIG, CODE]),
    "predict": PREDICT,
    "parse": PARSE,
    "generate": GENERATE,
    "sweep": Command(
        sweep,
        [
            Flag("table", "NAME", f"One of {', '.join(TABLES)}.", required=True),
            Flag("workdir", "DIR", "The folder for the runs and tables.", required=True),
            Flag(
                "data", "NAME", "DATASET[,small]. By default the table's own, at the paper's sizes."
            ),
            Flag("seeds", "LIST", "By default 0,1,2."),
            CODE,
        ],
    ),
    "export": EXPORT,
    "import": IMPORT,
}
