"""What is true in a scene, as sets of objects."""

from functools import lru_cache

from data_pipelines.shapes.phrases import Attribute, ObjectSet, Ordinal
from data_pipelines.shapes.world import VALUES, Thing


@lru_cache(maxsize=4096)
def members(objects: ObjectSet) -> tuple[int, ...]:
    return tuple(index for index in range(objects.bit_length()) if objects >> index & 1)


class Facts:
    """Left and right go by a box's centre, front and behind by its bottom."""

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
            if (before[index] & pool).bit_count() == ordinal.place:
                return 1 << index
        return 0


def _lower(positions: list[int]) -> list[ObjectSet]:
    """For each object, those at a lower position."""
    lower, passed = [0] * len(positions), 0
    for index in sorted(range(len(positions)), key=positions.__getitem__):
        lower[index] = passed
        passed |= 1 << index
    return lower
