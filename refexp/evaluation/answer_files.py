"""Files of answers: writing what `eval --predictions` gives, and reading any model's boxes."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from data_pipelines.boxes import as_box, stack_boxes
from data_pipelines.files import as_id, opening, parsing
from refexp import files
from refexp.evaluation.kinds import kinds_of
from refexp.evaluation.metrics import Answer
from refexp_core.errors import InputError

SIGNATURE = rb'\{\n".{,4000}?": \{.{,4000}?"scores": \['  # how a file of `write_answers` begins
_NEXT_VALUE = re.compile(r"\S")


class Guess(NamedTuple):
    """One answer in a file.

    Attributes:
        boxes: `[boxes, 4]`, best first. None if the file has null there.
        chosen: How many of the first boxes are its set; None if the model only ranks.
        text: The sentence, if the file has it.
        correct: What `eval` made of the answer, if it wrote the file.
    """

    boxes: np.ndarray | None
    chosen: int | None
    text: Any
    correct: Any = None


def write_answers(path: Path, answers: Iterable[Answer], truth: Mapping[str, np.ndarray]) -> None:
    """One JSON object, with a line for each expression."""
    lines = []
    for answer in answers:
        expression = answer.expression
        true_boxes = truth[expression.id].tolist()
        record = answer.to_json() | {
            "expression": expression.text,
            "category": expression.category,
            "kinds": kinds_of(expression.text),
            "true_box": true_boxes[0] if len(true_boxes) == 1 else None,
        }
        if answer.is_set:
            record |= {"boxes": answer.boxes.tolist(), "true_boxes": true_boxes}
        lines.append(f"{json.dumps(expression.id)}: {json.dumps(record)}")
    files.write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")


def read_guesses(path: Path) -> dict[str, Guess]:
    """By the expression's id: from JSON lines of `id` and `boxes`, a list of those, or `eval`."""
    guesses: dict[str, Guess] = {}
    for where, record in _records(path):
        with parsing(f"{where} of {path}"):
            if not isinstance(record, dict):
                raise TypeError("it is no object with id and boxes")
            name = as_id(record["id"])
            if name in guesses:
                raise InputError(f"{where} of {path} answers the expression {name!r} again")
            guesses[name] = _guess(record)
    if not guesses:
        raise InputError(f"{path} holds no answers")
    return guesses


def _guess(record: dict[str, Any]) -> Guess:
    text = record.get("expression")
    if "referents" in record:  # from `eval`, where the best box stands even if the set is empty
        best, chosen = [] if record["box"] is None else [record["box"]], record.get("boxes")
        size = None if chosen is None else len(chosen)
        return Guess(_boxes(chosen or best), size, text, record.get("correct"))
    if record["boxes"] is None:
        return Guess(None, 0, text)
    return Guess(_boxes(record["boxes"]), len(record["boxes"]), text)


def _boxes(values: Any) -> np.ndarray:
    if not (isinstance(values, list) and all(isinstance(box, list) for box in values)):
        raise ValueError(f"its boxes {values!r:.60} are not a list such as [[x, y, w, h]]")
    return stack_boxes([as_box(box) for box in values])


def _records(path: Path) -> Iterator[tuple[str, Any]]:
    """Each with its place in the file."""
    for line, value in _json_values(path):
        if isinstance(value, list):
            yield from ((f"entry {place}", entry) for place, entry in enumerate(value, start=1))
        elif isinstance(value, dict) and all(isinstance(each, dict) for each in value.values()):
            yield from ((f"entry {key!r}", entry | {"id": key}) for key, entry in value.items())
        else:
            yield f"line {line}", value


def _json_values(path: Path) -> Iterator[tuple[int, Any]]:
    """A file's values in turn, each with the line where it starts."""
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    with opening(path):
        text = path.read_text(encoding="utf-8-sig")
        while found := _NEXT_VALUE.search(text, end):
            line, start = line + text.count("\n", start, found.start()), found.start()
            value, end = decoder.raw_decode(text, start)
            yield line, value
