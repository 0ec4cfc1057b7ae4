"""A new folder that appears whole or not at all, and replaces nothing."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from refexp_core.errors import InputError, local_path


@contextlib.contextmanager
def new_folder(name: str | Path) -> Iterator[Path]:
    """Yields a folder to fill, which gets its name if no error is raised."""
    path = local_path(name).resolve()
    if path.exists() and (not path.is_dir() or any(path.iterdir()) or path == Path.cwd()):
        raise InputError(f"{path} exists already; name a new folder")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".partial", f".{path.name}.", path.parent) as hidden:
        unfinished = Path(hidden, path.name)
        unfinished.mkdir()  # the temporary folder itself is for its owner alone
        yield unfinished
        unfinished.rename(path)  # fails if anything has been put there meanwhile
