"""Reads contractions, paraphrases and misspelt words of position as the words that rules know."""

import re
import tomllib
from itertools import pairwise, product
from pathlib import Path


def _read_respellings() -> dict[tuple[str, ...], list[str]]:
    table = tomllib.loads(Path(__file__).with_name("respellings.toml").read_text("utf-8"))
    return {
        phrase: meant.replace(slot, filler).split()
        for meant, spellings in table.items()
        for slot, filler in [pair for pair in _SLOTS if pair[0] in spellings] or [("", "")]
        for spelling in spellings.replace(slot, filler).split()
        for phrase in product(*(word.split("|") for word in spelling.split("_")))
    }


_SLOTS = [
    *product(["KIND"], ["color", "colour", "size", "shape", "material"]),
    *product(["COMPARATIVE"], ["bigger", "larger", "smaller", "taller", "shorter", "wider"]),
    *product(["HUE"], ["red", "green", "blue", "yellow", "purple", "brown", "gray", "cyan"]),
]
_RESPELLINGS = _read_respellings()
_LONGEST = max(map(len, _RESPELLINGS))
_PHRASES = [phrase for phrase in _RESPELLINGS if len(phrase) > 1]
PHRASE_STARTS = frozenset(phrase[:2] for phrase in _PHRASES)
_COMMON = frozenset(
    {"the", "left", "right", "of", "on", "to", "from", "in", "at", "next", "second"}
)


def _rarity(pair: tuple[str, str]) -> float:
    """A guess from the words' length. Among common words, "left to" is rarer than "to left"."""
    first, second = pair
    rare = len(first) * (first not in _COMMON) + len(second) * (second not in _COMMON)
    return rare + 0.5 * (second == "to")


# Each phrase's rarest pair of words, which few other sentences have.
TELLING_PAIRS = frozenset(max(pairwise(phrase), key=_rarity) for phrase in _PHRASES)

_CORRECTED = (
    *("left", "right", "front", "middle", "bottom", "center", "corner", "behind", "between"),
    *("closest", "nearest", "farthest", "furthest", "leftmost", "rightmost", "second", "third"),
    *("background", "foreground", "largest", "biggest", "smallest"),
)
_SLIPS_OF: dict[tuple[str, int], list[str]] = {}  # by a slip's first letter and its length
for _word, _change in product(_CORRECTED, (-1, 0, 1)):
    _SLIPS_OF.setdefault((_word[0], len(_word) + _change), []).append(_word)
# English words that are one slip from those.
_REAL_WORDS = re.compile(
    "let|lefty?s?|righty?s?|font|fronts|muddle|meddle|bottoms|center[sa]|canter|corne[adt]|corners"
    "|coroner|closets?|closes|neatest|seconds|thirds|largess|boggest"
)
_HYPHENATED = re.compile(
    r"(non|not)-(.+)|(non)(?!e|sens|chal|st)(.{3,})|(second|third|fourth|fifth|2nd|3rd|[4-9]th)-(.+st)"
    r"|(far|f[au]rthest|front|back)-(left|right)|(left|right)-(side)"
)


def respelt(word: str) -> list[str] | None:
    """What a word that is in no word list stands for, if for anything else."""
    if (word,) in _RESPELLINGS:
        return _RESPELLINGS[word,]
    if parts := _HYPHENATED.fullmatch(word):
        return [part for part in parts.groups() if part]
    for meant in _SLIPS_OF.get((word[0], len(word)), ()):
        if _is_slip(word, meant) and not _REAL_WORDS.fullmatch(word):
            return [meant]
    return None


def _is_slip(word: str, meant: str) -> bool:
    """One letter too many, too few or swapped; or, in a long word, a wrong one."""
    if word == meant or (word[1:2] != meant[1] and word[-1] != meant[-1]):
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
