"""Writing the tables into their pages, each between its two marks."""

import re
import statistics
from collections.abc import Iterable, Iterator, Sequence

from benchmarks.results.recipes import RECIPES
from benchmarks.results.record import Job, Record
from benchmarks.results.tables import TABLES, Cell, Table
from refexp_core.errors import InputError


def needed(table: Table, record: Record) -> list[Job]:
    """The table's runs, as far as the trials in the record tell."""
    cells = (cell for row in table.rows.values() for cell in row)
    return list(dict.fromkeys(job for cell in cells for job in _jobs(cell, record)))


def is_complete(table: Table, record: Record) -> bool:
    return all(job in record.runs for job in needed(table, record))


def updated(page: str, text: str, record: Record) -> str:
    """The page's text with each of its tables that the record has all runs of."""
    for name, table in TABLES.items():
        if table.page == page and is_complete(table, record):
            marks = rf"(?s)(<!-- table {name} -->\n).*?(<!-- end -->)"
            if not (found := re.search(marks, text)):
                raise InputError(f"{page} lacks <!-- table {name} --> and its <!-- end -->")
            text = f"{text[: found.end(1)]}{_markdown(table, record)}\n{text[found.start(2) :]}"
    return text


def _jobs(cell: Cell, record: Record) -> list[Job]:
    return [Job(cell.recipe.name, 0, cell.trial)] if cell.trial else record.jobs(cell.recipe)


def _markdown(table: Table, record: Record) -> str:
    rows = {
        label: [[record.runs[j]["figures"].get(c.figure) for j in _jobs(c, record)] for c in cells]
        for label, cells in table.rows.items()
    }
    figures = [cell.figure for cell in next(iter(table.rows.values()))]
    for column, heading in enumerate(table.columns):
        if all(None in row[column] for row in rows.values()):
            raise InputError(f"no run has the figure {figures[column]!r} for the column {heading}")
    lines = [["", *table.columns], *([x, *map(_mean, row)] for x, row in rows.items())]
    spreads = ["largest deviation", *map(_largest_deviation, rows.values())]
    if any(spreads[1:]) and not table.brief:
        lines = [[*line, spread] for line, spread in zip(lines, spreads, strict=True)]
    if table.brief:
        return _lines(lines)
    origins = _lines([["config", "flags", "seeds", "commit", "device"], *_origins(table, record)])
    return f"{_lines(lines)}\n<details><summary>Runs</summary>\n\n{origins}\n</details>\n"


def _mean(values: Sequence[float]) -> str:
    if None in values:
        return ""
    mean = statistics.mean(values)
    return f"{mean:,}" if isinstance(mean, int) else f"{mean:.1f}"


def _largest_deviation(row: Iterable[Sequence[float]]) -> str:
    spreads = [statistics.stdev(x) for x in row if len(x) > 1 and None not in x]
    return f"{max(spreads):.1f}" if spreads else ""


def _origins(table: Table, record: Record) -> Iterator[list[str]]:
    """A line for each recipe and learning rate."""
    jobs = needed(table, record)
    for name, factor in dict.fromkeys((job.name, job.factor) for job in jobs):
        runs = [record.runs[job] for job in jobs if (job.name, job.factor) == (name, factor)]
        rate = factor * record.settings[name]["config"]["train"]["learning_rate"]
        fields = {**RECIPES[name].fields, "train.learning_rate": f"{rate:g}"}
        yield [
            f"`{RECIPES[name].config}`",
            f"`{' '.join(f'{field}={value}' for field, value in fields.items())}`",
            *(
                ", ".join(dict.fromkeys(str(run[key]) for run in runs))
                for key in ("seed", "commit", "device")
            ),
        ]


def _lines(rows: Sequence[Sequence[str]]) -> str:
    head, *body = rows
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *body))
