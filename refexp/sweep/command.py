"""`refexp sweep` and `refexp.run_sweep`."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
from ml_collections import ConfigDict

from data_pipelines.readers import open_reader
from refexp import files, models
from refexp.configs.loading import load_config
from refexp.evaluation.command import evaluate
from refexp.settings import Settings
from refexp.sweep import summary
from refexp.sweep.tables import TABLES, Row
from refexp.training.command import train
from refexp_core.errors import InputError, local_path

logger = logging.getLogger(__name__)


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
    settings = Settings.from_dict(configs[0][0].to_dict())
    reader = open_reader(settings.data)
    training = settings.train.split or reader.default_splits[0]
    splits = [split for split in reader.splits() if split != training]

    folder = local_path(workdir).absolute() / data
    file = folder / f"{table}.md"
    if file.exists() and not summary.is_table(file.read_bytes()):
        raise InputError(f"{file} is not a sweep's table; move it, or use a new workdir")
    results = {
        row.label: [
            _results(config, folder / row.folder / f"seed{config.seed}", splits)
            for config in row_configs
        ]
        for row, row_configs in zip(rows, configs, strict=True)
    }
    figures = {label: summary.over_seeds(by_seed) for label, by_seed in results.items()}
    markdown = summary.as_markdown(figures)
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
        names = {f"model.{name}" for name in models.default_fields(row.model)}
        return names | ({"text.glove"} if "model.embedding_size" in names else set())

    foreign = set().union(*map(fields, rows)) - fields(row)
    return {name: value for name, value in overrides.items() if name not in foreign}


def _config(row: Row, data: str, seed: int, overrides: Mapping[str, str]) -> ConfigDict:
    fields = {f"model.{name}": value for name, value in row.fields.items()}
    if clashes := fields.keys() & overrides.keys():
        raise InputError(f"the table's rows set {', '.join(clashes)} themselves")
    return load_config(f"{row.model}:{data}", {**overrides, **fields, "seed": str(seed)})


def _results(config: ConfigDict, folder: Path, splits: Sequence[str]) -> dict[str, Any]:
    """What `eval` gives on each split. No score is kept, since the data may change under it."""
    logger.info("training %s", folder)
    train(config, folder)
    results = {
        split: evaluate(folder, split=split, cache_dir=config.data.cache_dir) for split in splits
    }
    jax.clear_caches()  # the next run has no use for this one's compiled code
    return results
