"""The user's own expressions: a table as CSV, or as JSON lines."""

import collections
import csv
import dataclasses
import io
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from data_pipelines.boxes import Box, as_box, upright
from data_pipelines.files import as_id, as_text, opening, parsing
from refexp_core.errors import InputError

SUFFIXES = (".csv", ".tsv", ".jsonl")

_DELIMITERS = ",;\t"
_BOX_COLUMNS = ("x", "y", "w", "h")
_TURN_COLUMNS: tuple[str, ...] = ("rotation", "angle", "theta")
_SYNONYMS = {"expression": "text", "sentence": "text", "bbox": "box"}
_SPLIT_COLUMN = re.compile(r".*split.*|(sub)?set|partition|fold|is.?(train|val|test)(ing|id)?")
_SPLIT_VALUE = re.compile(r"(train|test)(ing|[ab]|[-_]\w+)?|val(id|idation)?|dev|eval|hold.?out")
# A whole cell between tabs, quoted as spreadsheets do it.
_QUOTED = r'"(?:[^"{}]|"")*+"(?= *(?![^\t\n]))'
_CELL_START = r"(?<![^\t\n]) *"


@dataclasses.dataclass(frozen=True, slots=True)
class Row:
    """One expression. Its answer is `box` if it has one, else the annotation ids in `targets`."""

    line: int
    id: str
    image: str
    text: str
    targets: tuple[str, ...]
    box: Box | None
    split: str
    category: str


def read_expression_file(path: Path) -> list[Row]:
    """The file's rows. One without an id gets its place among the rows, counted from 1."""
    rows: list[Row] = []
    columns: collections.Counter[str] = collections.Counter()
    split_words: dict[str, list[str]] = collections.defaultdict(list)
    with opening(path), path.open(encoding="utf-8-sig") as file:
        split_lines = _json_lines if path.suffix.lower() == ".jsonl" else _table_lines
        for line, cells in split_lines(file, path):
            with parsing(f"line {line} of {path}"):
                values = _filled(cells)
                rows.append(_row(line, values, default_id=len(rows) + 1))
            columns.update(values.keys())
            for name, value in values.items():
                if isinstance(value, str) and _SPLIT_VALUE.fullmatch(value.lower()):
                    split_words[name].append(value.lower())
    if not rows:
        raise InputError(f"{path} has no expressions")
    for name in () if "split" in columns else columns:
        words = split_words[name]  # "train" alone may be the vehicle
        if _SPLIT_COLUMN.fullmatch(name) or (
            len(words) > columns[name] / 2 and {*words} - {"train"}
        ):
            raise InputError(
                f"the column {name!r} of {path} seems to hold the splits, but only one called "
                "split is read: rename it, or remove it to have a tenth of the images held out"
            )
    return rows


def _json_lines(lines: Iterable[str], path: Path) -> Iterator[tuple[int, Iterable]]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                entry = json.loads(line)
            except json.JSONDecodeError as error:
                raise InputError(f"line {number} of {path} is not JSON: {error.msg}") from error
            if not isinstance(entry, dict):
                raise InputError(f"line {number} of {path} is not a JSON object")
            yield number, entry.items()


def _table_lines(lines: Iterator[str], path: Path) -> Iterator[tuple[int, Iterable]]:
    skipped = 0
    for first in lines:
        if first.strip(f"{_DELIMITERS} \n") not in ("", "sep="):  # `sep=;` is a hint for Excel
            break
        skipped += 1
    else:
        return
    delimiter = max(_DELIMITERS, key=first.count)
    text = _tab_separated(first, lines) if delimiter == "\t" else first + "".join(lines)
    table = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = skipped + 1  # where the current row starts; a quoted cell can span several
    try:
        header = [_column_name(name) for name in next(table)]
        if not {"image", "text"} <= set(header):
            raise InputError(
                f"the first row of {path} must name the columns, among them image and text, "
                f"but it is {first.strip()!r:.80}"
            )
        line = skipped + table.line_num + 1
        for cells in table:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise InputError(
                    f"line {line} of {path} has {len(cells)} cells under {len(header)} columns; "
                    f"put a cell that contains {delimiter!r} in double quotes"
                )
            for cell in cells:
                if 0 < cell.count("\n") * (len(header) - 1) <= cell.count(delimiter):
                    raise InputError(
                        f"line {line} of {path} opens a quote that runs over whole rows; put a "
                        "cell that contains quotes in double quotes, and double those within"
                    )
            if any(cell.strip() for cell in cells):
                yield line, zip(header, cells, strict=False)
            line = skipped + table.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line} of {path} has a misplaced quote: {error}") from error


