"""Word vectors from a GloVe text file."""

import logging
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from data_pipelines.files import opening, parsing
from refexp_core.errors import InputError
from refexp_core.text.tokens import Vocabulary

logger = logging.getLogger(__name__)


def check_glove(config: ConfigDict) -> None:
    """Without its vectors, a paper's recipe would quietly be another one."""
    if config.text.require_glove and not (config.text.glove or config.train.init_from):
        raise InputError(
            "this recipe starts from GloVe's word vectors, as its paper does. Download the "
            "300-dimensional ones from https://nlp.stanford.edu/projects/glove/ and give "
            "--config.text.glove=FILE.txt, or go without with --config.text.require_glove=false"
        )


def with_glove(embedding: np.ndarray, words: Vocabulary, path: Path, first: int = 0) -> np.ndarray:
    """The table with the file's vectors from row `first` on. Other such rows get their scale."""
    size = embedding.shape[1]
    wanted = {word: row for row, word in enumerate(words.names) if row >= first}
    found = _read(path, wanted, size)
    if not found and not first:
        raise InputError(f"{path} has a vector for none of the training words")
    logger.info(f"{path.name} has vectors for {len(found):,} of {len(wanted):,} words")
    table = embedding.copy()
    if found:
        vectors = np.stack(list(found.values()))
        table[first:] *= vectors.std() / table[first:].std()
        table[list(found)] = vectors
    return table


def _read(path: Path, wanted: dict[str, int], size: int) -> dict[int, np.ndarray]:
    found: dict[int, np.ndarray] = {}
    with opening(path), path.open(encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, start=1):
            start = line.split(maxsplit=1)
            if not start or start[0] not in wanted:
                continue
            numbers = start[-1].split()
            if not _is_number(numbers[0]):
                continue  # a longer entry, such as ". . ." in the 840B vectors
            with parsing(f"{path}, line {number},"):
                found.setdefault(wanted[start[0]], _vector(numbers, size))
    return found


def _vector(numbers: list[str], size: int) -> np.ndarray:
    if len(numbers) != size:
        raise ValueError(f"it has {len(numbers)} numbers, but model.embedding_size is {size}")
    return np.asarray_chkfinite(numbers, np.float32)


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
