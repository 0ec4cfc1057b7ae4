"""Samples everyday phrases about a scene, by drawing them until one is clear and has a point."""

from collections.abc import Callable, Iterator
from itertools import combinations
from random import Random

from data_pipelines.shapes.composing import pick
from data_pipelines.shapes.everyday.meaning import (
    EVERY,
    Condition,
    Phrase,
    Pick,
    UnclearError,
    World,
)
from data_pipelines.shapes.phrases import SIDES, Attribute, members
from data_pipelines.shapes.world import VALUES

CONSTRUCTIONS = (
    *("plain", "relation", "not_word", "not_relation", "not_phrase", "or_words", "or_phrases"),
    *("superlative", "comparative", "closest", "between", "middle", "other", "number", "place"),
)

_PLACES = (*SIDES, "left", "right", "above", "below")
_RELATIONS = (*SIDES, *SIDES, "above", "below", "near", "near", "near", "far")
_CORNERS = ("top_left", "top_right", "bottom_left", "bottom_right")
_SIZES = ("smaller", "larger", "smaller", "larger", "shorter", "taller", "narrower", "wider")
_KINDS = tuple(VALUES)
_COMMON_KINDS = (*_KINDS, "color", "color", "shape")
_KIND_SHARES = {"size": 0.2, "color": 0.3, "material": 0.15, "shape": 0.5}  # of the descriptions
_EMPTY_SHARE = 0.1
_ATTEMPTS = 30

Conditions = tuple[Condition, ...]


