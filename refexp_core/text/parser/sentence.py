"""A sentence's tokens with their parts of speech."""

import re
from collections.abc import Sequence
from itertools import pairwise

from refexp_core.text.parser import lexicon, tags
from refexp_core.text.parser.tagger import settle_tags

_SENTENCE_START = re.compile(r"(?:^|!)(?=.)")
# "on top of", "to the left of", "on the far side of", "on both sides of", "left of"
_PLACE_RELATION = re.compile(r"P(?:D[AS#L]{0,3}|[M#SL]{0,3})LF|(?<=[NBVZXMCW,AO])L{1,3}F")


class Sentence:
    """The words that matter, their tags, and their positions among the tokens."""

    __slots__ = ("positions", "tags", "words")

    def __init__(self, tokens: list[str]) -> None:
        guesses = _guess_tags(tokens)
        self.words = tokens
        self.positions: Sequence[int] = range(len(tokens))
        if tags.DROPPED in guesses:
            self.positions = [i for i, tag in enumerate(guesses) if tag != tags.DROPPED]
            self.words = [tokens[i] for i in self.positions]
            guesses = [guesses[i] for i in self.positions]
        self.tags = _mark_place_relations(settle_tags(self.words, guesses))

    def phrase(self, start: int, end: int) -> str:
        return " ".join(self.words[start:end])

    def phrase_of(self, indices: list[int]) -> str:
        return " ".join([self.words[i] for i in indices])


def _guess_tags(tokens: list[str]) -> list[str]:
    guesses = list(map(lexicon.tag_of, tokens))
    end = 0
    for i, pair in enumerate(pairwise(tokens)):
        if pair in lexicon.PHRASE_STARTS and i >= end:
            end = _mark_phrase(tokens, guesses, i, lexicon.PHRASES)
    for match in _SENTENCE_START.finditer("".join(guesses)):
        _drop_openers(tokens, guesses, match.end())
    if "'" in tokens:
        _drop_quotes(tokens, guesses)
    return guesses


def _mark_phrase(tokens: list[str], guesses: list[str], start: int, known: lexicon.Phrases) -> int:
    """Tags the longest known phrase at `start`, if any, and returns where it ends."""
    for phrase, tag in known.get(tokens[start], ()):
        end = start + len(phrase)
        if tokens[start:end] == phrase:
            guesses[start:end] = tag * len(phrase)
            return end
    return start


def _drop_openers(tokens: list[str], guesses: list[str], start: int) -> None:
    while start < len(tokens):
        end = _mark_phrase(tokens, guesses, start, lexicon.OPENERS)
        if end == start and guesses[start] not in (tags.DROPPED, tags.COMMA):
            return
        start = max(end, start + 1)


def _drop_quotes(tokens: list[str], guesses: list[str]) -> None:
    """Keeps one token for the possessive in "boys ' hats" and "man ' s hat", and no quote mark."""
    for i, token in enumerate(tokens):
        if token == "'":
            if tokens[i + 1 : i + 2] == ["s"]:
                guesses[i + 1] = tags.DROPPED
            elif tokens[i + 1 : i + 2] == ["t"]:  # "isn ' t"
                guesses[i : i + 2] = tags.DROPPED, tags.ADVERB
            elif i == 0 or not tokens[i - 1].endswith("s"):
                guesses[i] = tags.DROPPED


def _mark_place_relations(tagged: str) -> str:
    if "LF" not in tagged:
        return tagged
    tagged = _PLACE_RELATION.sub(lambda match: tags.PREPOSITION * len(match[0]), tagged)
    return tagged.replace("LF", "NF")  # what is left names a part: "the back of a chair"
