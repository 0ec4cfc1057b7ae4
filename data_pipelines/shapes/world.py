"""Samples the objects of a scene and their places in the picture."""

from random import Random
from typing import NamedTuple

WIDTH, HEIGHT = 480, 320
MOST_OBJECTS = 20

SIZES = ("small", "large")
COLORS = ("gray", "blue", "brown", "yellow", "red", "green", "purple", "cyan")
MATERIALS = ("rubber", "metal")
SHAPES = ("cube", "sphere", "cylinder")
VALUES = {"size": SIZES, "color": COLORS, "material": MATERIALS, "shape": SHAPES}

Palette = dict[str, tuple[str, ...]]  # the colours that each shape may have
PALETTES: dict[str, Palette] = {
    "": dict.fromkeys(SHAPES, COLORS),
    "A": {"cube": COLORS[:4], "sphere": COLORS, "cylinder": COLORS[4:]},
    "B": {"cube": COLORS[4:], "sphere": COLORS, "cylinder": COLORS[:4]},
}

_CUBE_ROTATIONS = (30, 45, 60)
_MOST_LARGE = 7  # leaves room for a full scene

# Pixels. The farthest large object is well above the nearest small one in width and height.
_CENTRES, _CENTRE_GAP = (46, 434), 28
_BOTTOMS, _BOTTOM_GAP = (92, 306), 16
_FAR_AND_NEAR_WIDTH = {"small": (30, 40), "large": (58, 76)}
_HEIGHT_PERCENT = {"cube": 107, "sphere": 100, "cylinder": 127}
_WIDTH_PERCENT = {"cube": 108, "sphere": 100, "cylinder": 90}
_MOST_OVERLAP_PERCENT = 8


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @property
    def centre(self) -> int:
        return self.x + self.width // 2

    @property
    def bottom(self) -> int:
        return self.y + self.height


class Look(NamedTuple):
    size: str
    color: str
    material: str
    shape: str
    rotation: int


class Thing(NamedTuple):
    look: Look
    box: Box


def sample_things(rng: Random, count: int, palette: Palette) -> list[Thing]:
    """`count` objects in random order, with no near tie from left to right or front to back."""
    looks = _sample_looks(rng, count, palette)
    looks.sort(key=lambda look: look.size == "small")  # the large ones are harder to fit
    while not (things := _try_to_place(rng, looks)):
        pass
    rng.shuffle(things)
    return things


def _sample_looks(rng: Random, count: int, palette: Palette) -> list[Look]:
    looks, large = [], 0
    for _ in range(count):
        size = rng.choice(SIZES) if large < _MOST_LARGE else "small"
        large += size == "large"
        shape = rng.choice(SHAPES)
        rotation = rng.choice(_CUBE_ROTATIONS) if shape == "cube" else 0
        looks.append(Look(size, rng.choice(palette[shape]), rng.choice(MATERIALS), shape, rotation))
    return looks


def _try_to_place(rng: Random, looks: list[Look]) -> list[Thing] | None:
    """Gives each object a column and a row of its own, or gives up at one that fits nowhere."""
    centres = _spread(rng, len(looks), *_CENTRES, _CENTRE_GAP)
    bottoms = _spread(rng, len(looks), *_BOTTOMS, _BOTTOM_GAP)
    things: list[Thing] = []
    for look in looks:
        boxes = (_box_at(look, centre, bottom) for bottom in bottoms for centre in centres)
        free = (
            box for box in boxes if not any(_overlaps_too_much(box, other.box) for other in things)
        )
        if (box := next(free, None)) is None:
            return None
        centres.remove(box.centre)
        bottoms.remove(box.bottom)
        things.append(Thing(look, box))
    return things


def _spread(rng: Random, count: int, low: int, high: int, gap: int) -> list[int]:
    """Shuffled positions at least `gap` apart, or as far apart as the range allows."""
    gap = min(gap, (high - low) // count)
    slack = high - low - gap * (count - 1)
    offsets = sorted(rng.randint(0, slack) for _ in range(count))
    positions = [low + offset + gap * rank for rank, offset in enumerate(offsets)]
    rng.shuffle(positions)
    return positions


def _box_at(look: Look, centre: int, bottom: int) -> Box:
    far, near = _FAR_AND_NEAR_WIDTH[look.size]
    scale = far + (near - far) * (bottom - _BOTTOMS[0]) // (_BOTTOMS[1] - _BOTTOMS[0])
    half_width = scale * _WIDTH_PERCENT[look.shape] // 200
    height = 2 * half_width * _HEIGHT_PERCENT[look.shape] // 100
    return Box(centre - half_width, bottom - height, 2 * half_width, height)


def _overlaps_too_much(a: Box, b: Box) -> bool:
    across = min(a.x + a.width, b.x + b.width) - max(a.x, b.x)
    if across <= 0:
        return False
    down = min(a.bottom, b.bottom) - max(a.y, b.y)
    smaller = min(a.width * a.height, b.width * b.height)
    return 100 * across * down > _MOST_OVERLAP_PERCENT * smaller
