"""Turns tokens into words with a first guess at each tag, and drops those that say nothing."""

import re
from collections.abc import Sequence
from itertools import pairwise

from refexp_core.text.parser import lexicon, spelling, tags

_ANY_PHRASE_STARTS = lexicon.PHRASE_STARTS | spelling.PHRASE_STARTS
_LATER_SENTENCE = tags.pattern("STOP (?= .)")
_NOUN_PHRASE_STARTS = tags.DETERMINER + tags.NUMBER + tags.VIEWER + tags.CORRELATIVE + tags.ALL
# "in the picture" says nothing, but "half in the picture" does.
_IN_THE_IMAGE = tags.pattern(
    "(?<! [ADVERB NOT COPULA]) PREPOSITION DETERMINER IMAGE (?! [OF NOUN PRESENT_FORM])"
)
# The set that a superlative picks from: "of the three", "out of all", "among the four cubes".
_OF_THE_SET = tags.pattern("""
    (?P<of> PREPOSITION? OF | PREPOSITION)
    (?: DETERMINER? (?P<size> NUMBER) | (?P<all> ALL) | (?= DETERMINER))
""")
_NOUN_AHEAD = tags.pattern("DETERMINER? [ADJECTIVE MODIFYING_NOUN PAST_FORM]* [NOUN PRESENT_FORM]")
_PICKS = tags.pattern("[POSITIONS]")
_HOUR = re.compile(r"(?:1[0-2]|[1-9])(?::[0-5]\d)?")


def guess_tags(tokens: list[str]) -> tuple[list[str], list[str], Sequence[int]]:
    """The words that count, the guess at each one's tag, and its position among the tokens."""
    words, guesses = tokens, list(map(lexicon.tag_of, tokens))
    positions: Sequence[int] = range(len(tokens))
    has_phrase = not _ANY_PHRASE_STARTS.isdisjoint(pairwise(tokens))
    if tags.RESPELT in guesses or (
        has_phrase and not spelling.PHRASE_STARTS.isdisjoint(pairwise(tokens))
    ):
        words, positions = _respell(tokens, guesses)
        guesses = [lexicon.tag_of(word).replace(tags.RESPELT, tags.NOUN) for word in words]
    if has_phrase:
        _mark_phrases(words, guesses)
    tagged = "".join(guesses)
    if words and words[0] in lexicon.OPENING_WORDS or tagged[:1] in tags.DROPPED + tags.COMMA:
        _drop_openers(words, guesses, 0)
    if tags.STOP in tagged:
        for match in _LATER_SENTENCE.finditer(tagged):
            _drop_openers(words, guesses, match.end())
    if "'" in words:
        _drop_quotes(words, guesses)
    if tags.CLOCK in tagged:
        _mark_hours(words, guesses)
    if tags.IMAGE in tagged:
        for match in _IN_THE_IMAGE.finditer(tagged, 1):
            if words[match.start()] == "in" and words[match.start() + 1] in ("the", "this"):
                guesses[match.start() : match.end()] = tags.DROPPED * 3
    if not lexicon.AMONG.isdisjoint(words):
        _drop_sets(words, guesses, tagged)
    if tags.DROPPED not in guesses:
        return words, guesses, positions
    kept = [i for i, tag in enumerate(guesses) if tag != tags.DROPPED]
    return [words[i] for i in kept], [guesses[i] for i in kept], [positions[i] for i in kept]


def _respell(tokens: list[str], guesses: list[str]) -> tuple[list[str], list[int]]:
    words: list[str] = []
    positions: list[int] = []
    start = 0
    while start < len(tokens):
        meant, end = [tokens[start]], start + 1
        if tuple(tokens[start : start + 2]) in spelling.PHRASE_STARTS:
            meant, end = spelling.phrase_at(tokens, start) or (meant, end)
        if end == start + 1 and guesses[start] == tags.RESPELT:
            meant = spelling.respelt(tokens[start]) or meant
        words += meant
        positions += [start] * len(meant)
        start = end
    return words, positions


def _mark_phrases(words: list[str], guesses: list[str]) -> None:
    end = 0
    for i, pair in enumerate(pairwise(words)):
        if pair in lexicon.PHRASE_STARTS and i >= end:
            end = _mark_phrase(words, guesses, i, lexicon.PHRASES)


