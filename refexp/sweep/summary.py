"""From what `eval` gave for each seed to a table of means and spreads."""

import re
import statistics
from collections.abc import Mapping, Sequence
from typing import Any

Figures = dict[str, dict[str, Any]]  # by column


def over_seeds(results: Sequence[Mapping[str, Any]]) -> Figures:
    """Each column's values in percent, their mean and sample standard deviation, and chance."""
    by_seed, chance = [_columns(splits) for splits in results], _shares(results[0], "chance")
    values = {name: [columns[name] for columns in by_seed] for name in by_seed[0]}
    return {
        name: {
            "mean": statistics.mean(column),
            "spread": statistics.stdev(column) if len(column) > 1 else None,
            "values": column,
            "chance": chance.get(name),
        }
        for name, column in values.items()
    }


def _columns(splits: Mapping[str, Any]) -> dict[str, float]:
    scores = {
        f"{split} grounding": result["grounding_score"]
        for split, result in splits.items()
        if "grounding_score" in result
    }
    return scores | _shares(splits, "accuracy")


def _shares(splits: Mapping[str, Any], measure: str) -> dict[str, float]:
    """Every split's headline figures, then the last split's parts."""
    shares: dict[str, float | None] = {}
    for split, result in splits.items():
        shares |= {split: result[measure], f"{split} set": result.get(f"set_{measure}")}
    for kind, prefix in (("by_category", ""), ("by_difficulty", "difficulty ")):
        for name, part in result.get(kind, {}).items():
            shares[f"{split} {prefix}{name}"] = part[measure]
    return {name: 100 * share for name, share in shares.items() if share is not None}


def is_table(text: bytes) -> bool:
    """Whether `as_markdown` wrote this, and nothing else."""
    return bool(re.fullmatch(rb"\| {5,}\|.*\n(\| .* \|\r?\n)+", text))


def as_markdown(rows: Mapping[str, Figures]) -> str:
    columns = list(dict.fromkeys(name for figures in rows.values() for name in figures))
    chance = {name: x["chance"] for figures in rows.values() for name, x in figures.items()}
    lines = [
        ["", *(name.replace("|", r"\|") for name in columns)],
        *(
            [label, *(_cell(figures.get(name)) for name in columns)]
            for label, figures in rows.items()
        ),
        ["chance", *("" if chance[name] is None else f"{chance[name]:.1f}" for name in columns)],
    ]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)


def _cell(figure: Mapping[str, Any] | None) -> str:
    if figure is None:
        return ""
    spread = "" if figure["spread"] is None else f" ± {figure['spread']:.1f}"
    return f"{figure['mean']:.1f}{spread}"
