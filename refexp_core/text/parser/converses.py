"""Turns a spatial relation round, for sentences that state it from the other object."""

import re

_OPPOSITES = [
    ("left of", "right of"),
    ("in front of", "behind"),
    ("above", "below"),
    ("bigger than", "smaller than"),
    ("larger than", "smaller than"),
    ("taller than", "shorter than"),
]
_CONVERSES = {b: a for a, b in _OPPOSITES} | dict(_OPPOSITES)
# What it is to be not as big as something.
FALLS_SHORT = {
    "as big as": "smaller than",
    "as large as": "smaller than",
    "as small as": "larger than",
    "as tall as": "shorter than",
}
_SIDE = re.compile(r"(?:(?:to|on) (?:the|its|their) )?(left|right)(?: hand)?(?: side)?(?: of)?")


def converse_of(relation: str) -> str | None:
    """Gives "right of" for "to the left of" and "on its left"; None if there is no converse."""
    side = _SIDE.fullmatch(relation)
    return _CONVERSES.get(f"{side[1]} of" if side else relation)
