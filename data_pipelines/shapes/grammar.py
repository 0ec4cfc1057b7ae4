"""Puts a phrase into English.

A landmark is singular. A referent is plural whatever the number of objects that fit, unless an
ordinal picks one. Every clause belongs to the noun just before it, so chains nest to the right.
"""

from random import Random

from data_pipelines.shapes.composing import pick
from data_pipelines.shapes.phrases import RANKS, SIDES, Link, Phrase

_SYNONYMS = {
    "small": ("small", "tiny"),
    "large": ("large", "big"),
    "rubber": ("rubber", "matte"),
    "metal": ("metal", "metallic", "shiny"),
    "cube": ("cube", "block"),
    "sphere": ("sphere", "ball"),
    "thing": ("thing", "object"),
    "left": ("left of", "to the left of", "on the left side of"),
    "right": ("right of", "to the right of", "on the right side of"),
    "front": ("in front of",),
}
_SAME = ("that have the same", "that are the same", "of the same")
_OPENINGS = ("Find", "Look at")
_TWO_PART_SHARE = 0.3


def put_into_words(rng: Random, phrase: Phrase) -> str:
    if len(phrase.links) == 1:
        relation, landmark = phrase.links[0]
        if relation not in SIDES:
            nouns = _noun(rng, phrase, plural=True)
            return f"Any other {nouns} {pick(rng, _SAME)} {relation} as {_one(rng, landmark)}"
        if rng.random() < _TWO_PART_SHARE:
            referent = f"{_head(rng, phrase, plural=True)} that are {_word(rng, relation)} it"
            return f"{pick(rng, _OPENINGS)} {_one(rng, landmark)}; {referent}"
    return _noun_phrase(rng, phrase, plural=True).capitalize()


def _one(rng: Random, phrase: Phrase) -> str:
    return _noun_phrase(rng, phrase, plural=False)


def _noun_phrase(rng: Random, phrase: Phrase, plural: bool) -> str:
    head = _head(rng, phrase, plural)
    if phrase.alternatives:
        first, second = (_alternative(rng, other) for other in phrase.alternatives)
        return f"{head} that are either {first} or {second}"
    if not phrase.links:
        return head
    verb = "are" if plural or phrase.ordinal else "is"
    both = "both " if len(phrase.links) == 2 else ""
    return f"{head} that {verb} {both}{' and '.join([_place(rng, x) for x in phrase.links])}"


def _alternative(rng: Random, phrase: Phrase) -> str:
    words = _noun_phrase(rng, phrase, plural=True)
    return words if phrase.ordinal else words.removeprefix("the ")


def _place(rng: Random, link: Link) -> str:
    return f"{_word(rng, link.relation)} {_one(rng, link.landmark)}"


def _head(rng: Random, phrase: Phrase, plural: bool) -> str:
    if phrase.ordinal is None:
        return f"the {_noun(rng, phrase, plural)}"
    rank, direction = RANKS[phrase.ordinal.rank], phrase.ordinal.direction
    # Before a clause, only "one of the ... that are" makes it plain that counting comes last.
    if phrase.links or rng.random() < 0.5:
        return f"the {rank} one of the {_noun(rng, phrase, plural=True)} from the {direction}"
    return f"the {rank} {_noun(rng, phrase, plural=False)} from the {direction}"


def _noun(rng: Random, phrase: Phrase, plural: bool) -> str:
    words = [_word(rng, value) for _, value in phrase.attributes]
    if not words or phrase.attributes[-1][0] != "shape":
        words.append(_word(rng, "thing"))
    return " ".join(words) + ("s" if plural else "")


def _word(rng: Random, meaning: str) -> str:
    return pick(rng, _SYNONYMS[meaning]) if meaning in _SYNONYMS else meaning