def _tab_separated(header: str, lines: Iterable[str]) -> str:
    """The table as `csv` reads it. Spreadsheets quote cells, but other tools leave quotes be."""
    quoted_in_line = re.compile(_CELL_START + _QUOTED.format(r"\n"))
    tabs = header.count("\t")
    text = header + "".join(
        quoted_in_line.sub(lambda cell: cell[0].replace("\t", " "), line)
        if line.count("\t") > tabs
        else line
        for line in lines
    )
    cell = _CELL_START + "(?:(" + _QUOTED.format(r"\t") + r') *|("[^\t\n]*))'
    return re.sub(cell, lambda m: m[1] or '"' + m[2].replace('"', '""') + '"', text)


def _column_name(name: str) -> str:
    name = name.strip().lower()
    return _SYNONYMS.get(name, name)


def _filled(cells: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """The cells that hold something, by column."""
    values: dict[str, Any] = {}
    for column, value in cells:
        name = _column_name(column)
        value = value.strip() if isinstance(value, str) else value
        if name and value not in (None, "") and values.setdefault(name, value) != value:
            raise ValueError(f"it has two values for {name}")
    return values


def _row(line: int, values: dict[str, Any], default_id: int) -> Row:
    for name in ("image", "text"):
        if name not in values:
            raise ValueError(f"it has no {name}")
    box = None if "target" in values else _box(values)
    return Row(
        line=line,
        id=as_id(values.get("id", default_id)),
        image=as_id(values["image"]),
        text=as_text(values["text"]),
        targets=() if box else _targets(values["target"]),
        box=box,
        split=_split(values["split"]) if "split" in values else "",
        category=as_id(values.get("category", "")),
    )


def _split(value: Any) -> str:
    """Names are limited, or a misspelt one would quietly take its rows out of their split."""
    split = as_id(value).lower()
    if not re.fullmatch(r"train|val|test(_\w+)?", split):
        raise ValueError(f"its split is {value!r}, not train, val, test or test_NAME")
    return split


def _targets(value: Any) -> tuple[str, ...]:
    if isinstance(value, str):
        value = [] if value.lower() == "none" else _items(value)
    # A spreadsheet or a data frame with gaps in the column writes the id 7 as 7.0.
    names = (re.sub(r"^(\d+)\.0+$", r"\1", str(item)) for item in _as_list(value))
    return tuple(dict.fromkeys(names))


def _box(values: dict[str, Any]) -> Box:
    if "box" in values:
        box = values["box"]
        numbers = _items(box) if isinstance(box, str) else _as_list(box)
    elif any(name in values for name in _BOX_COLUMNS):
        numbers = [values[name] for name in _BOX_COLUMNS]
    else:
        raise ValueError("it has neither a target nor a box (if it names no object, write none)")
    turns = {name: _number(values[name]) for name in _TURN_COLUMNS if name in values}
    return upright(as_box([_number(item) for item in numbers]), turns)


def _number(text: Any) -> Any:
    if not isinstance(text, str):
        return text
    try:
        # A decimal comma, unless three digits follow: 1,234 could be either number.
        return float(re.sub(r"^(-?\d+),(?!\d{3}$)", r"\1.", text))
    except ValueError:
        raise ValueError(f"{text!r} in its box is not a number such as 1234.5") from None


def _items(cell: str) -> list[str]:
    """The items of a list as people type it: `3 4`, `3;4` or `[3, 4]`."""
    items = re.findall(r"[^\s,;\[\]()]+", cell)
    if not items and cell != "[]":
        raise ValueError(f"{cell!r} lists nothing")
    return items


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
