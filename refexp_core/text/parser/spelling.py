"""Reads contractions, paraphrases and misspelt words of position as the words that rules know."""

import re
import tomllib
from itertools import pairwise, product
from pathlib import Path


def _read_respellings() -> dict[tuple[str, ...], list[str]]:
    table = tomllib.loads(Path(__file__).with_name("respellings.toml").read_text("utf-8"))
    return {
        phrase: meant.replace("KIND", kind).split()
        for meant, spellings in table.items()
        for kind in (_KINDS if "KIND" in spellings else [""])
        for spelling in spellings.replace("KIND", kind).split()
        for phrase in product(*(word.split("|") for word in spelling.split("_")))
    }


_KINDS = ("color", "colour", "size", "shape", "material")
_RESPELLINGS = _read_respellings()
_LONGEST = max(map(len, _RESPELLINGS))
_PHRASES = [phrase for phrase in _RESPELLINGS if len(phrase) > 1]
PHRASE_STARTS = frozenset(phrase[:2] for phrase in _PHRASES)
# Each phrase's longest pair of words, which few other sentences have.
TELLING_PAIRS = frozenset(max(pairwise(p), key=lambda pair: len("".join(pair))) for p in _PHRASES)

_CORRECTED = (
    *("left", "right", "front", "middle", "bottom", "center", "corner", "behind", "between"),
    *("closest", "nearest", "farthest", "furthest", "leftmost", "rightmost", "second", "third"),
    *("background", "foreground", "largest", "biggest", "smallest"),
)
_CORRECTED_BY_LETTER = {w[0]: [m for m in _CORRECTED if m[0] == w[0]] for w in _CORRECTED}
# English words that are one slip from those.
_REAL_WORDS = re.compile(
    "let|lefty?s?|righty?s?|font|fronts|muddle|meddle|bottoms|center[sa]|canter|corne[adt]|corners"
    "|coroner|closets?|closes|neatest|seconds|thirds|largess|boggest"
)
_HYPHENATED = re.compile(
    r"(non|not)-(.+)|(non)(?!e|sens|chal|st)(.{3,})|(second|third|fourth|fifth|2nd|3rd|[4-9]th)-(.+st)"
)


def respelt(word: str) -> list[str] | None:
    """What a word that is in no word list stands for, if for anything else."""
    if (word,) in _RESPELLINGS:
        return _RESPELLINGS[word,]
    if parts := _HYPHENATED.fullmatch(word):
        return [part for part in parts.groups() if part]
    for meant in _CORRECTED_BY_LETTER.get(word[0], ()):
        if _is_slip(word, meant) and not _REAL_WORDS.fullmatch(word):
            return [meant]
    return None


def _is_slip(word: str, meant: str) -> bool:
    """One letter too many, too few or swapped; or, in a long word, a wrong one."""
    if abs(len(word) - len(meant)) > 1 or word == meant:
        return False
    same = 0
    while word[same : same + 1] == meant[same : same + 1] != "":
        same += 1
    typed, wanted = word[same:], meant[same:]
    return (
        typed[1:] == wanted
        or typed == wanted[1:]
        or typed[1::-1] + typed[2:] == wanted
        or (typed[1:] == wanted[1:] and len(meant) > 5)
    )


def phrase_at(tokens: list[str], start: int) -> tuple[list[str], int] | None:
    """The words for the longest respelt phrase at `start`, and where that phrase ends."""
    for end in range(min(start + _LONGEST, len(tokens)), start + 1, -1):
        if words := _RESPELLINGS.get(tuple(tokens[start:end])):
            return words, end
    return None
