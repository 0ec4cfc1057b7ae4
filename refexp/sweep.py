"""Training every row of one of the papers' tables over several seeds, and printing the table."""

import gc
import logging
import re
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
from ml_collections import ConfigDict

from refexp import files, registry
from refexp.config_files import load_config
from refexp.data import Data
from refexp.evaluation.evaluate import evaluate
from refexp.tables import TABLES, Row
from refexp.training.glove import check_glove
from refexp.training.train import train
from refexp_core.errors import InputError, local_path

logger = logging.getLogger(__name__)


Figures = dict[str, dict[str, Any]]  # by column


def run_sweep(
    table: str,
    workdir: str | Path,
    *,
    data: str = "",
    seeds: Sequence[int] = (0, 1, 2),
    overrides: Mapping[str, str] = {},
) -> dict[str, Any]:
    """Trains what is not finished yet, evaluates all, and returns what `refexp sweep` prints.

    Args:
        table: A name in `TABLES`.
        workdir: Holds the runs, as DATA/ROW/seedN, and each table as Markdown.
        data: DATASET[,small], in place of the table's own.
        seeds: Each row is trained once with each.
        overrides: Config fields and their values as text, for all rows.
    """
    if table not in TABLES:
        raise InputError(f"unknown table {table!r}; the tables are {', '.join(TABLES)}")
    if not seeds or len(set(seeds)) < len(seeds) or "seed" in overrides:
        raise InputError("give one or more different seeds, and none in the config")
    data, rows = data or TABLES[table].dataset, TABLES[table].rows
    # All configs first, so that a mistake in the last row's does not cost the others' time.
    configs = [
        [_config(row, data, seed, _meant_for(row, rows, overrides)) for seed in seeds]
        for row in rows
    ]
    first_row = Data(configs[0][0])
    splits = [split for split in first_row.reader.splits() if split != first_row.training_split]
    folder = local_path(workdir).absolute() / data
    file = folder / f"{table}.md"
    if file.exists() and not is_table(file.read_bytes()):
        raise InputError(f"{file} is not a sweep's table; move it, or use a new workdir")
    results = {
        row.label: [
            _results(config, folder / row.folder / f"seed{config.seed}", splits)
            for config in row_configs
        ]
        for row, row_configs in zip(rows, configs, strict=True)
    }
    figures = {label: over_seeds(by_seed) for label, by_seed in results.items()}
    markdown = as_markdown(figures)
    files.write_text(file, markdown)
    logger.info("\n%s", markdown)
    first = results[rows[0].label][0][splits[0]]
    return {
        "table": table,
        **{key: first[key] for key in ("dataset", "boxes", "features")},
        "seeds": list(seeds),
        "markdown": str(file),
        "rows": figures,
    }


def _meant_for(row: Row, rows: Sequence[Row], overrides: Mapping[str, str]) -> dict[str, str]:
    """Leaves out what only other rows' models have, such as word vectors for the CNN."""

    def fields(row: Row) -> set[str]:
        names = {f"model.{name}" for name in registry.model_fields(row.model)}
        return names | ({"text.glove"} if "model.embedding_size" in names else set())

    foreign = set().union(*map(fields, rows)) - fields(row)
    return {name: value for name, value in overrides.items() if name not in foreign}


def _config(row: Row, data: str, seed: int, overrides: Mapping[str, str]) -> ConfigDict:
    fields = {f"model.{name}": value for name, value in row.fields.items()}
    if clashes := fields.keys() & overrides.keys():
        raise InputError(f"the table's rows set {', '.join(clashes)} themselves")
    config = load_config(f"{row.model}:{data}", {**overrides, **fields, "seed": str(seed)})
    check_glove(config)
    return config


def _results(config: ConfigDict, folder: Path, splits: Sequence[str]) -> dict[str, Any]:
    """What `eval` gives on each split. No score is kept, since the data may change under it."""
    logger.info("training %s", folder)
    train(config, folder)
    results = {
        split: evaluate(folder, split=split, cache_dir=config.data.cache_dir) for split in splits
    }
    jax.clear_caches()  # the next run has no use for this one's compiled code
    gc.collect()
    return results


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