def _mark_phrase(words: list[str], guesses: list[str], start: int, known: lexicon.Phrases) -> int:
    """Tags the longest known phrase at `start`, if any, and returns where it ends."""
    for phrase, tag in known.get(words[start], ()):
        end = start + len(phrase)
        if words[start:end] == phrase:
            guesses[start:end] = tag * len(phrase)
            return end
    return start


def _drop_openers(words: list[str], guesses: list[str], start: int) -> None:
    while start < len(words):
        end = _mark_phrase(words, guesses, start, lexicon.OPENERS)
        if end == start and _is_opener(words, guesses, start):
            guesses[start] = tags.DROPPED
        if end == start and guesses[start] not in (tags.DROPPED, tags.COMMA):
            return
        start = max(end, start + 1)


def _is_opener(words: list[str], guesses: list[str], i: int) -> bool:
    """For words that open a sentence only before some others: "mark the cubes", "what cubes"."""
    if i + 1 == len(words):
        return False
    word, following = words[i], words[i + 1]
    if word == "what":  # but "what the cat is lying on"
        has_clause = guesses[i + 1] in (tags.DETERMINER, tags.PRONOUN)
        return not has_clause and following not in lexicon.BEINGS
    opens_phrase = guesses[i + 1] in _NOUN_PHRASE_STARTS or following in lexicon.STAND_INS
    return word in lexicon.COMMANDS and (opens_phrase or following == "only")


def _drop_quotes(words: list[str], guesses: list[str]) -> None:
    """Keeps one token for the possessive in "boys ' hats" and "man ' s hat", and no quote mark."""
    for i, word in enumerate(words):
        if word == "'":
            if words[i + 1 : i + 2] == ["s"]:
                guesses[i + 1] = tags.DROPPED
            elif i == 0 or not words[i - 1].endswith("s"):
                guesses[i] = tags.DROPPED


def _mark_hours(words: list[str], guesses: list[str]) -> None:
    """An hour is a place: "at 4 o'clock", "3pm"."""
    for i, tag in enumerate(guesses):
        if tag == tags.CLOCK:
            hour = words[i - 1] if i else ""
            if _HOUR.fullmatch(hour) or hour in lexicon.NUMERALS or hour == "one":
                guesses[i - 1] = tags.PLACE
            guesses[i] = tags.PLACE
            if words[i + 1 : i + 2] in (["position"], ["spot"]):
                guesses[i + 1] = tags.PLACE


def _drop_sets(words: list[str], guesses: list[str], tagged: str) -> None:
    """Leaves "the largest" of "the largest of the three", and "of" for "among" and "out of"."""
    for match in _OF_THE_SET.finditer(tagged):
        start, end = match.span()
        of = match.end("of") - 1
        if not lexicon.AMONG.issuperset(words[start : of + 1]) or words[of] == "out":
            start = of
        if words[of] not in lexicon.AMONG or words[of] == "out":
            continue
        size = match.start("size")
        if size >= 0 and lexicon.numeral_of(words[size]) < 2:
            continue
        opens = all(tag == tags.DROPPED for tag in guesses[:start])
        is_picked = _is_picked_from(words, tagged, start)
        if not _NOUN_AHEAD.match(tagged, end):
            is_loose = tagged[start - 1] == tags.NOUN and _PICKS.search(tagged, 0, start)
            if end > of + 1 and (opens or is_picked or is_loose):
                end += words[end : end + 1] == ["of"]  # "of all of them"
                end += words[end : end + 1] == ["them"]
                guesses[start:end] = tags.DROPPED * (end - start)
        elif opens:  # "of the three cubes, the largest"
            guesses[start:end] = tags.DROPPED * (end - start)
        elif is_picked:
            guesses[start : of + 1] = tags.DROPPED * (of - start) + tags.OF
            if match["all"]:
                guesses[end - 1] = tags.DROPPED


def _is_picked_from(words: list[str], tagged: str, of: int) -> bool:
    """True after "largest" and "left one" and in "the left of the two", not "to the left of"."""
    if of == 0 or tagged[of - 1] != tags.PLACE:
        return of > 0 and (tagged[of - 1] in tags.POSITIONS or words[of - 1] in ("one", "ones"))
    return words[: of - 1] in ([], ["the"]) and tags.NUMBER in tagged[of + 1 : of + 3]
