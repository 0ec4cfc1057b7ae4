"""What is known of a word out of context, from the word lists and from its ending."""

import re
import tomllib
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from ...errors import MAX_OBJECTS
from . import spelling, tags

_LISTS = {
    name: words.split()
    for file in ("function_words.toml", "content_words.toml")
    for name, words in tomllib.loads(Path(__file__).with_name(file).read_text("utf-8")).items()
}


def _with_s(word: str) -> str:
    if word == "have":
        return "has"
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return word[:-1] + "ies"
    return word + ("es" if word.endswith(("s", "sh", "ch", "x", "go", "do")) else "s")


def _suffixed(word: str, suffix: str) -> set[str]:
    """Every spelling that `word` might take before `suffix`. Wrong ones match no real word."""
    stems = {word.removesuffix("e"), word + word[-1], word[:-1] + word[-1].replace("y", "i")}
    return {stem + suffix for stem in stems}


def _nouns(*lists: str) -> frozenset[str]:
    return frozenset(form for name in lists for w in _LISTS[name] for form in (w, _with_s(w)))


def _present_forms(name: str) -> frozenset[str]:
    stems = [entry.split("/")[0] for entry in _LISTS[name]]
    return frozenset([*stems, *map(_with_s, stems)])


def _all_suffixed(name: str, *suffixes: str) -> frozenset[str]:
    return frozenset().union(*(_suffixed(word, end) for word in _LISTS[name] for end in suffixes))


PEOPLE = _nouns("people") | set(_LISTS["owners"])
BEINGS = PEOPLE | _nouns("animals")
CLOTHES = _nouns("clothes")
HAIR = _nouns("hair")
BODY_PARTS = _nouns("body_parts")
ON_THE_BODY = CLOTHES | HAIR | BODY_PARTS
GROUNDS = _nouns("grounds")
WITH_TOOLS = _present_forms("with_tools") | _all_suffixed("with_tools", "ing")
PASTIMES = _present_forms("pastimes") | _all_suffixed("pastimes", "ing")
OWNERS = frozenset(_LISTS["owners"])
VERBS = _present_forms("verbs")
ACTS = _present_forms("acts") | _all_suffixed("acts", "ing") | {"dressed", "seated"}
GERUND_NOUNS = frozenset(_LISTS["gerund_nouns"])
COLOUR_NOUNS = frozenset(_LISTS["colour_nouns"])
PLACE_NOUNS = frozenset(_LISTS["place_nouns"])
POSTURES = _all_suffixed("postures", "ing") | {"lying"}
SUFFIX_WORDS = frozenset(_LISTS["suffix_words"])
PARTITIVES = frozenset(_LISTS["partitives"])
PARTICLES = frozenset(_LISTS["particles"])
LANDMARKS = frozenset(_LISTS["landmarks"])
CLOTHED_IN = frozenset(_LISTS["clothed_in"])
LIGHT_WORDS = frozenset(_LISTS["light_words"])
WORN = CLOTHES | HAIR | _nouns("jewellery")
PAIRED = WORN | BODY_PARTS | set(_LISTS["paired"])
WEARERS = BEINGS | BODY_PARTS
MANY_COLOURED = ON_THE_BODY | set(_LISTS["patterns"])
TRANSITIVE = _present_forms("transitive") | _all_suffixed("transitive", "ing")
HAVING = frozenset(_LISTS["having"])
TOWARDS = frozenset(_LISTS["towards"])
STRANDED = frozenset(_LISTS["stranded"])
MATERIALS = frozenset(_LISTS["modifying_nouns"]) | COLOUR_NOUNS
NEAR = frozenset(_LISTS["near"])
DISTANCES = NEAR | set(_LISTS["far"])
AT = frozenset(_LISTS["at"])
PLACING = AT | {"from"}
ADJACENT = DISTANCES | {"next", "close", "adjacent", "away"}
SHARPENED = frozenset(_LISTS["sharpened"])
COMMANDS = frozenset(_LISTS["commands"])
UNIVERSAL = frozenset(_LISTS["universal"])
INDEFINITE = frozenset(_LISTS["indefinite"])
STAND_INS = frozenset(_LISTS["stand_ins"])
ONES = frozenset(_LISTS["ones"])
GENERIC = _nouns("generic_nouns") | STAND_INS | ONES
OTHERS = frozenset(_LISTS["others"])
SIDES = frozenset(_LISTS["sides"])
MIDDLES = frozenset(_LISTS["middles"])
NEED_DIRECTION = DISTANCES | {"last", "far", "most"}
BETWEEN = ("between", "in the middle of")  # how such a relation ends
NUMERALS = {word: value for value, word in enumerate(_LISTS["numerals"], start=2)}
_KINDS = {word: kind for kind in ("colours", "sizes", "finishes") for word in _LISTS[kind]}
_KINDS |= {"left": "x", "right": "x", "top": "y", "bottom": "y", "front": "z", "back": "z"}
_PLURALS = frozenset(_LISTS["plurals"])
_RANKS = {word: i + 1 for i, entry in enumerate(_LISTS["ranks"]) for word in entry.split("/")}

