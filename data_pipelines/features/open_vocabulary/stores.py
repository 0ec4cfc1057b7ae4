"""The towers' outputs on disk, shared by all datasets and by given and proposed boxes."""

import collections
import contextlib
import re
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from data_pipelines import cache
from data_pipelines.features.open_vocabulary.view import TowerOutputs
from data_pipelines.features.transformer import plain_phrase
from data_pipelines.files import first_line, progress_bar
from refexp_core.embeddings import OWLVIT, SIGLIP
from refexp_core.errors import InputError

_IN_MEMORY, _STORED_AT_ONCE = 4096, 64  # phrases


class TextEmbeddings(NamedTuple):
    """Each tower's unit embeddings of some phrases."""

    siglip: np.ndarray
    owlvit: np.ndarray


class ImageStore:
    """A folder for each image file, named by the hash of its content. One takes 1 MB."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __contains__(self, key: str) -> bool:
        return (self._folder / key).is_dir()

    def put(self, key: str, outputs: TowerOutputs) -> None:
        cache.cached_arrays(self._folder / key, outputs._asdict)

    def get(self, key: str) -> TowerOutputs:
        return TowerOutputs(**cache.read_arrays(self._folder / key))


class PhraseStore:
    """Embeddings in float16. Only `store` writes to disk, so what a user asks stays in memory."""

    def __init__(self, file: Path, embed: Callable[[Sequence[str]], np.ndarray]) -> None:
        self._file, self._embed, self._lock = file, embed, threading.Lock()
        self._recent: collections.OrderedDict[str, bytes] = collections.OrderedDict()

    def get(self, phrases: Sequence[str]) -> TextEmbeddings:
        keys = list(map(_key, phrases))
        with self._lock:
            rows = {key: self._recent.pop(key, b"") for key in dict.fromkeys(keys)}
            rows |= self._read([key for key, row in rows.items() if not row])
            rows |= self._compute([key for key, row in rows.items() if not row])
            self._recent.update(rows)
            while len(self._recent) > _IN_MEMORY:
                self._recent.popitem(last=False)
        joined = np.frombuffer(b"".join(rows[key] for key in keys), "<f2")
        table = joined.reshape(len(keys), SIGLIP + OWLVIT).astype(np.float32)
        return TextEmbeddings(table[:, :SIGLIP], table[:, SIGLIP:])

    def store(self, phrases: Sequence[str]) -> None:
        keys = set(map(_key, phrases))
        missing = sorted(keys - self._read(list(keys)).keys())
        with progress_bar("embedding phrases", len(missing), "phrase") as bar:
            for start in range(0, len(missing), _STORED_AT_ONCE):
                rows = self._compute(missing[start : start + _STORED_AT_ONCE])
                with self._open() as database:
                    database.executemany("INSERT OR IGNORE INTO rows VALUES (?, ?)", rows.items())
                bar.update(len(rows))

    def _compute(self, keys: list[str]) -> dict[str, bytes]:
        rows = self._embed(keys).astype("<f2") if keys else ()
        return {key: row.tobytes() for key, row in zip(keys, rows, strict=True)}

    def _read(self, keys: list[str]) -> dict[str, bytes]:
        if not keys:
            return {}
        with self._open() as database:
            query = "SELECT phrase, row FROM rows WHERE phrase = ?"
            return dict(row for key in keys for row in database.execute(query, [key]))

    @contextlib.contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with contextlib.closing(sqlite3.connect(self._file, timeout=60)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS rows (phrase TEXT PRIMARY KEY, row)")
                yield database
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"cannot use the cache {self._file}: {first_line(error)}") from error


def _key(phrase: str) -> str:
    """Without its article, "the dog" shares its embedding with its own noun."""
    return re.sub("^(the|an?) ", "", plain_phrase(phrase))
