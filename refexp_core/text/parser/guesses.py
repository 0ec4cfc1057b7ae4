"""Turns tokens into words with a first guess at each tag, and drops those that say nothing."""

import re
from collections.abc import Sequence
from itertools import compress, count, pairwise

from . import lexicon, spelling, tags

_MADE_OF = frozenset({("made", "of"), ("made", "from"), ("made", "out")})
_KNOWN_PAIRS = lexicon.PHRASE_STARTS | spelling.TELLING_PAIRS | _MADE_OF
_BEFORE_OPENER = tags.DROPPED + tags.COMMA
_LATER_SENTENCE = tags.pattern("STOP (?= .)")
_NOUN_PHRASE_STARTS = tags.DETERMINER + tags.NUMBER + tags.VIEWER + tags.CORRELATIVE + tags.ALL
# "in the picture" says nothing, but "half in the picture" does.
_IN_THE_IMAGE = tags.pattern(
    "(?<! [ADVERB NOT COPULA]) PREPOSITION DETERMINER IMAGE (?! [OF NOUN PRESENT_FORM])"
)
# The set that a superlative picks from: "of the three", "out of all", "among the four cubes".
_OF_THE_SET = tags.pattern("""
    (?P<of> PREPOSITION? [OF AMONG]) (?: DETERMINER? (?P<size> NUMBER) | (?P<all> ALL))?
""")
_NEEDS_CARE = tags.pattern("""
    [DROPPED CLOCK IMAGE APOSTROPHE AMONG] | STOP . | PREPOSITION OF | ^ OF
    | OF DETERMINER? [NUMBER ALL]
""")
_needs_care = tags.cached(_NEEDS_CARE.search)
_NOUN_AHEAD = tags.pattern("DETERMINER? [ADJECTIVE MODIFYING_NOUN PAST_FORM]* [NOUN PRESENT_FORM]")
_PICKS = tags.pattern("[POSITIONS]")
_HOUR = re.compile(r"(?:1[0-2]|[1-9])(?::[0-5]\d)?")


def guess_tags(tokens: list[str]) -> tuple[list[str], str, Sequence[int]]:
    """The words that count, the guess at each one's tag, and its position among the tokens."""
    words, guesses = tokens, list(map(lexicon.tag_of, tokens))
    positions: Sequence[int] = range(len(tokens))
    pairs = _KNOWN_PAIRS.intersection(pairwise(tokens))
    if tags.RESPELT in guesses or not pairs.isdisjoint(spelling.TELLING_PAIRS):
        words, positions = _respell(tokens, guesses)
        guesses = [lexicon.tag_of(word).replace(tags.RESPELT, tags.NOUN) for word in words]
        _mark_phrases(words, guesses)
    elif pairs:
        _mark_phrases(words, guesses)
    tagged, is_made_of = "".join(guesses), not pairs.isdisjoint(_MADE_OF)
    if words and (words[0] in lexicon.OPENING_WORDS or tagged[0] in _BEFORE_OPENER):
        _drop_openers(words, guesses, 0)
    elif not (is_made_of or _needs_care(tagged)):
        return words, tagged, positions
    if is_made_of:
        _drop_made_of(words, guesses)
    _read_in_context(words, guesses, tagged)
    if tags.DROPPED not in guesses:
        return words, "".join(guesses).replace(tags.AMONG, tags.PREPOSITION), positions
    kept = [tag != tags.DROPPED for tag in guesses]
    tagged = "".join(guesses).replace(tags.DROPPED, "").replace(tags.AMONG, tags.PREPOSITION)
    return list(compress(words, kept)), tagged, list(compress(positions, kept))


def _read_in_context(words: list[str], guesses: list[str], tagged: str) -> None:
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
    if tags.OF in tagged or tags.AMONG in tagged:
        for match in _OF_THE_SET.finditer(tagged):
            _drop_set(words, guesses, match)


def _respell(tokens: list[str], guesses: list[str]) -> tuple[list[str], list[int]]:
    words: list[str] = []
    positions: list[int] = []
    start = 0
    while start < len(tokens):
        meant, end = [tokens[start]], start + 1
        if tuple(tokens[start : start + 2]) in spelling.PHRASE_STARTS:
            meant, end = spelling.phrase_at(tokens, start) or (meant, end)
            if meant == ["both"] and tokens[start] == "not" and "but" not in tokens[end:]:
                meant = _not_only(tokens, guesses, start)
            elif tokens[end - 1] == "see" and meant == ["with", "no"]:
                meant = _cannot_see(tokens, start, end)
            elif tokens[start] == "pair" and not _are_two_objects(tokens[end:], guesses[end:]):
                meant, end = ["pair"], start + 1
        if end == start + 1 and guesses[start] == tags.RESPELT:
            meant = spelling.respelt(tokens[start]) or meant
        words += meant
        positions += [start] * len(meant)
        start = end
    return words, positions


