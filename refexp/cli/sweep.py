"""`refexp sweep`."""

from typing import Any

import refexp
from refexp.cli.command import Command, Flag, UsageError
from refexp.sweep.tables import TABLES


def sweep(overrides: dict[str, str], seeds: str = "0,1,2", **flags: Any) -> dict[str, Any]:
    """Train the rows of a paper's table over several seeds, and print the table.

    Finished runs are skipped. --config.FIELD=VALUE sets a field for all rows.

    Example:
      refexp sweep --table=mganet_5 --data=shapes,small --workdir=runs/tables
    """
    try:
        numbers = [int(seed) for seed in seeds.split(",")]
    except ValueError:
        raise UsageError(f"--seeds must be whole numbers such as 0,1,2, not {seeds!r}") from None
    return refexp.run_sweep(seeds=numbers, overrides=overrides, **flags)


SWEEP = Command(
    sweep,
    [
        Flag("table", "NAME", f"One of {', '.join(TABLES)}.", required=True),
        Flag("workdir", "DIR", "The folder for the runs and tables.", required=True),
        Flag("data", "NAME", "DATASET[,small]. By default the table's own, at the paper's sizes."),
        Flag("seeds", "LIST", "By default 0,1,2."),
    ],
)
