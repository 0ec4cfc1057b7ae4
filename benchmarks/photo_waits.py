"""The bundled model's part of `benchmarks.interfaces`: `find`, Python and the exports."""

import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import refexp
from benchmarks.waits import Wait, of_call, of_command

_PHOTOGRAPH = Path(__file__).parents[1] / "docs/images/astronaut.jpg"
_ASKED = "the flag behind the woman"


def write_photographs(folder: Path, count: int, size: tuple[int, int]) -> None:
    from PIL import Image

    folder.mkdir()
    with Image.open(_PHOTOGRAPH) as picture:
        for number in range(count):
            picture.rotate(number).resize(size).save(folder / f"{number}.jpg", quality=92)


def of_commands(photographs: Path, exports: Path, formats: list[str]) -> Iterator[tuple[str, Wait]]:
    """The first use converts the downloaded weights, embeds the listed names, and compiles."""
    yield "find, first use", of_command("find", _ASKED, photographs / "0.jpg")
    yield "find", of_command("find", _ASKED, photographs)
    for format in formats:
        output = f"--output={exports / format}"
        yield f"export to {format}", of_command("export", f"--format={format}", output)


def of_calls(photographs: Path, export: Path | None = None) -> Iterator[tuple[str, Wait]]:
    """Of refexp's own predictor, or of an export's. The warm figures are medians of three."""
    from benchmarks.workloads import new_sentences

    loaded: list[Any] = []
    sentences, file = new_sentences(), photographs / "0.jpg"

    def start() -> None:
        if export:
            sys.path.insert(0, str(export))
            import refexp_portable

        loaded.append(refexp_portable.load(export) if export else refexp.load())
        loaded[0].predict(file, next(sentences))

    def warm(image: Any) -> Wait:
        waits = [of_call(lambda: loaded[0].predict(image, next(sentences))) for _ in range(3)]
        return {key: statistics.median(wait[key] for wait in waits) for key in waits[0]}

    yield "load and first predict", of_call(start)
    yield "a photograph and a sentence", warm(file)
    yield "a further sentence", warm(loaded[0].encode(file))
