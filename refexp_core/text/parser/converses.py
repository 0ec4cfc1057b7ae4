"""Turns a spatial relation round, for sentences that state it from the other object."""

import re

_PAIRS = [
    ("left of", "right of"),
    ("in front of", "behind"),
    ("above", "below"),
    ("bigger than", "smaller than"),
    ("larger than", "smaller than"),
    ("taller than", "shorter than"),
    ("wider than", "narrower than"),
    ("higher than", "lower than"),
]
_OPPOSITES = {b: a for a, b in _PAIRS} | dict(_PAIRS)
_OPPOSITES |= {"thinner than": "wider than", "tinier than": "larger than"}
_OPPOSITES |= {"closer than": "behind", "nearer than": "behind", "ahead of": "behind"}
_OPPOSITES |= {"in back of": "in front of", "beyond": "in front of", "infront of": "behind"}
_MUTUAL = ("next to", "near", "beside", "close to", "far from")
# What it is to be not as big as something.
FALLS_SHORT = {
    "as big as": "smaller than",
    "as large as": "smaller than",
    "as small as": "larger than",
    "as tall as": "shorter than",
    "as short as": "taller than",
    "as wide as": "narrower than",
    "as narrow as": "wider than",
}
_SIDE = re.compile(r"(?:(?:to|on|at) (?:the|its|their) )?(left|right)(?: hand)?(?: side)?(?: of)?")


def converse_of(relation: str) -> str | None:
    """What holds from the other object; None if it is not known."""
    return relation if relation in _MUTUAL else opposite_of(relation)


def opposite_of(relation: str) -> str | None:
    """Gives "right of" for "to the left of" and "on its left"; None if it names no order."""
    side = _SIDE.fullmatch(relation)
    return _OPPOSITES.get(f"{side[1]} of" if side else relation)