class Composer:
    """Has a method for each construction, which makes one attempt.

    With `linked`, the construction also has a relation, or its landmark has one.
    """

    def __init__(self, rng: Random, world: World) -> None:
        self._rng, self._world, self._facts = rng, world, world.facts

    def compose(self, construction: str, chained: bool) -> Phrase | None:
        """None if the scene seems to have no such phrase."""
        build: Callable[[bool], Phrase] = getattr(self, construction)
        may_be_empty = self._chance(_EMPTY_SHARE)
        # "Left of the two cubes" may mean of either or of both.
        as_landmark = chained and construction != "number" and self._chance(0.5)
        for _ in range(_ATTEMPTS):
            try:
                phrase = build(chained and not as_landmark)
                if as_landmark:
                    phrase = self._related_to(phrase)
            except UnclearError:
                continue
            if phrase.objects or may_be_empty:
                return phrase
        return None

    def plain(self, linked: bool) -> Phrase:
        said = self._attributes(least=1)
        if self._chance(0.2):  # perhaps no object has them all
            said = self._with_word(said)
        if said[0][0] != "shape" and self._chance(0.2):
            adjective = Condition("is", (self._world.phrase(said[:1]),))
            return self._phrase(said[1:], (adjective, *self._link(linked)))
        return self._phrase(said, self._link(linked))

    def relation(self, linked: bool) -> Phrase:
        first = self._link(not linked and self._chance(0.25))
        relation = pick(self._rng, _KINDS if self._chance(0.35) else _RELATIONS)
        condition = Condition(relation, (self._landmark(linked, relation not in _KINDS),))
        return self._phrase(self._attributes(), (*first, condition))

    def not_word(self, linked: bool) -> Phrase:
        words = self._words(pick(self._rng, (1, 1, 1, 2)))
        return self._phrase(self._attributes(), (Condition("is", words, True), *self._link(linked)))

    def not_relation(self, linked: bool) -> Phrase:
        first = self._link(not linked and self._chance(0.25), negated=self._chance(0.5))
        relation = pick(self._rng, _KINDS + _SIZES if self._chance(0.3) else _RELATIONS)
        landmark = self._landmark(linked, relation in _RELATIONS)
        return self._phrase(self._attributes(), (*first, Condition(relation, (landmark,), True)))

    def not_phrase(self, linked: bool) -> Phrase:
        said = self._attributes()
        if not linked and self._chance(0.3):
            others: tuple[Phrase, ...] = (self._phrase(said, (), self._pick(_PLACES + _SIZES)),)
        else:
            others = self._members(1 if linked else pick(self._rng, (1, 1, 2)), linked)
        return self._phrase(said, (Condition("is", others, True),))

    def or_words(self, linked: bool) -> Phrase:
        words = self._words(pick(self._rng, (2, 2, 2, 2, 3)))
        return self._phrase(self._attributes(), (Condition("is", words), *self._link(linked)))

    def or_phrases(self, linked: bool) -> Phrase:
        others = self._members(pick(self._rng, (2, 2, 2, 2, 3)), linked)
        return self._phrase((), (Condition("is", others),))

    def superlative(self, linked: bool) -> Phrase:
        chosen = self._pick(_PLACES + _SIZES)
        return self._phrase(self._attributes(), self._link(linked), chosen)

    def comparative(self, linked: bool) -> Phrase:
        if not linked and self._chance(0.15):
            return self._beyond_all(pick(self._rng, _SIZES + SIDES))
        condition = Condition(pick(self._rng, _SIZES), (self._landmark(linked),))
        return self._phrase(self._attributes(), (condition,))

    def closest(self, linked: bool) -> Phrase:
        chosen = self._pick(("closest", "closest", "farthest"), last_rank=1)
        return self._phrase(self._attributes(), (), chosen._replace(anchor=self._landmark(linked)))

    def between(self, linked: bool) -> Phrase:
        if not linked and self._chance(0.25):
            ends: tuple[Phrase, ...] = (self._phrase(self._attributes(least=1)),)
        else:
            ends = (self._landmark(False), self._landmark(linked))
        return self._phrase(self._attributes(), (Condition("between", ends, self._chance(0.15)),))

    def middle(self, linked: bool) -> Phrase:
        chosen = Pick("middle", number=pick(self._rng, (1, 1, 1, 1, 1, 2, 3)))
        return self._phrase(self._attributes(), self._link(linked), chosen)

    def other(self, linked: bool) -> Phrase:
        """A landmark of the referent's own kind: "a cube left of another", "the other cubes"."""
        kind = self._word(("shape", "shape", "color"))
        if self._chance(0.5):
            landmark = self._phrase(kind, self._link(linked))
            return self._phrase(kind, (Condition(pick(self._rng, SIDES), (landmark,)),))
        first = self._phrase(self._with_word(kind), self._link(linked))
        _require(first.objects.bit_count() == 1)
        return self._phrase(kind, (Condition("is", (first,), True),))

    def number(self, linked: bool) -> Phrase:
        chosen = Pick(pick(self._rng, _PLACES + _SIZES), number=pick(self._rng, (2, 2, 2, 3, 3, 4)))
        phrase = self._phrase(
            self._attributes(), self._link(linked), chosen if self._chance(0.7) else None
        )
        _require(2 <= phrase.objects.bit_count() <= 5)
        return phrase

    def place(self, linked: bool) -> Phrase:
        """The cube on the left is the leftmost; the cubes on the left are in the left half."""
        said, order = self._attributes(), pick(self._rng, _PLACES)
        if self._chance(0.4):
            order = pick(self._rng, _CORNERS) if self._chance(0.4) else order
            return self._phrase(said, self._link(linked), Pick(order))
        return self._phrase((*said, ("half", order)), self._link(linked))

    def _beyond_all(self, order: str) -> Phrase:
        """Of its own kind, "taller than every cube" would mean every other one."""
        said, group = self._attributes(), self._world.phrase(self._attributes(least=1))
        _require(group.objects.bit_count() > 1 and set(said).isdisjoint(group.attributes))
        return self._phrase(said, (Condition(EVERY + order, (group,)),))

    def _phrase(
        self, said: tuple[Attribute, ...], conditions: Conditions = (), chosen: Pick | None = None
    ) -> Phrase:
        """A phrase in which each condition, and each alternative, changes the answer."""
        phrase = self._world.phrase(said, conditions, chosen)
        for fewer in _shortened(conditions):
            _require(self._world.phrase(said, fewer, chosen).objects != phrase.objects)
        return phrase

    def _related_to(self, landmark: Phrase) -> Phrase:
        is_plural = (
            landmark.pick.number > 1 if landmark.pick else "half" in dict(landmark.attributes)
        )
        parts = sum(len(condition.landmarks) for condition in landmark.conditions)
        _require(
            landmark.objects != 0 and not is_plural and len(landmark.conditions) < 2 and parts < 3
        )
        condition = Condition(pick(self._rng, SIDES), (landmark,))
        return self._phrase(self._attributes(), (condition,))

    def _link(self, wanted: bool, negated: bool = False) -> Conditions:
        if not wanted:
            return ()
        return (Condition(pick(self._rng, SIDES), (self._landmark(False),), negated),)

    def _landmark(self, linked: bool, may_be_several: bool = False) -> Phrase:
        several = may_be_several and self._chance(0.25)
        for _ in range(_ATTEMPTS):
            said = self._attributes(least=0 if linked else 1)
            phrase = self._world.phrase(said, self._link(linked))
            if (several and phrase.objects) or phrase.objects.bit_count() == 1:
                return self._phrase(said, phrase.conditions) if linked else phrase
        raise UnclearError

    def _members(self, count: int, linked: bool) -> tuple[Phrase, ...]:
        """Only the last may have a link: "or" could attach to its landmark too."""
        phrases = []
        for left in reversed(range(count)):
            chosen = self._pick(_PLACES + _SIZES) if self._chance(0.12) else None
            link = self._link(linked and not left)
            phrases.append(self._phrase(self._attributes(least=1), link, chosen))
        return tuple(phrases)

    def _pick(self, orders: tuple[str, ...], last_rank: int = 3) -> Pick:
        order = pick(self._rng, orders)
        if self._chance(0.7):
            return Pick(order)
        if last_rank == 1 and self._chance(0.5):
            return Pick(order, number=2)
        return Pick(order, rank=min(pick(self._rng, (1, 1, 1, 2, 2, 3)), last_rank))

    def _words(self, count: int) -> tuple[Phrase, ...]:
        kinds = _COMMON_KINDS if count == 1 or self._chance(0.3) else ("color",)
        return tuple(self._world.phrase(self._word(kinds)) for _ in range(count))

    def _word(self, kinds: tuple[str, ...]) -> tuple[Attribute]:
        return (self._some_object()[_KINDS.index(pick(self._rng, kinds))],)

    def _with_word(self, said: tuple[Attribute, ...]) -> tuple[Attribute, ...]:
        values = dict(self._word(_COMMON_KINDS) + said)
        return tuple((kind, values[kind]) for kind in _KINDS if kind in values)

    def _attributes(self, least: int = 0) -> tuple[Attribute, ...]:
        """Some of one object's."""
        owned, random = self._some_object(), self._rng.random
        while len(said := [each for each in owned if random() < _KIND_SHARES[each[0]]]) < least:
            pass
        return tuple(said)

    def _some_object(self) -> list[Attribute]:
        return self._facts.attributes[pick(self._rng, members(self._facts.everything))]

    def _chance(self, share: float) -> bool:
        return self._rng.random() < share


def _shortened(conditions: Conditions) -> Iterator[Conditions]:
    for index, condition in enumerate(conditions):
        before, after = conditions[:index], conditions[index + 1 :]
        yield before + after
        if condition.relation == "is" and len(others := condition.landmarks) > 1:
            for kept in combinations(others, len(others) - 1):
                yield (*before, condition._replace(landmarks=kept), *after)


def _require(holds: bool) -> None:
    if not holds:
        raise UnclearError
