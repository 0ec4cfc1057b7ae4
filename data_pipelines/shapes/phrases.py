"""The meaning of an expression: its structure, the objects that it selects, and its program."""

from collections.abc import Callable, Hashable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from data_pipelines.shapes.world import VALUES, Thing

ObjectSet = int  # bit i stands for object i
Attribute = tuple[str, str]  # a kind and its value, such as ("color", "red")
Step = dict[str, Any]  # of a functional program
Sample = tuple[str, str, list[Step]]  # an expression's category, text and program
Samples = Iterator[tuple[Hashable, Callable[[], Sample]]]  # endless phrases, and how to say each

SIDES = ("left", "right", "front", "behind")
DIRECTIONS = ("left", "right", "front")
RANKS = ("first", "second", "third", "fourth", "fifth")


class Ordinal(NamedTuple):
    rank: int  # 0 is the first
    direction: str


class Link(NamedTuple):
    relation: str  # one of SIDES, or an attribute's kind for "the same ... as"
    landmark: "Phrase"  # always one object


class Phrase(NamedTuple):
    """The objects that meet every link, or either alternative, and have the attributes.

    The ordinal then picks one of them.
    """

    objects: ObjectSet
    attributes: tuple[Attribute, ...]
    ordinal: Ordinal | None = None
    links: tuple[Link, ...] = ()
    alternatives: tuple["Phrase", ...] = ()


@lru_cache(maxsize=4096)
def members(objects: ObjectSet) -> tuple[int, ...]:
    return tuple(index for index in range(objects.bit_length()) if objects >> index & 1)


class Facts:
    """What is true in a scene. Left and right compare box centres, front and behind bottoms."""

    def __init__(self, things: list[Thing]) -> None:
        self.everything: ObjectSet = (1 << len(things)) - 1
        self.attributes = [[(kind, getattr(look, kind)) for kind in VALUES] for look, _ in things]
        self.having = {(kind, value): 0 for kind, values in VALUES.items() for value in values}
        for index, attributes in enumerate(self.attributes):
            for attribute in attributes:
                self.having[attribute] |= 1 << index

        # related["left"][i] holds the objects left of i; related["color"][i] the others like it.
        self.related = {
            "left": _lower([box.centre for _, box in things]),
            "right": _lower([-box.centre for _, box in things]),
            "behind": _lower([box.bottom for _, box in things]),
            "front": _lower([-box.bottom for _, box in things]),
            **{kind: [] for kind in VALUES},
        }
        for index, attributes in enumerate(self.attributes):
            for kind, value in attributes:
                self.related[kind].append(self.having[kind, value] & ~(1 << index))

    def related_to(self, relation: str, landmarks: ObjectSet) -> ObjectSet:
        """The objects that have the relation to any of the landmarks."""
        related, found = self.related[relation], 0
        for landmark in members(landmarks):
            found |= related[landmark]
        return found

    def select(
        self, pool: ObjectSet, attributes: tuple[Attribute, ...], ordinal: Ordinal | None = None
    ) -> ObjectSet:
        """The objects of the pool that have the attributes, or the one of them at the ordinal."""
        for attribute in attributes:
            pool &= self.having[attribute]
        if ordinal is None:
            return pool
        before = self.related[ordinal.direction]
        for index in members(pool):
            if (before[index] & pool).bit_count() == ordinal.rank:
                return 1 << index
        return 0


def _lower(positions: list[int]) -> list[ObjectSet]:
    """For each object, those at a lower position."""
    lower, passed = [0] * len(positions), 0
    for index in sorted(range(len(positions)), key=positions.__getitem__):
        lower[index] = passed
        passed |= 1 << index
    return lower


def program_of(facts: Facts, phrase: Phrase) -> list[Step]:
    """The phrase as a CLEVR-Ref+ functional program, with the output of every step."""
    steps: list[Step] = []
    _add_phrase(steps, facts, phrase)
    return steps


def _add_phrase(steps: list[Step], facts: Facts, phrase: Phrase) -> ObjectSet:
    objects = _add_pool(steps, facts, phrase)
    for kind, value in phrase.attributes:
        objects &= facts.having[kind, value]
        _add_step(steps, f"filter_{kind}", members(objects), value)
    if ordinal := phrase.ordinal:
        objects = facts.select(objects, (), ordinal)
        values = f"the {RANKS[ordinal.rank]} one of the", f"from {ordinal.direction}"
        _add_step(steps, "filter_ordinal", members(objects), *values)
    return objects


def _add_pool(steps: list[Step], facts: Facts, phrase: Phrase) -> ObjectSet:
    """The steps that find the objects among which the phrase's own words choose."""
    if phrase.alternatives:
        objects = _add_phrase(steps, facts, phrase.alternatives[0])
        first = len(steps) - 1
        objects |= _add_phrase(steps, facts, phrase.alternatives[1])
        steps.append(program_step("union", (first, len(steps) - 1), members(objects)))
    elif phrase.links:
        objects = _add_link(steps, facts, phrase.links[0])
        for link in phrase.links[1:]:
            first = len(steps) - 1
            objects &= _add_link(steps, facts, link)
            steps.append(program_step("intersect", (first, len(steps) - 1), members(objects)))
    else:
        objects = facts.everything
        steps.append(program_step("scene", (), members(objects)))
    return objects


def _add_link(steps: list[Step], facts: Facts, link: Link) -> ObjectSet:
    (landmark,) = members(_add_phrase(steps, facts, link.landmark))
    _add_step(steps, "unique", landmark)
    objects = facts.related[link.relation][landmark]
    if link.relation in SIDES:
        _add_step(steps, "relate", members(objects), link.relation)
    else:
        _add_step(steps, f"same_{link.relation}", members(objects))
    return objects


def _add_step(steps: list[Step], name: str, output: int | tuple[int, ...], *values: str) -> None:
    """A step whose input is the step before it."""
    steps.append(program_step(name, (len(steps) - 1,), output, values))


def program_step(
    name: str, inputs: tuple[int, ...], output: int | tuple[int, ...], values: tuple[str, ...] = ()
) -> Step:
    return {"type": name, "inputs": inputs, "value_inputs": values, "_output": output}
