"""A run's metrics, as JSON lines and as TensorBoard events."""

import json
import logging
from collections.abc import Iterator, Mapping
from pathlib import Path

import tensorboardX

from refexp import files, hosts

logger = logging.getLogger(__name__)


class MetricsLog:
    """Keeps nothing, which is right for all hosts but the leader."""

    def write(self, step: int, values: Mapping[str, float]) -> None: ...

    def flush(self) -> None: ...

    def close(self) -> None: ...


def open_log(folder: Path, step: int) -> MetricsLog:
    return _FileLog(folder, step) if hosts.is_leader() else MetricsLog()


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
        self._events = tensorboardX.SummaryWriter(str(folder / "tensorboard"), purge_step=step + 1)

    def write(self, step: int, values: Mapping[str, float]) -> None:
        self._lines.write(json.dumps({"step": step, **values}) + "\n")
        for name, value in values.items():
            self._events.add_scalar(name, value, step)

    def flush(self) -> None:
        self._events.flush()

    def close(self) -> None:
        self._lines.close()
        self._events.close()