# Where a word is in two classes, the later one wins.
_CLASSES: list[tuple[str, Iterable[str]]] = [
    (tags.SUPERLATIVE, _all_suffixed("adjectives", "er", "est") | {"lighter", "lightest"}),
    (tags.PRESENT_FORM, VERBS | _present_forms("verbal_nouns")),
    (
        tags.PAST_FORM,
        [form for e in _LISTS["verbs"] + _LISTS["verbal_nouns"] for form in e.split("/")[1:]],
    ),
    (tags.NOUN, [*_LISTS["nouns"], *_nouns("compounds")]),
    (tags.ADJECTIVE, _LISTS["adjectives"]),
    (tags.MODIFYING_NOUN, _LISTS["modifying_nouns"] + _LISTS["colour_nouns"]),
    (tags.CAMERA, _LISTS["cameras"]),
    (tags.IMAGE, _LISTS["images"]),
    (tags.DETERMINER, _LISTS["determiners"]),
    (tags.NUMBER, [*_LISTS["numbers"], *NUMERALS]),
    (tags.PREPOSITION, _LISTS["prepositions"]),
    (tags.COPULA, _LISTS["copulas"]),
    (tags.RELATIVE, _LISTS["relative_pronouns"]),
    (tags.CONJUNCTION, _LISTS["conjunctions"]),
    (tags.CORRELATIVE, _LISTS["correlatives"]),
    (tags.PRONOUN, _LISTS["pronouns"]),
    (tags.VIEWER, _LISTS["viewers"]),
    (tags.ADVERB, _LISTS["adverbs"]),
    (tags.PLACE, _LISTS["places"]),
    (tags.RANK, _RANKS),
    (tags.SUPERLATIVE, _LISTS["extremes"]),
    (tags.DROPPED, _LISTS["fillers"]),
    (tags.DOUBTFUL, _LISTS["doubtful"]),
    (tags.CLOCK, _LISTS["hours"]),
    (tags.ASIDE, _LISTS["asides"]),
    (tags.AMONG, ["among", "amongst"]),
    (tags.ALL, ["all"]),
    (tags.NOT, ["not"]),
    (tags.NO, ["no"]),
    (tags.NON, ["non"]),
    (tags.EXCEPT, ["except"]),
    (tags.OF, ["of"]),
    (tags.SAME, ["same"]),
    (tags.THAT, ["that"]),
    (tags.HER, ["her"]),
    (tags.APOSTROPHE, ["'", "'s"]),
    (tags.COMMA, ",:("),
    (tags.STOP, ".;!?"),
]
_TAGS = {entry: tag for tag, entries in _CLASSES for entry in entries}

Phrases = dict[str, list[tuple[list[str], str]]]


def _by_first_word(tagged: Iterable[tuple[str, str]]) -> Phrases:
    phrases: Phrases = {}
    for entry, tag in sorted(tagged, key=lambda item: -len(item[0])):
        words = entry.split("_")
        phrases.setdefault(words[0], []).append((words, tag))
    return phrases


PHRASES = _by_first_word(item for item in _TAGS.items() if "_" in item[0])
PHRASE_STARTS = frozenset(tuple(entry.split("_")[:2]) for entry in _TAGS if "_" in entry)
OPENERS = _by_first_word((entry, tags.DROPPED) for entry in _LISTS["openers"])
OPENING_WORDS = frozenset({*OPENERS, *COMMANDS, "what"})

_ENDINGS = [
    (r"[!-/:-@\[-`{-~\u00ab\u00bb\u2010-\u2027]", tags.DROPPED),
    (r"\d+", tags.NUMBER),
    (r"\d\d?(?::\d\d)?(?:[ap]m|o?clock)|\d\d?:[03]0", tags.CLOCK),
    (r".{3,}most", tags.SUPERLATIVE),
    (r".{2,}ing", tags.ING_FORM),
    (r".{2,}ed", tags.PAST_FORM),
    (r".{3,}ly", tags.ADVERB),
    (r".{3,}(?:ful|less|ous|ish|like)(?<!fish)(?<!dish)(?<!polish)", tags.ADJECTIVE),
]
_ENDING = re.compile("|".join(f"({pattern})" for pattern, _ in _ENDINGS))


@lru_cache(maxsize=1 << 16)
def tag_of(word: str) -> str:
    """The word's tag from the lists, else from its ending. An unknown word is a noun."""
    if word in _TAGS:
        return _TAGS[word]
    if spelling.respelt(word):
        return tags.RESPELT
    if not word.isalpha():
        if rank_of(word):
            return tags.RANK
        if _TAGS.get(word.rpartition("-")[2]) == tags.ADJECTIVE:
            return tags.ADJECTIVE
    ending = _ENDING.fullmatch(word)
    return _ENDINGS[ending.lastindex - 1][1] if ending and ending.lastindex else tags.NOUN


@lru_cache(maxsize=1 << 14)
def rank_of(word: str) -> int:
    """3 for "third" and "3rd"; 0 for a word that is no rank among an image's objects."""
    if word in _RANKS:
        return _RANKS[word]
    digits = re.fullmatch(r"([0-9]{1,3})(?:st|nd|rd|th)", word)
    return int(digits[1]) if digits and int(digits[1]) <= MAX_OBJECTS else 0


def numeral_of(word: str) -> int:
    """3 for "three" and "3"; 0 for a word that is no count of an image's objects."""
    if word.isascii() and word.isdigit() and len(word) < 3:
        return int(word)
    return NUMERALS.get(word, 0)


def are_rivals(first: str, second: str) -> bool:
    """Whether two adjectives are of one kind, such as two colours."""
    return first in _KINDS and _KINDS[first] == _KINDS.get(second)


def is_same_kind(noun: str, other: str) -> bool:
    """Whether `noun` could name what `other` does."""
    return noun in GENERIC or other in (noun, _with_s(noun)) or noun == _with_s(other)


def agrees(noun: str, is_plural_verb: bool) -> bool:
    is_either = noun in _PLURALS or noun in STAND_INS or noun.endswith("(s)") or not noun
    return is_either or is_plural(noun) == is_plural_verb


@lru_cache(maxsize=1 << 14)
def is_plural(noun: str) -> bool:
    return noun in _PLURALS or (noun.endswith(("s", "(s)")) and not noun.endswith(("ss", "us")))
