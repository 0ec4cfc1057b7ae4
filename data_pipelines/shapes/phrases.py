"""The meaning of an expression, apart from its words."""

from typing import NamedTuple

ObjectSet = int  # bit i stands for object i
Attribute = tuple[str, str]  # a kind and its value, such as ("color", "red")

SIDES = ("left", "right", "front", "behind")
DIRECTIONS = ("left", "right", "front")
RANKS = ("first", "second", "third", "fourth", "fifth")


class Ordinal(NamedTuple):
    place: int  # 0 is the first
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
