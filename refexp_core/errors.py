"""The error for mistakes that a user can mend, and the limits on a user's input."""

import os
import re
from pathlib import Path

# Anything larger is refused, never cut short.
MAX_OBJECTS = 512  # in an image
MAX_PIXELS = 80_000_000  # in an image
MAX_TOKENS = 512  # in an expression
MAX_NODES = 64  # in a language graph
MAX_EDGES = 128  # in a language graph

# One slash is enough, since `Path` has dropped the other. A Windows drive has only one letter.
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:/")


class InputError(Exception):
    """Bad input or settings. The message is one line that names the cause and where it lies."""


def local_path(name: str | os.PathLike[str]) -> Path:
    """The path with `~` expanded. A URL is refused, or it would become a folder named `gs:`."""
    if _URL.match(os.fspath(name)):
        raise InputError(
            f"{name} is a URL, but a local path is needed; mount the storage or copy the files"
        )
    return Path(os.path.expanduser(name))  # noqa: PTH111 (Path's own raises for "~draft")
