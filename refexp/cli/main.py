"""The `refexp` command: choosing a subcommand, and printing what it returns."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence

from refexp.cli.commands import COMMANDS
from refexp.cli.flags import UsageError
from refexp.cli.process import print_lines, run_process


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
