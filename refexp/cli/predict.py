"""The subcommands that take sentences: `predict` and `parse`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import refexp
from refexp import files
from refexp.cli.flags import CHECKPOINT, CODE, MODEL, Command, Flag, UsageError
from refexp_core.errors import InputError, local_path


def predict(
    expression: list[str],
    workdir: str = "",
    image: str = "",
    size: str = "",
    boxes: str | None = None,
    features: str | None = None,
    graphs: str = "",
    figure: str = "",
    detector: str = "",
    checkpoint: str = "best",
) -> dict[str, Any]:
    """Find the objects in an image that sentences refer to.

    Example:
      refexp predict --workdir=runs/first --image=scene.png --boxes=boxes.json \\
        --expression="the cube left of the red ball" --figure=why.png
    """
    if bool(image) == bool(size):
        raise UsageError("give either --image=FILE or, where no pixels are needed, --size=WxH")
    if boxes and detector:
        raise UsageError("give either --boxes or --detector")
    source = image or _size(size)
    figures = _figure_files(figure, len(expression), image) if figure else []
    queries = _with_graphs(expression, graphs) if graphs else expression

    from refexp.run import BUNDLED  # imports JAX

    predictor = refexp.load(workdir or BUNDLED, checkpoint, detector=detector)
    predictions = predictor.predict(source, queries, boxes, features)
    records = [
        p.to_json() | {"expression": e} for p, e in zip(predictions, expression, strict=True)
    ]
    for prediction, record, path in zip(predictions, records, figures, strict=False):
        prediction.save_figure(path)
        record["figure"] = str(path)
    return {
        "model": predictor.run.config.model.name,
        "boxes": "given" if boxes else "detected",
        "features": predictor.objects.features,
        "predictions": records,
    }


def _size(text: str) -> tuple[int, int]:
    sides = re.fullmatch(r"(\d{1,9})\s*[xX]\s*(\d{1,9})", text)
    if not sides:
        raise UsageError(f"--size is {text!r}; give the width and the height, as in 480x320")
    return int(sides[1]), int(sides[2])


def _figure_files(name: str, count: int, image: str) -> list[Path]:
    from refexp.files import figure_file

    path = local_path(name)
    numbered = (path.parent / f"{path.stem}-{n}{path.suffix}" for n in range(1, count + 1))
    paths = list(numbered) if count > 1 else [path]
    for path in paths:
        figure_file(path, image)
    return paths


def _with_graphs(expressions: list[str], path: str) -> list[Any]:
    from refexp.graphs import read_graphs
    from refexp_core.text.phrasing import key_of

    graphs = {key_of(" ".join(graph.tokens)): graph for graph in read_graphs(path)}
    if not any(key_of(text) in graphs for text in expressions):
        raise refexp.InputError(f"no graph in {path} has the tokens of an expression")
    return [graphs.get(key_of(text), text) for text in expressions]


PREDICT = Command(
    predict,
    [
        MODEL,
        Flag("expression", "TEXT", "Repeat it for several.", required=True, repeated=True),
        Flag("image", "FILE", "The picture."),
        Flag("size", "WxH", "In place of --image, for a run on labels or ready features."),
        Flag(
            "boxes",
            "FILE",
            'A JSON list of [x, y, w, h], or of objects with "bbox" and "labels". Without it '
            "the objects are detected.",
        ),
        Flag("features", "FILE", "The boxes' ready features, as .npy or .h5."),
        Flag("graphs", "FILE", "Language graphs, one a line, that replace the parser's."),
        Flag(
            "figure",
            "FILE",
            "Draw the reasoning as .png, .pdf or .svg. Several expressions get FILE-1, FILE-2, ...",
        ),
        Flag(
            "detector",
            "NAME",
            "A DETR's name or folder. By default the run's encoder proposes the boxes, or "
            "else facebook/detr-resnet-50.",
        ),
        CHECKPOINT,
        CODE,
    ],
)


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
