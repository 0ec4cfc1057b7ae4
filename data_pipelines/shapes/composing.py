"""Samples phrases that are true of a scene, and near misses that fit no object."""

from collections.abc import Collection, Iterator, Sequence
from itertools import count
from random import Random
from typing import TypeVar

from data_pipelines.shapes.phrases import (
    DIRECTIONS,
    RANKS,
    SIDES,
    Attribute,
    Facts,
    Link,
    ObjectSet,
    Ordinal,
    Phrase,
    members,
)
from data_pipelines.shapes.world import VALUES, Palette

T = TypeVar("T")
_Description = tuple[tuple[Attribute, ...], ObjectSet]  # attributes and the objects that have them

_ORDINAL_SHARE = 0.25
_LINKED_ALTERNATIVE_SHARE = 0.3
_KINDS = tuple(VALUES)
_OPPOSITE = {"left": "right", "right": "left", "front": "behind", "behind": "front"}

# Not every scene has a phrase in which each part matters, or one with several referents.
# After this many attempts these requirements are dropped, one after the other.
_STRICT_ATTEMPTS = 6
_CHAIN_STARTS = 4  # attempts at a chain whose innermost link decides the answer


class Composer:
    """Has a method for each category. `several` asks for several referents, if possible."""

    def __init__(self, rng: Random, facts: Facts) -> None:
        self._rng = rng
        self._facts = facts
        self._describer = _Describer(rng, facts)

    def chain(self, hops: int, several: bool) -> Phrase:
        """A chain of relations in which, if possible, the last one is needed for the answer."""
        if hops == 0:
            return self._plain(several)
        for starts_left in reversed(range(_CHAIN_STARTS)):
            phrase = self._plain()
            # What the phrase would mean to a reader who skips the innermost link.
            misread: ObjectSet | None = None
            for hop in range(1, hops + 1):
                phrase, misread = self._extend(phrase, misread, several and hop == hops)
                if misread is None and starts_left:
                    break
            else:
                break
        return phrase

    def both(self, several: bool) -> Phrase:
        attempts = count()
        while True:
            strict = next(attempts) < _STRICT_ATTEMPTS
            links = (self._side_of(self._plain()), self._side_of(self._plain()))
            if links[0].landmark.objects == links[1].landmark.objects:
                continue
            first, second = (self._pool(link) for link in links)
            if strict and first & second in (0, first, second):
                continue
            shortcuts = (first, second) if strict else ()
            if head := self._describer.by_attributes(first & second, several and strict, shortcuts):
                return head._replace(links=links)

    def either(self, several: bool) -> Phrase:
        attempts = count()
        while True:
            strict = next(attempts) < _STRICT_ATTEMPTS
            # Only the last alternative may have a link: "or" could attach to its landmark too.
            hops = int(self._rng.random() < _LINKED_ALTERNATIVE_SHARE)
            first = self._plain(self._rng.random() < 0.5)
            second = self.chain(hops, self._rng.random() < 0.5)
            pool = first.objects | second.objects
            if pool in (first.objects, second.objects):
                continue
            shortcuts = [self._facts.everything] if strict else []
            if strict and several:
                shortcuts += [first.objects, second.objects]
            omit = dict(first.attributes + second.attributes)
            wanted = several if strict else self._rng.random() < 0.5
            if head := self._describer.by_attributes(pool, wanted, shortcuts, omit):
                return head._replace(alternatives=(first, second))

    def same(self, several: bool) -> Phrase:
        attempts = count()
        while True:
            strict = next(attempts) < _STRICT_ATTEMPTS
            kind = pick(self._rng, _KINDS)
            link = Link(kind, self._plain(omit=(kind,)))
            shortcuts = (self._facts.everything & ~link.landmark.objects,) if strict else ()
            wanted = several if strict else self._rng.random() < 0.5
            if head := self._describer.by_attributes(self._pool(link), wanted, shortcuts, (kind,)):
                return head._replace(links=(link,))

    def _plain(self, several: bool = False, omit: Collection[str] = ()) -> Phrase:
        attempts = count()
        while True:
            several = several and next(attempts) < _STRICT_ATTEMPTS
            if phrase := self._describe(self._facts.everything, several, (), omit):
                return phrase

    def _extend(
        self, landmark: Phrase, misread: ObjectSet | None, several: bool
    ) -> tuple[Phrase, ObjectSet | None]:
        """Adds a hop. Also returns what skipping the innermost link selects, if that differs."""
        facts, attempts = self._facts, count()
        options = [
            (side, pool, facts.related_to(side, misread) if misread else facts.everything)
            for side in SIDES
            if (pool := facts.related_to(side, landmark.objects))
        ]
        decisive = [(side, pool, misled) for side, pool, misled in options if pool != misled]
        while True:
            relaxed = next(attempts) // _STRICT_ATTEMPTS
            side, pool, misled = pick(self._rng, decisive if decisive and relaxed < 2 else options)
            shortcuts = [misled] if relaxed < 2 else []
            if relaxed == 2:
                shortcuts = [facts.everything]  # at least this link should matter
            if head := self._describe(pool, several and relaxed == 0, shortcuts):
                misread = facts.select(misled, head.attributes, head.ordinal)
                phrase = head._replace(links=(Link(side, landmark),))
                return phrase, misread if misread != head.objects else None

    def _describe(
        self,
        pool: ObjectSet,
        several: bool,
        shortcuts: Sequence[ObjectSet],
        omit: Collection[str] = (),
    ) -> Phrase | None:
        if not several and self._rng.random() < _ORDINAL_SHARE:
            return self._describer.by_ordinal(pool, shortcuts, omit)
        return self._describer.by_attributes(pool, several, shortcuts, omit)

    def _side_of(self, landmark: Phrase) -> Link:
        while not self._pool(link := Link(pick(self._rng, SIDES), landmark)):
            pass
        return link

    def _pool(self, link: Link) -> ObjectSet:
        return self._facts.related_to(link.relation, link.landmark.objects)


