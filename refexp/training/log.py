"""A run's metrics, as JSON lines and as TensorBoard events."""

import json
from collections.abc import Mapping
from pathlib import Path

import tensorboardX

from refexp import files, hosts


class MetricsLog:
    """Keeps nothing, which is right for all hosts but the leader."""

    def write(self, step: int, values: Mapping[str, float]) -> None: ...

    def flush(self) -> None: ...

    def close(self) -> None: ...


def open_log(folder: Path, step: int) -> MetricsLog:
    return _FileLog(folder, step) if hosts.is_leader() else MetricsLog()


class _FileLog(MetricsLog):
    """Goes on after `step`, and forgets what an interrupted run wrote beyond it."""

    def __init__(self, folder: Path, step: int) -> None:
        path = folder / "metrics.jsonl"
        # What follows the last newline is empty, or a line that a kill cut short.
        lines = path.read_text(encoding="utf-8").split("\n")[:-1] if path.exists() else []
        kept = (line for line in lines if json.loads(line)["step"] <= step)
        files.write_text(path, "".join(f"{line}\n" for line in kept))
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
