"""A run's Orbax checkpoints: one folder a step, which appears whole or not at all."""

import contextlib
import dataclasses
import logging
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from data_pipelines.cache import content_hash
from data_pipelines.files import plainly_named
from refexp import files
from refexp_core.errors import InputError

logger = logging.getLogger(__name__)
_CHECKSUMS, _SIZES, _PROGRESS = "checksums.json", "sizes.json", "progress/metadata"
_LEFTOVER = re.compile(r"\d+\.(removed|partial|.*orbax-checkpoint-tmp.*)")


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

    def __init__(self, run_folder: Path, sizes: str = "{}") -> None:
        """`sizes` is JSON of all that decides the weights' shapes."""
        self.folder, self._sizes = run_folder / "checkpoints", sizes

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
            if which not in steps:
                logger.warning(f"the best checkpoint, {which}, is gone; using step {steps[-1]}")
                return steps[-1]
        if str(which) not in map(str, steps):
            raise InputError(
                f"{self.folder.parent} has no checkpoint {which}; "
                f"choose best, latest or one of {', '.join(map(str, steps))}"
            )
        return int(which)

    def progress(self, step: int) -> Progress:
        with _checked(self.folder / str(step), "progress") as path:
            return Progress(**files.read_json(path / _PROGRESS))

    def known_to_fit(self, step: int) -> bool:
        """Whether it was saved with these very sizes."""
        file = self.folder / str(step) / _SIZES
        return file.exists() and file.read_bytes() == self._sizes.encode()

    def restore(self, step: int, item: str) -> dict[str, Any]:
        with _checked(self.folder / str(step), item) as path:
            return _read(path / item)

    def save(self, progress: Progress, variables: Any, optimizer: Any, *, keep: int) -> None:
        """Saves and reads back, then removes all but the best checkpoint and the `keep` latest.

        Orbax's CheckpointManager would remove the old ones before the new one could be read back.
        """
        path, partial = (self.folder / f"{progress.step}{end}" for end in ("", ".partial"))
        trees = {"variables": variables, "optimizer": optimizer}
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            _write(partial, trees, progress)
            files.write_text(partial / _SIZES, self._sizes)
            files.write_json(partial / _CHECKSUMS, checksums(partial))
            for item, tree in trees.items():
                pairs = zip(*map(jax.tree.leaves, (tree, _read(partial / item))), strict=True)
                if not all(np.array_equal(x, y, equal_nan=True) for x, y in pairs):
                    raise ValueError(f"its {item} read back differently")
            partial.rename(path)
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

    def revise(self, progress: Progress) -> None:
        """Replaces a checkpoint's progress. A kill in between leaves it unchecked, but whole."""
        path = self.folder / str(progress.step)
        recorded = _recorded(path)
        recorded.pop(_PROGRESS, None)
        files.write_json(path / _CHECKSUMS, recorded)
        files.write_json(path / _PROGRESS, dataclasses.asdict(progress))
        files.write_json(path / _CHECKSUMS, recorded | {_PROGRESS: content_hash(path / _PROGRESS)})

    def remove_leftovers(self) -> None:
        for path in list(self.folder.glob("*")):
            if _LEFTOVER.fullmatch(path.name):
                shutil.rmtree(path)


def checksums(folder: Path) -> dict[str, str]:
    """The SHA-256 of every file, by its path within the folder."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): content_hash(path) for path in paths}


def verify(folder: Path, recorded: Mapping[str, str], *starts: str) -> None:
    """Checks the recorded files whose paths start so. Files that were added later do not matter."""
    for name, checksum in recorded.items():
        if name.startswith(starts) and content_hash(folder / name) != checksum:
            raise InputError(f"{name} does not match its checksum")


def _recorded(path: Path) -> dict[str, str]:
    """Release 0.1.0 recorded no checksums."""
    return files.read_json(path / _CHECKSUMS) if (path / _CHECKSUMS).exists() else {}


@contextlib.contextmanager
def _checked(path: Path, item: str) -> Iterator[Path]:
    try:
        verify(path, _recorded(path), f"{item}/")
        yield path
    except Exception as error:  # Orbax and TensorStore raise many kinds
        raise InputError(
            f"the checkpoint {path} is damaged ({_first_line(error)}); "
            "move it away to use an earlier one"
        ) from error


def _write(path: Path, trees: Mapping[str, Any], progress: Progress) -> None:
    import orbax.checkpoint as ocp  # slow to import, and an export needs none

    alone = _this_host_alone()
    handler = ocp.CompositeCheckpointHandler(
        composite_options=ocp.CompositeOptions(multiprocessing_options=alone),
        variables=ocp.PyTreeCheckpointHandler(multiprocessing_options=alone),
        optimizer=ocp.PyTreeCheckpointHandler(multiprocessing_options=alone),
        progress=ocp.JsonCheckpointHandler(multiprocessing_options=alone),
    )
    items = ocp.args.Composite(
        **{item: ocp.args.PyTreeSave(tree) for item, tree in trees.items()},
        progress=ocp.args.JsonSave(dataclasses.asdict(progress)),
    )
    with (
        plainly_named(path.parent) as folder,
        ocp.Checkpointer(handler, multiprocessing_options=alone) as checkpointer,
    ):
        checkpointer.save(folder / path.name, args=items, force=True)


def _read(item: Path) -> dict[str, Any]:
    import orbax.checkpoint as ocp

    with contextlib.ExitStack() as stack:
        if not (item / "manifest.ocdbt").exists():
            # Under a path with brackets, 0.1.0 left the arrays in the writing host's own folder.
            merged = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            shutil.copyfile(item / "_METADATA", merged / "_METADATA")
            shutil.copytree(item / "ocdbt.process_0", merged, dirs_exist_ok=True)
            item = merged
        item = stack.enter_context(plainly_named(item))
        _read_through(item)
        alone = _this_host_alone()
        handler = ocp.PyTreeCheckpointHandler(multiprocessing_options=alone)
        return ocp.Checkpointer(handler, multiprocessing_options=alone).restore(item)


def _read_through(folder: Path) -> None:
    """Meets any damage in turn. Orbax reads all at once, and its stray reads print tracebacks."""
    import tensorstore

    base = {"driver": "file", "path": f"{folder}/"}
    store = tensorstore.KvStore.open({"driver": "ocdbt", "base": base}).result()
    for key in store.list().result():
        store.read(key).result()


def _this_host_alone() -> Any:
    """Every host holds all the weights, so none need wait for another."""
    import orbax.checkpoint as ocp

    host = jax.process_index()
    return ocp.options.MultiprocessingOptions(primary_host=host, active_processes={host})


def _first_line(error: Exception) -> str:
    return (str(error) or repr(error)).splitlines()[0][:200]
