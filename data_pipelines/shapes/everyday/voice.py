"""Chooses among synonyms, and makes nouns of them."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from data_pipelines.shapes.composing import pick
from data_pipelines.shapes.everyday import words
from data_pipelines.shapes.everyday.meaning import Phrase


class Voice(NamedTuple):
    rng: Random
    referent: Phrase

    def any(self, ways: str | Sequence[str]) -> str:
        """One of the ways, which a string separates by bars."""
        return pick(self.rng, ways.split("|") if isinstance(ways, str) else ways)

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def adjective(self, phrase: Phrase) -> str:
        return self.any(words.ADJECTIVES[phrase.attributes[0][1]])

    def noun(self, phrase: Phrase, plural: bool) -> str:
        """With its adjectives. Now and then the shape is one of them, as in "round things"."""
        values = words_of(phrase)
        shape = "thing" if self.chance(0.05) else values.pop("shape", "thing")
        noun = self.any(words.NOUNS[shape])
        if noun == "one" and not (values and phrase is self.referent):
            noun = "thing"  # after another noun, "one" stands for that noun
        ending = ("es" if noun == "box" else "s") if plural else ""
        said = [self.any(words.ADJECTIVES[value]) for value in values.values()]
        if list(values)[-1:] == ["color"] and self.chance(0.03):
            said.append(self.any("colored|coloured"))
        return " ".join([*said, noun + ending])

    def place(self, order: str) -> str:
        place = self.any(words.PLACES[order])
        is_part = place.startswith(("on the", "in the", "at the")) and "ground" not in place
        return f"{place} {self.any(words.FRAMES)}" if is_part and self.chance(0.15) else place


def words_of(phrase: Phrase) -> dict[str, str]:
    return {kind: value for kind, value in phrase.attributes if kind != "half"}


def be(plural: bool) -> str:
    return "are" if plural else "is"
