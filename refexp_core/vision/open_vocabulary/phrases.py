"""The text towers' embeddings of recent phrases, so that each is computed once."""

import collections
import functools
import re
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...embeddings import OWLVIT, SIGLIP
from .towers import plain_phrase

_IN_MEMORY = 4096  # phrases
_SHIPPED = Path(__file__).with_name("names.npz")


class TextEmbeddings(NamedTuple):
    """Each tower's unit embeddings of some phrases."""

    siglip: np.ndarray
    owlvit: np.ndarray


class PhraseCache:
    """Embeddings in float16. `embed` gives both towers' side by side."""

    def __init__(self, embed: Callable[[Sequence[str]], np.ndarray]) -> None:
        self._embed, self._lock = embed, threading.Lock()
        self._recent: collections.OrderedDict[str, bytes] = collections.OrderedDict()

    def get(self, phrases: Sequence[str]) -> TextEmbeddings:
        keys = list(map(phrase_key, phrases))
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

    def _compute(self, keys: list[str]) -> dict[str, bytes]:
        rows = self._embed(keys).astype("<f2") if keys else ()
        return {key: row.tobytes() for key, row in zip(keys, rows, strict=True)}

    def _read(self, keys: list[str]) -> dict[str, bytes]:
        """Those of the rows that are stored."""
        return {key: shipped_rows()[key] for key in keys if key in shipped_rows()}

    def ship(self, phrases: Sequence[str]) -> None:
        """Rewrites the package's file of embeddings."""
        keys = sorted(set(map(phrase_key, phrases)))
        np.savez(_SHIPPED, keys=keys, rows=self._embed(keys).astype("<f2"))


@functools.cache
def shipped_rows() -> dict[str, bytes]:
    """Every picture is compared with the listed names, which would take half a minute to embed."""
    with np.load(_SHIPPED) as file:
        return dict(zip(file["keys"].tolist(), map(bytes, file["rows"]), strict=True))


def phrase_key(phrase: str) -> str:
    """Without its article, "the dog" shares its embedding with its own noun."""
    return re.sub("^(the|an?) ", "", plain_phrase(phrase))