def pick(rng: Random, options: Sequence[T]) -> T:
    """Like `rng.choice`, in a third of the time."""
    return options[int(rng.random() * len(options))]


class _Describer:
    """Chooses the attributes, and perhaps an ordinal, that select objects from a pool.

    Each method makes one attempt on a random object of the pool, and returns None if it fails.

    `shortcuts` are the pools that a careless reader would search, such as the whole scene when a
    relation is ignored. The description must give another answer in each of them.
    `omit` holds the kinds of attribute that it must not name.
    """

    def __init__(self, rng: Random, facts: Facts) -> None:
        self._rng = rng
        self._facts = facts
        self._descriptions = [self._all_descriptions(owned) for owned in facts.attributes]

    def by_attributes(
        self,
        pool: ObjectSet,
        several: bool,
        shortcuts: Sequence[ObjectSet] = (),
        omit: Collection[str] = (),
    ) -> Phrase | None:
        if not pool:
            return None
        target = pick(self._rng, members(pool))
        alone = 1 << target
        options = self._descriptions[target]
        if pool == self._facts.everything:
            options = options[1:]  # never just "the things"
        options = [option for option in options if (option[1] & pool != alone) == several]
        for shortcut in shortcuts:
            options = [option for option in options if option[1] & (shortcut ^ pool)]
        if not (chosen := self._choose(options, omit)):
            return None
        attributes, alike = chosen
        return Phrase(alike & pool, attributes)

    def by_ordinal(
        self, pool: ObjectSet, shortcuts: Sequence[ObjectSet] = (), omit: Collection[str] = ()
    ) -> Phrase | None:
        if not pool:
            return None
        target = pick(self._rng, members(pool))
        alone = 1 << target
        options = [option for option in self._descriptions[target] if option[1] & pool != alone]
        if not (chosen := self._choose(options, omit)):
            return None
        attributes, alike = chosen
        direction = pick(self._rng, DIRECTIONS)
        before = self._facts.related[direction][target] & alike
        rank = (before & pool).bit_count()
        if rank >= len(RANKS) or any((before & other).bit_count() == rank for other in shortcuts):
            return None
        return Phrase(alone, attributes, Ordinal(rank, direction))

    def _choose(self, options: list[_Description], omit: Collection[str]) -> _Description | None:
        """The shorter of two random options."""
        for kind in omit:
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


def near_miss(rng: Random, facts: Facts, palette: Palette, phrase: Phrase) -> Phrase | None:
    """Changes one word of the phrase, or of each alternative, so that no object fits.

    The structure stays, so that only the picture tells a near miss from a true phrase. Where
    possible, its attributes alone do fit something.
    """
    variants = list(_variants(facts, phrase))
    if phrase.alternatives:
        first, second = (near_miss(rng, facts, palette, other) for other in phrase.alternatives)
        if first and second and first != second:
            variants.append(phrase._replace(objects=0, alternatives=(first, second)))
    misses = [
        variant
        for variant in variants
        if _could_exist(variant, palette) and not any(_rules_out(variant, x) for x in variant.links)
    ]
    subtle = [miss for miss in misses if facts.select(facts.everything, miss.attributes)]
    return rng.choice(subtle or misses) if misses else None


def _variants(facts: Facts, phrase: Phrase) -> Iterator[Phrase]:
    """The variants with another attribute or the opposite side that leave no referent."""
    _, attributes, ordinal, links, alternatives = phrase
    pool = _pool(facts, links, alternatives)
    for index, (kind, _) in enumerate(attributes):
        for value in VALUES[kind]:
            changed = (*attributes[:index], (kind, value), *attributes[index + 1 :])
            if not facts.select(pool, changed, ordinal):
                yield Phrase(0, changed, ordinal, links, alternatives)
    for index, (relation, landmark) in enumerate(links):
        if relation in SIDES:
            turned = (*links[:index], Link(_OPPOSITE[relation], landmark), *links[index + 1 :])
            if not facts.select(_pool(facts, turned, alternatives), attributes, ordinal):
                yield Phrase(0, attributes, ordinal, turned, alternatives)


def _pool(facts: Facts, links: tuple[Link, ...], alternatives: tuple[Phrase, ...]) -> ObjectSet:
    pool = alternatives[0].objects | alternatives[1].objects if alternatives else facts.everything
    for relation, landmark in links:
        pool &= facts.related_to(relation, landmark.objects)
    return pool


def _could_exist(phrase: Phrase, palette: Palette) -> bool:
    """Under CoGenT, "the red cubes" would give its answer away, and show a held-out pair."""
    readings: list[tuple[Attribute, ...]] = [phrase.attributes]
    readings += [phrase.attributes + other.attributes for other in phrase.alternatives]
    return all(
        said["color"] in palette[said["shape"]]
        for said in map(dict, readings)
        if "color" in said and "shape" in said
    )


def _rules_out(phrase: Phrase, link: Link) -> bool:
    """Whether the words alone leave nothing, as in "the red cubes left of the cube"."""
    relation, landmark = link
    if landmark.links or not set(landmark.attributes) <= set(phrase.attributes):
        return False
    if landmark.ordinal is None:
        return True
    rank = phrase.ordinal.rank if phrase.ordinal else 0
    return landmark.ordinal in [Ordinal(earlier, relation) for earlier in range(rank + 1)]
