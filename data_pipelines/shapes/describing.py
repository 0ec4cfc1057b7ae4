"""Choosing the attributes, and perhaps an ordinal, that pick objects out of a pool."""

from collections.abc import Collection, Sequence
from random import Random
from typing import TypeVar

from data_pipelines.shapes.facts import Facts, members
from data_pipelines.shapes.phrases import DIRECTIONS, RANKS, Attribute, ObjectSet, Ordinal, Phrase

T = TypeVar("T")
_Description = tuple[tuple[Attribute, ...], ObjectSet]  # attributes and all that have them


def pick(rng: Random, options: Sequence[T]) -> T:
    """Like `rng.choice`, in a third of the time."""
    return options[int(rng.random() * len(options))]


class Describer:
    """Each method makes one attempt on a random object of the pool, and may give None.

    `rivals` are the pools that a careless reader would search, such as the whole scene when a
    relation is ignored. The description must give another answer in each of them.
    `unsaid` are the kinds of attribute that it must not name.
    """

    def __init__(self, rng: Random, facts: Facts) -> None:
        self._rng = rng
        self._facts = facts
        self._descriptions = [self._all_descriptions(owned) for owned in facts.attributes]

    def by_attributes(
        self,
        pool: ObjectSet,
        several: bool,
        rivals: Sequence[ObjectSet] = (),
        unsaid: Collection[str] = (),
    ) -> Phrase | None:
        if not pool:
            return None
        target = pick(self._rng, members(pool))
        alone = 1 << target
        options = self._descriptions[target]
        if pool == self._facts.everything:
            options = options[1:]  # never just "the things"
        options = [option for option in options if (option[1] & pool != alone) == several]
        for rival in rivals:
            options = [option for option in options if option[1] & (rival ^ pool)]
        if not (chosen := self._choose(options, unsaid)):
            return None
        attributes, alike = chosen
        return Phrase(alike & pool, attributes)

    def by_ordinal(
        self, pool: ObjectSet, rivals: Sequence[ObjectSet] = (), unsaid: Collection[str] = ()
    ) -> Phrase | None:
        if not pool:
            return None
        target = pick(self._rng, members(pool))
        alone = 1 << target
        options = [option for option in self._descriptions[target] if option[1] & pool != alone]
        if not (chosen := self._choose(options, unsaid)):
            return None
        attributes, alike = chosen
        direction = pick(self._rng, DIRECTIONS)
        before = self._facts.related[direction][target] & alike
        place = (before & pool).bit_count()
        if place >= len(RANKS) or any((before & rival).bit_count() == place for rival in rivals):
            return None
        return Phrase(alone, attributes, Ordinal(place, direction))

    def _choose(self, options: list[_Description], unsaid: Collection[str]) -> _Description | None:
        """The shorter of two random options."""
        for kind in unsaid:
            options = [option for option in options if kind not in dict(option[0])]
        if not options:
            return None
        return options[int(min(self._rng.random(), self._rng.random()) * len(options))]

    def _all_descriptions(self, owned: list[Attribute]) -> list[_Description]:
        """Every subset of an object's attributes, shortest first."""
        descriptions: list[_Description] = [((), self._facts.everything)]
        for attribute in owned:
            having = self._facts.having[attribute]
            descriptions += [((*said, attribute), alike & having) for said, alike in descriptions]
        return sorted(descriptions, key=lambda description: len(description[0]))
