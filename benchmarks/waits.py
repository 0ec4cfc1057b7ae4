"""The time and the peak memory of a command or of a call. Linux only."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Wait = dict[str, float]


def of_command(*arguments: Any, first_output: Path | None = None) -> Wait:
    """Of `refexp ARGUMENTS`, start-up included, and how soon `first_output` has any content."""
    command = [sys.executable, "-m", "refexp", *map(str, arguments)]
    figures: Wait = {}
    started = time.perf_counter()
    with tempfile.TemporaryFile() as log, subprocess.Popen(command, stdout=log, stderr=log) as job:
        while not (ended := os.wait4(job.pid, os.WNOHANG))[0]:
            if not figures and first_output and _has_content(first_output):
                figures["first_step_seconds"] = round(time.perf_counter() - started, 2)
            time.sleep(0.01)
        if ended[1]:
            log.seek(0)
            raise SystemExit(f"{' '.join(command)} failed:\n{log.read()[-2000:].decode()}")
    return _wait(started, ended[2].ru_maxrss) | figures


def of_call(call: Callable[[], Any]) -> Wait:
    """In this process, whose memory is counted with all that it held before."""
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    started = time.perf_counter()
    call()
    [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return _wait(started, int(kilobytes))


def _has_content(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def _wait(started: float, kilobytes: int) -> Wait:
    seconds = time.perf_counter() - started
    return {"seconds": round(seconds, 3), "peak_gb": round(kilobytes * 1024 / 1e9, 2)}
