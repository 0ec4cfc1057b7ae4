"""Number, articles and verb forms."""

import functools
import re
from typing import NamedTuple

from data_pipelines.generator.lists import Lists

_VOWEL_SOUND = re.compile(r"(?!uni[^nmd]|u[rst][aeiou]|eu|ewe|one\b)[aeiou]|hour|honest|heir")
_DOUBLES_ITS_END = re.compile(r"[^aeiou]*[aeiou][^aeiouwxy]")


class Predicate(NamedTuple):
    """A relation in words.

    Attributes:
        words: What follows "that is"; or for a finite verb, what follows a plural's "that".
        singular: For a finite verb, what follows a singular's "that"; otherwise empty.
        lead: Words before `words` that say nothing: "made of the" before "same material as".
    """

    words: str
    singular: str = ""
    lead: str = ""


@functools.lru_cache(maxsize=1 << 12)
def predicate(relation: str, lists: Lists) -> Predicate:
    """The name "sit on" gives "sitting on"; "has" gives "have" and "has"."""
    words = lists.wordings.get(relation, relation)
    first, space, rest = words.partition(" ")
    if first == "same" and rest:
        lead = "made of the" if rest == "material" else "the"
        return Predicate(f"{words.removesuffix(' as')} as", lead=lead)
    for plural, singular in lists.stative_verbs.items():
        if first in (plural, singular):
            return Predicate(plural + space + rest, singular + space + rest)
    if relation not in lists.wordings:
        for stem in (first, first.removesuffix("s"), first.removesuffix("es"), _y_stem(first)):
            if stem in lists.verbs:
                return Predicate(_with_ing(stem) + space + rest)
    return Predicate(words)


def is_plural(noun: str, lists: Lists) -> bool:
    head = head_word(noun)
    if head in lists.singular_nouns:
        return False
    return head in lists.plural_nouns or (head.endswith("s") and not head.endswith(("ss", "us")))


def head_word(noun: str) -> str:
    return noun.rpartition(" ")[2]


def is_counted(noun: str, lists: Lists) -> bool:
    """Whether the noun takes "a" and "another"."""
    return not (is_plural(noun, lists) or head_word(noun) in lists.mass_nouns)


def indefinite_article(phrase: str) -> str:
    return "an" if _VOWEL_SOUND.match(phrase) else "a"


def _y_stem(verb: str) -> str:
    return re.sub("ies$", "y", verb)


def _with_ing(stem: str) -> str:
    if _DOUBLES_ITS_END.fullmatch(stem):
        return f"{stem}{stem[-1]}ing"
    if stem.endswith("ie"):
        return f"{stem[:-2]}ying"
    return re.sub("(?<=[^e])e$", "", stem) + "ing"
