"""The structure of an everyday phrase, the objects that it selects, and its program."""

import math
from collections.abc import Callable
from typing import NamedTuple

from data_pipelines.shapes.phrases import Attribute, Facts, ObjectSet, Step, members, program_step
from data_pipelines.shapes.world import HEIGHT, VALUES, WIDTH, Box, Thing


class UnclearError(Exception):
    """The answer hangs on a near tie, or the words presuppose what the scene lacks."""


class Scale(NamedTuple):
    value: Callable[[Box], float]
    margin: float  # values that differ by less are a near tie


def _middle_y(box: Box) -> float:
    return box.y + box.height / 2


# Each scale has two orders: the first begins at its low end, the second at its high end.
_SCALES = {
    ("left", "right"): Scale(lambda box: box.centre, 1),
    ("behind", "front"): Scale(lambda box: box.bottom, 1),
    ("above", "below"): Scale(_middle_y, 10),
    ("top_left", "bottom_right"): Scale(
        lambda box: _middle_y(box) / HEIGHT + box.centre / WIDTH, 0.15
    ),
    ("top_right", "bottom_left"): Scale(
        lambda box: _middle_y(box) / HEIGHT - box.centre / WIDTH, 0.15
    ),
    ("smaller", "larger"): Scale(lambda box: math.log(box.width * box.height), 0.08),
    ("shorter", "taller"): Scale(lambda box: math.log(box.height), 0.05),
    ("narrower", "wider"): Scale(lambda box: math.log(box.width), 0.05),
}
OPPOSITES = {order: other for pair in _SCALES for order, other in (pair, pair[::-1])}
EVERY = "every_"
_HALVES = {  # where the picture divides, for "the things on the left"
    ("left", "right"): WIDTH // 2,
    ("behind", "front"): 200,
    ("above", "below"): HEIGHT // 2,
}
_HALF_MARGIN = 12
_DISTANCE_MARGIN = 0.1  # of log distances
_NEAR, _FAR, _NEAR_MARGIN = math.log(110), math.log(200), 0.15


class Condition(NamedTuple):
    """To be related to some object of some landmark, or with `negated` to none.

    The relation is an order ("left" for "left of"), "near", "far", "between", an attribute's kind
    for "the same ... as", or "is". After `EVERY`, an order must hold of all the landmark's objects.
    """

    relation: str
    landmarks: tuple["Phrase", ...]
    negated: bool = False


class Pick(NamedTuple):
    """`number` objects from `rank` on, counted from 0 in an order, or those in the "middle".

    The orders "closest" and "farthest" go by the distance from the anchor.
    """

    order: str
    rank: int = 0
    number: int = 1
    anchor: "Phrase | None" = None


class Phrase(NamedTuple):
    """The objects that have the attributes and meet all conditions, or those picked from them."""

    objects: ObjectSet
    among: ObjectSet  # before the pick
    attributes: tuple[Attribute, ...]
    conditions: tuple[Condition, ...]
    pick: Pick | None


