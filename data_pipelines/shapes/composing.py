"""Phrases of each category that are true of a scene."""

from collections.abc import Collection, Sequence
from itertools import count
from random import Random

from data_pipelines.shapes.describing import Describer, pick
from data_pipelines.shapes.facts import Facts
from data_pipelines.shapes.phrases import SIDES, Link, ObjectSet, Phrase
from data_pipelines.shapes.world import VALUES

_ORDINAL_SHARE = 0.25
_LINKED_ALTERNATIVE_SHARE = 0.3
_KINDS = tuple(VALUES)

# Not every scene has a phrase in which each part matters, or one with several referents.
# After this many attempts the demands are dropped, one after the other.
_PATIENCE = 6
_CHAIN_STARTS = 4  # for a chain whose innermost link decides the answer


class Composer:
    """`several` asks for more than one referent; it is granted where the scene allows."""

    def __init__(self, rng: Random, facts: Facts) -> None:
        self._rng = rng
        self._facts = facts
        self._describer = Describer(rng, facts)

    def chain(self, hops: int, several: bool) -> Phrase:
        """If possible, a chain that must be followed to its end."""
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
            strict = next(attempts) < _PATIENCE
            links = (self._side_of(self._plain()), self._side_of(self._plain()))
            if links[0].landmark.objects == links[1].landmark.objects:
                continue
            first, second = (self._pool(link) for link in links)
            if strict and first & second in (0, first, second):
                continue
            rivals = (first, second) if strict else ()
            if head := self._describer.by_attributes(first & second, several and strict, rivals):
                return head._replace(links=links)

    def either(self, several: bool) -> Phrase:
        attempts = count()
        while True:
            strict = next(attempts) < _PATIENCE
            # Only the last alternative may have a link: "or" could attach to its landmark too.
            hops = int(self._rng.random() < _LINKED_ALTERNATIVE_SHARE)
            first = self._plain(self._rng.random() < 0.5)
            second = self.chain(hops, self._rng.random() < 0.5)
            pool = first.objects | second.objects
            if pool in (first.objects, second.objects):
                continue
            rivals = [self._facts.everything] if strict else []
            if strict and several:
                rivals += [first.objects, second.objects]
            unsaid = dict(first.attributes + second.attributes)
            wanted = several if strict else self._rng.random() < 0.5
            if head := self._describer.by_attributes(pool, wanted, rivals, unsaid):
                return head._replace(alternatives=(first, second))

    def same(self, several: bool) -> Phrase:
        attempts = count()
        while True:
            strict = next(attempts) < _PATIENCE
            kind = pick(self._rng, _KINDS)
            link = Link(kind, self._plain(unsaid=(kind,)))
            rivals = (self._facts.everything & ~link.landmark.objects,) if strict else ()
            wanted = several if strict else self._rng.random() < 0.5
            if head := self._describer.by_attributes(self._pool(link), wanted, rivals, (kind,)):
                return head._replace(links=(link,))

    def _plain(self, several: bool = False, unsaid: Collection[str] = ()) -> Phrase:
        attempts = count()
        while True:
            several = several and next(attempts) < _PATIENCE
            if phrase := self._describe(self._facts.everything, several, (), unsaid):
                return phrase

    def _extend(
        self, landmark: Phrase, misread: ObjectSet | None, several: bool
    ) -> tuple[Phrase, ObjectSet | None]:
        """One more hop and its misreading, which is None if it comes to the same objects."""
        facts, attempts = self._facts, count()
        ways = [
            (side, pool, facts.related_to(side, misread) if misread else facts.everything)
            for side in SIDES
            if (pool := facts.related_to(side, landmark.objects))
        ]
        telling = [(side, pool, misled) for side, pool, misled in ways if pool != misled] or ways
        while True:
            patience_spent = next(attempts) // _PATIENCE
            side, pool, misled = pick(self._rng, telling if patience_spent < 2 else ways)
            rivals = [misled] if patience_spent < 2 else []
            if patience_spent == 2:
                rivals = [facts.everything]  # at least this link should matter
            if head := self._describe(pool, several and patience_spent == 0, rivals):
                misread = facts.select(misled, head.attributes, head.ordinal)
                phrase = head._replace(links=(Link(side, landmark),))
                return phrase, misread if misread != head.objects else None

    def _describe(
        self,
        pool: ObjectSet,
        several: bool,
        rivals: Sequence[ObjectSet],
        unsaid: Collection[str] = (),
    ) -> Phrase | None:
        if not several and self._rng.random() < _ORDINAL_SHARE:
            return self._describer.by_ordinal(pool, rivals, unsaid)
        return self._describer.by_attributes(pool, several, rivals, unsaid)

    def _side_of(self, landmark: Phrase) -> Link:
        while not self._pool(link := Link(pick(self._rng, SIDES), landmark)):
            pass
        return link

    def _pool(self, link: Link) -> ObjectSet:
        return self._facts.related_to(link.relation, link.landmark.objects)
