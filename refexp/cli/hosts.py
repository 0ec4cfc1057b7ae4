"""The `--hosts` flag of `train` and `eval`."""

import contextlib
import os
import re
import signal
from collections.abc import Callable, Iterator
from typing import Any

from refexp.cli.flags import Flag, UsageError

HOSTS = Flag(
    "hosts",
    "HOW",
    "Work as one of several hosts: auto under Slurm or on a TPU slice, or else "
    "INDEX/COUNT@ADDRESS:PORT, where host 0 has that address.",
)


def on_hosts(how: str, work: Callable[[], Any]) -> Any:
    """Joins the hosts, if there are several, and gives the leader alone the result to print."""
    if not how:
        return work()
    given = re.fullmatch(r"(\d+)/(\d+)@(.+:\d+)", how)
    if how != "auto" and not (given and int(given[1]) < int(given[2])):
        raise UsageError(
            f"--hosts is {how!r}; give auto, or INDEX/COUNT@ADDRESS:PORT with INDEX counted from 0"
        )
    from refexp import hosts

    with _stdout_to_stderr():
        # Joining waits for minutes in C++, where a handler in Python would not run.
        handler = signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if given:
            hosts.join(given[3], int(given[2]), int(given[1]))
        else:
            hosts.join()
        signal.signal(signal.SIGTERM, handler)
        result = work()
    return result if hosts.is_leader() else None


@contextlib.contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """Gloo, which connects CPUs, prints from C++ to where the result is to go."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)
