"""Choosing a subcommand, and turning mistakes into one line."""

import json
import logging
import os
import sys
from collections.abc import Sequence

from refexp.cli.command import UsageError
from refexp.cli.commands import COMMANDS
from refexp_core.errors import InputError


def main(argv: Sequence[str] | None = None) -> None:
    name, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if name in ("--help", "-h", "help"):
        print(_overview())
        return
    try:
        if name not in COMMANDS:
            raise UsageError(f"unknown command {name!r}; the commands are {', '.join(COMMANDS)}")
        if {"--help", "-h"} & set(arguments):
            print(COMMANDS[name].help())
            return
        log_to_stderr()
        result = COMMANDS[name].run(arguments)
        if result is not None:
            print(json.dumps(result, indent=2))
    except BrokenPipeError:  # the reader of our output has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (InputError, OSError) as error:
        print(f"refexp: {' '.join(str(error).splitlines())}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except KeyboardInterrupt:
        sys.exit(130)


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


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        tqdm.write(self.format(record), file=sys.stderr)


def log_to_stderr() -> None:
    for package in ("refexp", "refexp_core", "data_pipelines"):
        logger = logging.getLogger(package)
        logger.setLevel(logging.INFO)
        logger.handlers, logger.propagate = [_AboveProgressBars()], False
