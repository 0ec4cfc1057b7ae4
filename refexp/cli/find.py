"""`refexp find`."""

import io
import logging
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import refexp
from refexp import files
from refexp.cli import pictures
from refexp.cli.flags import CODE, MODEL, Command, Flag, UsageError
from refexp.cli.process import print_lines
from refexp_core.errors import InputError, local_path

if TYPE_CHECKING:
    from refexp.annotations import Found
    from refexp.prediction.predictor import Predictor

logger = logging.getLogger(__name__)

# How each kind of file begins, by which an earlier output is known again.
_SIGNATURES = {
    "jsonl": rb'\{"image": ".*", "expression": ".*"scores": \[',
    "csv": rb"image,expression,x,y,w,h,score\n",
    "coco": rb'\{"info": \{"description": "found by refexp"\},\n',
}


def find(
    words: list[str],
    also: Sequence[str] = (),
    workdir: str = "",
    format: str = "jsonl",
    output: str = "",
    figures: str = "",
) -> None:
    """Find what a sentence refers to in photographs, with no training and no boxes.

    Usage: refexp find SENTENCE PATH...   where a path is a picture or a folder of them.

    Example:
      refexp find "the man in the red shirt" photo.jpg --figures=why
    """
    if len(words) < 2:
        raise UsageError('give a sentence and pictures, as in: refexp find "the dog" photo.jpg')
    if format not in (*_SIGNATURES, "yolo"):
        raise UsageError(f"--format is {format!r}; choose from {', '.join(_SIGNATURES)}, yolo")
    if format == "yolo" and not output:
        raise UsageError("--format=yolo writes a folder; name a new one with --output")
    if Path(words[0]).suffix.lower() in pictures.SUFFIXES and os.path.isfile(words[0]):  # noqa: PTH113
        raise UsageError(f"the sentence comes first, but {words[0]} is a picture")
    sentences, images = list(dict.fromkeys([words[0], *also])), pictures.named_pictures(words[1:])
    file = files.output_file(output, _SIGNATURES[format]) if output and format != "yolo" else None
    drawings = local_path(figures) if figures else None

    from refexp import annotations

    predictor = refexp.load(*filter(None, [workdir]))
    predictor.read(sentences)  # a bad sentence is no fault of each picture
    failed: list[Path] = []
    found = _answers(predictor, images, sentences, drawings, failed)
    if format == "yolo":
        with files.new_folder(output) as folder:
            annotations.write_yolo(found, sentences, folder)
    elif format == "coco":
        _write(annotations.as_coco(found, sentences), file)
    else:
        _write((annotations.as_csv if format == "csv" else annotations.as_json_lines)(found), file)
    if failed:
        raise InputError(f"{len(failed):,} of {len(images):,} pictures could not be read")


def _answers(
    predictor: "Predictor",
    images: dict[Path, Path],
    sentences: Sequence[str],
    figures: Path | None,
    failed: list[Path],
) -> Iterator["Found"]:
    from data_pipelines.files import progress_bar
    from data_pipelines.images import read_image
    from refexp.annotations import Found

    for path, name in progress_bar("finding", len(images), "picture", iterable=images.items()):
        try:
            picture = read_image(path)
        except InputError as error:
            logger.error("refexp: %s", error)
            failed.append(path)
            continue
        predictions = predictor.predict(picture, sentences)
        if figures:
            for number, prediction in enumerate(predictions, start=1):
                prediction.save_figure(figures / f"{name}.why-{number}.png")
        yield Found(str(path), name, predictions)
    if len(failed) == len(images):  # an earlier output must not give way to an empty one
        raise InputError("no picture could be read")


def _write(lines: Iterable[str], file: Path | None) -> None:
    """An earlier file is replaced only when the new one is complete."""
    if file is None:
        if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name need not be UTF-8
            sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
        print_lines(lines)
        return
    with (
        files.replacing(file) as partial,
        partial.open("w", encoding="utf-8", errors="surrogateescape") as stream,
    ):
        stream.writelines(f"{line}\n" for line in lines)


FIND = Command(
    find,
    [
        Flag("also", "SENTENCE", "A further sentence. Repeat the flag for several.", repeated=True),
        Flag("format", "NAME", "jsonl (the default), coco, csv or yolo."),
        Flag("output", "PATH", "A file in place of standard output; for yolo, a new folder."),
        Flag("figures", "DIR", "Draw the reasoning for each picture and sentence here."),
        MODEL,
        CODE,
    ],
)
