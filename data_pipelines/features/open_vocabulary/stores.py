"""The towers' outputs on disk, shared by all datasets and by given and proposed boxes."""

import contextlib
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from data_pipelines import cache
from data_pipelines.files import first_line, progress_bar
from refexp_core.errors import InputError
from refexp_core.vision.open_vocabulary.phrases import PhraseCache, phrase_key
from refexp_core.vision.open_vocabulary.view import TowerOutputs

_STORED_AT_ONCE = 64  # phrases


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


class PhraseStore(PhraseCache):
    """Only `store` writes to disk, so what a user asks stays in memory."""

    def __init__(self, file: Path, embed: Callable[[Sequence[str]], np.ndarray]) -> None:
        super().__init__(embed)
        self._file = file

    def store(self, phrases: Sequence[str]) -> None:
        keys = set(map(phrase_key, phrases))
        missing = sorted(keys - self._read(list(keys)).keys())
        with progress_bar("embedding phrases", len(missing), "phrase") as bar:
            for start in range(0, len(missing), _STORED_AT_ONCE):
                rows = self._compute(missing[start : start + _STORED_AT_ONCE])
                with self._open() as database:
                    database.executemany("INSERT OR IGNORE INTO rows VALUES (?, ?)", rows.items())
                bar.update(len(rows))

    def _read(self, keys: list[str]) -> dict[str, bytes]:
        rows = super()._read(keys)
        if not (keys := [key for key in keys if key not in rows]):
            return rows
        with self._open() as database:
            query = "SELECT phrase, row FROM rows WHERE phrase = ?"
            return rows | dict(row for key in keys for row in database.execute(query, [key]))

    @contextlib.contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with contextlib.closing(sqlite3.connect(self._file, timeout=60)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS rows (phrase TEXT PRIMARY KEY, row)")
                yield database
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"cannot use the cache {self._file}: {first_line(error)}") from error