def _not_only(tokens: list[str], guesses: list[str], start: int) -> list[str]:
    """Without a "but", "not just behind" denies. "Not just cubes" stays words, to be seen."""
    is_place = "".join(guesses[start + 2 : start + 3]) in (tags.PREPOSITION, tags.PLACE)
    return ["not"] if tokens[start + 1] == "just" and is_place else ["not only"]


def _cannot_see(tokens: list[str], start: int, end: int) -> list[str]:
    """In "mug, can't see handle" a part is missing. "I can't see the dog" names nothing."""
    following, before = tokens[end : end + 3], [word for word in tokens[:start] if word.isalpha()]
    if following[:1] in (["the"], ["a"], ["an"]) and lexicon.ON_THE_BODY.isdisjoint(following):
        if all(lexicon.tag_of(word) == tags.VIEWER for word in before):
            return ["not see"]
        if before[-1] in lexicon.PEOPLE or before[-1] in ("who", "that", "which"):
            return ["not", "see"]
    return ["with", "no"]


def _are_two_objects(tokens: list[str], guesses: list[str]) -> bool:
    """True of what follows "a pair of" in "a pair of cubes", but not in "a pair of skis"."""
    nouns = _NOUN_AHEAD.match("".join(guesses))
    noun = tokens[nouns.end() - 1] if nouns else ""
    return lexicon.is_plural(noun) and lexicon.PAIRED.isdisjoint(tokens[:5])


def _mark_phrases(words: list[str], guesses: list[str]) -> None:
    end = 0
    for i in compress(count(), map(lexicon.PHRASE_STARTS.__contains__, pairwise(words))):
        if i >= end:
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
        if following in lexicon.VERBS and following.endswith("s"):  # "what lies behind it"
            guesses[i + 1] = tags.FINITE_VERB
        has_clause = guesses[i + 1] in (tags.DETERMINER, tags.PRONOUN)
        return not has_clause and following not in lexicon.BEINGS
    opens_phrase = guesses[i + 1] in _NOUN_PHRASE_STARTS or following in lexicon.STAND_INS
    opens_phrase |= words[i + 1 : i + 3] == ["not", "the"]  # unlike "box not on the shelf"
    return word in lexicon.COMMANDS and (opens_phrase or following == "only")


def _drop_quotes(words: list[str], guesses: list[str]) -> None:
    """Keeps one token for the possessive in "boys ' hats" and "man ' s hat", and no quote mark."""
    for i, word in enumerate(words):
        if word == "'":
            if words[i + 1 : i + 2] == ["s"]:
                guesses[i + 1] = tags.DROPPED
            elif i == 0 or not words[i - 1].endswith("s"):
                guesses[i] = tags.DROPPED


def _drop_made_of(words: list[str], guesses: list[str]) -> None:
    """What is "made of metal" is metal, and next to no second object."""
    for i, word in enumerate(words[:-2]):
        material = i + 2 + (words[i + 1] == "out")
        if word == "made" and words[material - 1] in ("of", "from"):
            after = "".join(guesses[material : material + 2])
            if after[:1] == tags.MODIFYING_NOUN and after[1:] not in (tags.NOUN, tags.PRESENT_FORM):
                guesses[i : material + 1] = tags.DROPPED * (material - i) + tags.ADJECTIVE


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


def _drop_set(words: list[str], guesses: list[str], match: re.Match[str]) -> None:
    """Leaves "the largest" of "the largest of the three", and "of" for "among" and "out of"."""
    tagged, (start, end), of = match.string, match.span(), match.end("of") - 1
    if tagged[start] == tags.PREPOSITION and start < of and words[start] != "out":
        start = of
    if match["size"] and lexicon.numeral_of(words[end - 1]) < 2:
        return
    opens = guesses[:start].count(tags.DROPPED) == start
    opens &= end > of + 1 or tagged[end : end + 1] == tags.DETERMINER  # not "out of focus"
    if not opens and words[start:end] == ["of"]:
        return
    is_picked = _is_picked_from(words, tagged, start)
    if is_picked and tagged[start - 1] == tags.PLACE:
        guesses[start - 1] = tags.SUPERLATIVE
    if not _NOUN_AHEAD.match(tagged, end):
        is_loose = tagged[start - 1] == tags.NOUN and _PICKS.search(tagged, 0, start)
        if end > of + 1 and (opens or is_picked or is_loose):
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
    before = of - 2 - (words[of - 2] == "the")
    is_relation = before >= 0 and (words[before] in lexicon.AT or before == of - 2)
    return not is_relation and tags.NUMBER in tagged[of + 1 : of + 3]
