"""A run's Orbax checkpoints: one folder a step, which appears whole or not at all."""

import dataclasses
import shutil
from pathlib import Path
from typing import Any

import jax
import orbax.checkpoint as ocp
import tensorstore

from refexp import files
from refexp_core.errors import InputError


@dataclasses.dataclass(frozen=True)
class Progress:
    """Where training stands. The step is also the position in the order of the data."""

    step: int = 0
    best_step: int | None = None
    best_score: float | None = None
    stale_validations: int = 0  # since the last better score or cut of the rate
    rate_cuts: int = 0


class Checkpoints:
    """Each holds `variables`, `optimizer` and `progress`. Arrays come and go as NumPy's."""

    def __init__(self, run_folder: Path) -> None:
        self.folder = run_folder / "checkpoints"

    def steps(self) -> list[int]:
        return sorted(int(path.name) for path in self.folder.glob("*") if path.name.isdecimal())

    def find(self, which: str | int) -> int:
        """The step of the `best` or the `latest` checkpoint, or the step given if it has one."""
        steps = self.steps()
        if not steps:
            raise InputError(f"{self.folder.parent} has no checkpoint")
        if which == "latest":
            return steps[-1]
        if which == "best":  # the latest, until there has been a validation
            which = self.progress(steps[-1]).best_step or steps[-1]
        if str(which) not in map(str, steps):
            raise InputError(
                f"{self.folder.parent} has no checkpoint {which}; "
                f"choose best, latest or one of {', '.join(map(str, steps))}"
            )
        return int(which)

    def progress(self, step: int) -> Progress:
        return Progress(**files.read_json(self.folder / str(step) / "progress" / "metadata"))

    def restore(self, step: int, item: str) -> dict[str, Any]:
        path = self.folder / str(step)
        try:
            _read_through(path / item)
            alone = _this_host_alone()
            handler = ocp.PyTreeCheckpointHandler(multiprocessing_options=alone)
            return ocp.Checkpointer(handler, multiprocessing_options=alone).restore(path / item)
        except Exception as error:  # Orbax and TensorStore raise many kinds
            raise InputError(
                f"the checkpoint {path} is damaged ({_first_line(error)}); "
                "move it away to use an earlier one"
            ) from error

    def save(self, progress: Progress, variables: Any, optimizer: Any, *, keep: int) -> None:
        """Saves, then removes all but the best checkpoint and the `keep` latest."""
        path = self.folder / str(progress.step)
        items = ocp.args.Composite(
            variables=ocp.args.PyTreeSave(variables),
            optimizer=ocp.args.PyTreeSave(optimizer),
            progress=ocp.args.JsonSave(dataclasses.asdict(progress)),
        )
        alone = _this_host_alone()
        handler = ocp.CompositeCheckpointHandler(
            composite_options=ocp.CompositeOptions(multiprocessing_options=alone),
            variables=ocp.PyTreeCheckpointHandler(multiprocessing_options=alone),
            optimizer=ocp.PyTreeCheckpointHandler(multiprocessing_options=alone),
            progress=ocp.JsonCheckpointHandler(multiprocessing_options=alone),
        )
        try:
            with ocp.Checkpointer(handler, multiprocessing_options=alone) as checkpointer:
                checkpointer.save(path, args=items)
        except (OSError, ValueError) as error:  # TensorStore reports a full disk as a ValueError
            raise InputError(
                f"the checkpoint {path} could not be saved ({_first_line(error)}); "
                "the earlier ones are intact"
            ) from error
        for step in self.steps()[:-keep]:
            if step != progress.best_step:
                # Renamed first, so that a kill never leaves half a checkpoint under a step's name.
                (self.folder / str(step)).rename(self.folder / f"{step}.removed")
        self.remove_leftovers()

    def remove_leftovers(self) -> None:
        for pattern in ("*.removed", "*.orbax-checkpoint-tmp*"):
            for path in self.folder.glob(pattern):
                shutil.rmtree(path)


def _read_through(folder: Path) -> None:
    """Meets any damage in turn. Orbax reads all at once, and its stray reads print tracebacks."""
    base = {"driver": "file", "path": f"{folder}/"}
    store = tensorstore.KvStore.open({"driver": "ocdbt", "base": base}).result()
    for key in store.list().result():
        store.read(key).result()


def _this_host_alone() -> ocp.options.MultiprocessingOptions:
    """Every host holds all the weights, so none need wait for another."""
    host = jax.process_index()
    return ocp.options.MultiprocessingOptions(primary_host=host, active_processes={host})


def _first_line(error: Exception) -> str:
    return (str(error) or repr(error)).splitlines()[0][:200]
