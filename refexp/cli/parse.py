"""`refexp parse`."""

import json
import sys
from pathlib import Path

from refexp import files
from refexp.cli.command import Command, Flag, UsageError


def parse(words: list[str], input: str = "") -> None:
    """Print the language graph of an expression, or one a line for a file of them.

    Example:
      refexp parse "the blanket on the chair left of the lamp"
    """
    from refexp_core.text import parser

    if bool("".join(words).strip()) == bool(input):
        raise UsageError("give either an expression or --input=FILE")
    if input:
        texts = files.read_lines(Path("/dev/stdin" if input == "-" else input))
    else:
        texts = [" ".join(words)]
    sys.stdout.writelines(json.dumps(parser.parse(text).to_json()) + "\n" for text in texts)


PARSE = Command(
    parse,
    [
        Flag(
            "input",
            "FILE",
            "One expression a line; - for standard input. A blank line gets an empty graph.",
        )
    ],
)
