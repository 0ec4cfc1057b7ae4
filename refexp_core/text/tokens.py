"""Splitting a sentence into tokens, and the ids of tokens and of labels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Self

from ..errors import MAX_TOKENS, InputError

_TOKEN = re.compile(
    r"\w+(?:(?:-|(?<=\d)[.:](?=\d))\w+)*(?:\(s\))?"  # "t-shirt", "3.5", CLEVR-Ref+'s "cube(s)"
    r"|'(?:s|t|re|m|ll|ve|d)\b(?!-\w|\(s\))"  # a clitic, also where a space precedes it
    r"|\S"
)


def split_words(text: str) -> list[str]:
    """Lower-case words and punctuation marks."""
    text = unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'")
    pieces = text.split()
    if "".join(pieces).isalpha():
        return pieces
    words = []
    for piece in pieces:
        if piece.isalpha():  # most are, and the pattern is slow
            words.append(piece)
        else:
            words += _TOKEN.findall(piece)
    return words


def split_expression(text: str) -> list[str]:
    """`split_words`, for no more tokens than the limit."""
    words = split_words(text)
    if len(words) > MAX_TOKENS:
        raise InputError(f"the expression has {len(words)} tokens; the limit is {MAX_TOKENS}")
    return words


def split_like_mganet_release(text: str) -> list[str]:
    """Keeps letter case, splits `,` and `;` off the word before, and drops `.` and `?`."""
    return re.sub(r"[.?]", "", re.sub(r"([,;])", r" \1", text)).split()


PAD, START, END, UNKNOWN = "<NULL>", "<START>", "<END>", "<UNK>"


class Vocabulary:
    """A list of names; a name's id is its place. `PAD` comes first, and `UNKNOWN` is among them."""

    def __init__(self, names: Iterable[str] = (PAD, START, END, UNKNOWN)) -> None:
        self.names = tuple(names)
        self._ids = {name: index for index, name in enumerate(self.names) if index}
        self.unknown = self._ids[UNKNOWN]

    def __len__(self) -> int:
        return len(self.names)

    def __contains__(self, name: str) -> bool:
        return name in self._ids

    def ids(self, names: Iterable[str]) -> list[int]:
        return [self._ids.get(name, self.unknown) for name in names]

    def grown(self, counts: Counter[str], min_count: int = 1) -> Self:
        """This vocabulary, followed by the new names that occur often enough."""
        new = {name for name, count in counts.items() if count >= min_count} - set(self.names)
        return type(self)((*self.names, *sorted(new)))


class LabelVocabulary(Vocabulary):
    """Labels match in any letter case and spacing, and new ones are kept in lower case.

    An exact match comes first, since a stored run may have weights for both `Cup` and `cup`.
    """

    def __init__(self, names: Iterable[str] = (PAD, START, END, UNKNOWN)) -> None:
        super().__init__(names)
        self._ids = {_folded(name): index for name, index in self._ids.items()} | self._ids

    def __contains__(self, name: str) -> bool:
        return self.ids([name]) != [self.unknown]

    def ids(self, names: Iterable[str]) -> list[int]:
        return super().ids(name if name in self._ids else _folded(name) for name in names)

    def grown(self, counts: Counter[str], min_count: int = 1) -> Self:
        new: Counter[str] = Counter()
        for name, count in counts.items():
            if name not in self:
                new[_folded(name)] += count
        return super().grown(new, min_count)


def _folded(label: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(label)).casefold().split())
