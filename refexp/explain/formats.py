"""The files that a figure can go to. Apart from the drawing, since matplotlib is slow to import."""

from pathlib import Path

from refexp import files
from refexp_core.errors import InputError

SUFFIXES = (".png", ".pdf", ".svg")
CREATOR = "drawn by refexp"  # in the metadata, by which a figure is known again


def figure_file(name: str | Path, image: str | Path = "") -> Path:
    """A path to write a figure to, checked before the work that fills it."""
    if Path(name).suffix.lower() not in SUFFIXES:
        raise InputError(f"the figure's name {name} must end in one of {', '.join(SUFFIXES)}")
    return files.output_file(name, b"(?s).*?" + CREATOR.encode(), [image])