class World:
    """What is clearly true in a scene. The attribute "half" names half of the picture."""

    def __init__(self, things: list[Thing]) -> None:
        self.facts = Facts(things)
        boxes = [thing.box for thing in things]
        self._orders: dict[str, tuple[list[float], float]] = {}
        for (low, high), (value, margin) in _SCALES.items():
            self._orders[low] = [value(box) for box in boxes], margin
            self._orders[high] = [-value(box) for box in boxes], margin
        centres = [(box.centre, _middle_y(box)) for box in boxes]
        self._distances = [[math.log(math.dist(a, b) or 1) for b in centres] for a in centres]

    def phrase(
        self,
        attributes: tuple[Attribute, ...] = (),
        conditions: tuple[Condition, ...] = (),
        pick: Pick | None = None,
    ) -> Phrase:
        among = self.facts.everything
        for attribute in attributes:
            among = self.having(among, attribute)
        for condition in conditions:
            among = self.meeting(among, condition)
        objects = self.picked(among, pick) if pick else among
        return Phrase(objects, among, attributes, conditions, pick)

    def having(self, pool: ObjectSet, attribute: Attribute) -> ObjectSet:
        kind, value = attribute
        if kind != "half":
            return pool & self.facts.having[attribute]
        (low, _), limit = next(half for half in _HALVES.items() if value in half[0])
        return _under(pool, self._orders[value][0], limit if value == low else -limit, _HALF_MARGIN)

    def meeting(self, pool: ObjectSet, condition: Condition) -> ObjectSet:
        relation, landmarks, negated = condition
        others = [index for landmark in landmarks for index in members(landmark.objects)]
        found = 0
        if relation == "between":
            if len(others) != 2 or others[0] == others[1]:
                raise UnclearError
            first, second = (self.facts.related["left"][other] for other in others)
            found = pool & (first ^ second) & ~(1 << others[0] | 1 << others[1])
        elif relation.startswith(EVERY):
            found = pool
            for other in others:
                found &= self._related(pool, relation.removeprefix(EVERY), other)
        else:
            for other in others:
                found |= self._related(pool, relation, other)
        if negated and relation in VALUES:  # nothing differs from itself
            found |= landmarks[0].objects
        return pool & ~found if negated else found

    def picked(self, pool: ObjectSet, pick: Pick) -> ObjectSet:
        order, rank, count, anchor = pick
        if anchor:
            (origin,) = members(anchor.objects)
            pool &= ~anchor.objects
            sign = 1 if order == "closest" else -1
            values, margin = [sign * each for each in self._distances[origin]], _DISTANCE_MARGIN
        else:
            values, margin = self._orders["left" if order == "middle" else order]
        row = sorted(members(pool), key=values.__getitem__)
        if order == "middle":
            rank, uneven = divmod(len(row) - count, 2)
            if uneven or rank < 1:
                raise UnclearError
        if len(row) < rank + count or len(row) == count:
            raise UnclearError
        for cut in (rank, rank + count):
            if 0 < cut < len(row) and values[row[cut]] - values[row[cut - 1]] < margin:
                raise UnclearError
        return sum(1 << index for index in row[rank : rank + count])

    def _related(self, pool: ObjectSet, relation: str, other: int) -> ObjectSet:
        if relation == "is":
            return pool & 1 << other
        if relation in VALUES:
            return pool & self.facts.related[relation][other]
        pool &= ~(1 << other)
        if relation == "near":
            return _under(pool, self._distances[other], _NEAR, _NEAR_MARGIN)
        if relation == "far":
            return pool & ~_under(pool, self._distances[other], _FAR, _NEAR_MARGIN)
        values, margin = self._orders[relation]
        return _under(pool, values, values[other], margin)


def _under(pool: ObjectSet, values: list[float], limit: float, margin: float) -> ObjectSet:
    found = 0
    for index in members(pool):
        if abs(values[index] - limit) < margin:
            raise UnclearError
        found |= (values[index] < limit) << index
    return found


def program_of(world: World, phrase: Phrase) -> list[Step]:
    """The phrase as a functional program, with the output of every step."""
    steps: list[Step] = []

    def add(name: str, inputs: tuple[int, ...], objects: ObjectSet, *values: str) -> int:
        steps.append(program_step(name, inputs, members(objects), values))
        return len(steps) - 1

    def add_phrase(phrase: Phrase) -> int:
        objects = world.facts.everything
        last = add("scene", (), objects)
        for kind, value in phrase.attributes:
            objects = world.having(objects, (kind, value))
            last = add(f"filter_{kind}", (last,), objects, value)
        for condition in phrase.conditions:
            objects = world.meeting(objects, condition)
            inputs = (last, *map(add_phrase, condition.landmarks))
            last = add("drop" if condition.negated else "keep", inputs, objects, condition.relation)
        if pick := phrase.pick:
            inputs = (last, add_phrase(pick.anchor)) if pick.anchor else (last,)
            last = add("pick", inputs, phrase.objects, *map(str, pick[:3]))
        return last

    add_phrase(phrase)
    return steps
