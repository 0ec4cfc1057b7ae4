"""`refexp parse`."""

from collections.abc import Iterator
from typing import Any

from refexp import files
from refexp.cli.command import Command, Flag, UsageError
from refexp_core.errors import InputError, local_path


def parse(words: list[str], input: str = "") -> Iterator[dict[str, Any]]:
    """Print the language graph of an expression, or one a line for a file of them.

    Example:
      refexp parse "the blanket on the chair left of the lamp"
    """
    from refexp_core.text import parser

    if bool("".join(words).strip()) == bool(input):
        raise UsageError("give either an expression or --input=FILE")
    if not input:
        yield parser.parse(" ".join(words)).to_json()
        return
    path = local_path("/dev/stdin" if input == "-" else input)
    for number, text in enumerate(files.read_lines(path), start=1):
        try:
            yield parser.parse(text).to_json()
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from None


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
