"""The command as a process: the subcommand, its output, signals, and mistakes as one line."""

import json
import logging
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from refexp.cli.command import UsageError
from refexp.cli.commands import COMMANDS
from refexp_core.errors import InputError


class _Terminated(BaseException):
    """SIGTERM as an exception, so that unfinished files and workers are cleaned up."""


def main(argv: Sequence[str] | None = None) -> None:
    name, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    run_process(lambda: print_lines(_output(name, arguments)))


def _output(name: str, arguments: Sequence[str]) -> Iterable[str]:
    if name in ("--help", "-h", "help"):
        return [_overview()]
    if name not in COMMANDS:
        raise UsageError(f"unknown command {name!r}; the commands are {', '.join(COMMANDS)}")
    if {"--help", "-h"} & set(arguments):
        return [COMMANDS[name].help()]
    result = COMMANDS[name].run(arguments)
    if isinstance(result, Iterator):
        return map(json.dumps, result)
    return [] if result is None else [json.dumps(result, indent=2)]


def _overview() -> str:
    commands = (f"  {name:<9}{command.summary}" for name, command in COMMANDS.items())
    return "\n".join(
        [
            "Finds the object in an image that a sentence refers to.",
            "",
            "Usage: refexp COMMAND [FLAGS]",
            "",
            *commands,
            "",
            "`refexp COMMAND --help` gives a command's flags and an example.",
        ]
    )


def run_process(work: Callable[[], object]) -> None:
    """Does the work, and exits with a status above 0 if it fails or is stopped."""
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w")  # noqa: PTH123, SIM115 (it stays open until the exit)
    log_to_stderr()
    previous = signal.signal(signal.SIGTERM, _terminate)
    try:
        if sys.stdout is None:
            raise InputError(f"standard output is closed; redirect it to a file or {os.devnull}")
        work()
        return
    except BrokenPipeError:  # the reader of our output has had enough
        sys.exit(141)
    except (InputError, OSError) as error:
        print(f"refexp: {' '.join(str(error).splitlines())}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except KeyboardInterrupt:
        sys.exit(130)
    except _Terminated:
        pass  # leaving this block frees the frames, which closes their generators
    finally:
        signal.signal(signal.SIGTERM, previous)
    signal.raise_signal(signal.SIGTERM)


def _terminate(number: int, frame: Any) -> None:
    if not isinstance(sys.exception(), _Terminated):  # `timeout` sends the signal twice
        raise _Terminated


def print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        try:
            print(line, flush=True)
        except OSError as error:
            # Python would try the rest again at the exit, and print a second error.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if isinstance(error, BrokenPipeError):
                raise
            raise InputError(f"cannot write to standard output: {error.strerror}") from None


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        tqdm.write(self.format(record), file=sys.stderr)


def log_to_stderr() -> None:
    for package in ("refexp", "refexp_core", "data_pipelines"):
        logger = logging.getLogger(package)
        logger.setLevel(logging.INFO)
        logger.handlers, logger.propagate = [_AboveProgressBars()], False
