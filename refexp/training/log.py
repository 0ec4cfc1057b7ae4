"""A run's metrics, as JSON lines and as TensorBoard events, and its profiler trace."""

import json
import logging
import sys
from collections.abc import Callable, Generator, Iterator, Mapping
from pathlib import Path
from typing import Any

import jax

from refexp import files, hosts

logger = logging.getLogger(__name__)


_SKIPPED, _TRACED = 10, 10  # the first steps compile


class MetricsLog:
    """Keeps nothing, which is right for all hosts but the leader."""

    def write(self, step: int, values: Mapping[str, float]) -> None: ...

    def flush(self) -> None: ...

    def close(self) -> None: ...


def open_log(folder: Path, step: int) -> MetricsLog:
    return _FileLog(folder, step) if hosts.is_leader() else MetricsLog()


def _summary_writer() -> Any:
    """tensorboardX imports PyTorch if it can, which takes over a second and is of no use here."""
    hidden = sys.modules.setdefault("torch", None) is None  # type: ignore[arg-type]
    try:
        from tensorboardX import SummaryWriter
    finally:
        if hidden:
            del sys.modules["torch"]
    return SummaryWriter


def _lines_up_to(step: int, path: Path) -> Iterator[str]:
    for number, line in enumerate(path.read_bytes().splitlines(), start=1):
        try:
            if line.strip() and (values := json.loads(line))["step"] <= step:
                yield json.dumps(values) + "\n"
        except (ValueError, KeyError, TypeError):
            logger.warning(f"{path}, line {number} is damaged, and is dropped: {line[:200]!r}")


class _FileLog(MetricsLog):
    """Goes on after `step`, and forgets what an interrupted run wrote beyond it."""

    def __init__(self, folder: Path, step: int) -> None:
        path = folder / "metrics.jsonl"
        files.write_text(path, "".join(_lines_up_to(step, path)) if path.exists() else "")
        self._lines = path.open("a", encoding="utf-8", buffering=1)
        self._events = _summary_writer()(str(folder / "tensorboard"), purge_step=step + 1)

    def write(self, step: int, values: Mapping[str, float]) -> None:
        self._lines.write(json.dumps({"step": step, **values}) + "\n")
        for name, value in values.items():
            self._events.add_scalar(name, value, step)

    def flush(self) -> None:
        self._events.flush()

    def close(self) -> None:
        self._lines.close()
        self._events.close()


def traced(
    steps: range, folder: Path | None, wait: Callable[[], object]
) -> Generator[int, None, None]:
    """The steps, of which some are traced into the folder. `wait` lets the devices catch up."""
    if folder is None:
        yield from steps
        return
    first = min(_SKIPPED, len(steps) // 2)
    chosen = steps[first : first + _TRACED]
    yield from steps[:first]
    wait()
    with jax.profiler.trace(folder):
        for step in chosen:
            with jax.profiler.StepTraceAnnotation("train", step_num=step):
                yield step
        wait()
    logger.info(f"wrote a trace of steps {chosen[0]} to {chosen[-1]} into {folder}")
    yield from steps[first + _TRACED :]
