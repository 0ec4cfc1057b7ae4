"""Draws a scene from cached sprites, which are ray-marched and shaded views of the three solids.

The ground is z = 0, x points right and y away from the camera. A solid is about 2 units tall.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from PIL import Image

from data_pipelines.shapes.world import HEIGHT, WIDTH, Look, Thing

Distance = Callable[[np.ndarray], np.ndarray]  # points [3, ...] to their distance from a surface


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(vectors).sum(axis=0))


def _normalize(vectors: np.ndarray) -> np.ndarray:
    return vectors / _length(vectors)


def _direction(x: float, y: float, z: float) -> np.ndarray:
    return _normalize(np.array([x, y, z], np.float32))


_FORWARD = _direction(0, 0.87, -0.5)
_UP = _direction(0, 0.5, 0.87)
_RIGHT = _direction(1, 0, 0)
_CAMERA = _direction(0, 0, 1) - 14 * _FORWARD
_FIELD = 0.125  # half the width of a view that holds any solid, as a tangent
_BEVEL = 0.09

_KEY_LIGHT = _direction(-0.45, -0.4, 0.85)
_FILL_LIGHT = _direction(0.8, -0.5, 0.3)
_ROOM = _direction(1, 0.1, 0.08)  # the axis along which metal mirrors bands of light
_SHADOW_MARGIN = 0.9  # how far a shadow's picture reaches past each side of the box, in boxes
_SHADOW_COLOR = (34, 36, 48)
_PAINTS = {
    "gray": (128, 130, 136),
    "blue": (48, 88, 226),
    "brown": (142, 88, 42),
    "yellow": (250, 220, 50),
    "red": (214, 44, 48),
    "green": (44, 152, 58),
    "purple": (150, 58, 208),
    "cyan": (48, 208, 214),
}


def draw(things: list[Thing]) -> Image.Image:
    picture = _ground().copy()
    for look, box in things:
        shadow = _shadow_mask(look.shape, look.rotation, box.width, box.height)
        left = box.x - (shadow.width - box.width) // 2
        top = box.y - (shadow.height - box.height) // 2
        picture.paste(_SHADOW_COLOR, (left, top), shadow)
    for look, box in sorted(things, key=lambda thing: thing.box.bottom):
        sprite = _sprite(look, box.width, box.height)
        picture.paste(sprite, (box.x, box.y), sprite)
    return picture


@cache
def _ground() -> Image.Image:
    """A pool of warm light that fades to a cooler grey in the distance."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    light = np.exp(-(((x - 205) / 400) ** 2) - ((y - 235) / 250) ** 2)[..., None]
    colors = light * (232, 229, 224) + (1 - light) * (150, 155, 168)
    return Image.fromarray(colors.round().astype(np.uint8))


@cache
def _sprite(look: Look, width: int, height: int) -> Image.Image:
    """Scaling down from a larger picture smooths the edges."""
    large = _large_sprite(look.shape, look.rotation, look.color, look.material)
    return large.resize((width, height), Image.Resampling.HAMMING).convert("RGBA")


@cache
def _large_sprite(shape: str, rotation: int, color: str, material: str) -> Image.Image:
    view = _view_of(shape, rotation)
    pixels = np.dstack([_shade(view, color, material), view.covered.astype(np.uint8) * 255])
    return Image.fromarray(pixels).convert("RGBa")


@cache
def _shadow_mask(shape: str, rotation: int, width: int, height: int) -> Image.Image:
    darkness = Image.fromarray((255 * _view_of(shape, rotation).shadow).astype(np.uint8))
    size = (width + 2 * round(_SHADOW_MARGIN * width), height + 2 * round(_SHADOW_MARGIN * height))
    return darkness.resize(size, Image.Resampling.BILINEAR)


class _View(NamedTuple):
    """Pictures of a solid's box, [rows, columns] each."""

    covered: np.ndarray
    rays: np.ndarray  # [3, rows, columns], as are the next two
    points: np.ndarray
    normals: np.ndarray
    shadow: np.ndarray  # darkness from 0 to 1, over the box and _SHADOW_MARGIN around it


@cache
def _view_of(shape: str, rotation: int) -> _View:
    solids: dict[str, Distance] = {
        "cube": partial(_cube, rotation),
        "sphere": _sphere,
        "cylinder": _cylinder,
    }
    distance = solids[shape]
    steps = np.linspace(-_FIELD, _FIELD, 280, dtype=np.float32)
    rays = _rays(steps, steps)
    points = _march(distance, rays)
    covered = distance(points) < 0.01
    rows, columns = (slice(indices.min(), indices.max() + 1) for indices in covered.nonzero())
    points = points[:, rows, columns]
    return _View(
        covered=covered[rows, columns],
        rays=rays[:, rows, columns],
        points=points,
        normals=_normals(distance, points),
        shadow=_shadow(distance, _rays(_widen(steps[rows]), _widen(steps[columns]))),
    )


def _sphere(points: np.ndarray) -> np.ndarray:
    x, y, z = points
    return np.sqrt(x**2 + y**2 + (z - 1) ** 2) - 1


def _cylinder(points: np.ndarray) -> np.ndarray:
    x, y, z = points
    return _bevelled(np.stack([np.sqrt(x**2 + y**2), abs(z - 1)]) - 1)


def _cube(rotation: int, points: np.ndarray) -> np.ndarray:
    x, y, z = points
    angle = np.radians(np.float32(rotation))
    cos, sin = np.cos(angle), np.sin(angle)
    return _bevelled(abs(np.stack([cos * x + sin * y, cos * y - sin * x, z - 1])) - 1)


def _bevelled(past_faces: np.ndarray) -> np.ndarray:
    """The distance from a solid with rounded edges, given the distances past its faces."""
    return _length(np.maximum(past_faces + _BEVEL, 0)) - _BEVEL


def _rays(down: np.ndarray, across: np.ndarray) -> np.ndarray:
    forward, right, up = (axis[:, None, None] for axis in (_FORWARD, _RIGHT, _UP))
    return _normalize(forward + right * across - up * down[:, None])


def _march(distance: Distance, rays: np.ndarray) -> np.ndarray:
    points = _CAMERA[:, None, None] + 12 * rays
    for _ in range(32):
        points += rays * np.minimum(distance(points), 0.5)
    return points


def _normals(distance: Distance, points: np.ndarray) -> np.ndarray:
    nudges = 0.01 * np.eye(3, dtype=np.float32)[:, :, None, None]
    return _normalize(np.stack([distance(points + by) - distance(points - by) for by in nudges]))


def _shadow(distance: Distance, rays: np.ndarray) -> np.ndarray:
    """A soft shadow cast by the key light, and a darker rim where the solid meets the ground."""
    ground = _CAMERA[:, None, None] - rays * _CAMERA[2] / rays[2]
    clearances = [
        (distance(ground + reach * _KEY_LIGHT[:, None, None]) + _BEVEL) / reach
        for reach in np.linspace(0.1, 3, 30, dtype=np.float32)
    ]
    cast = np.exp(-np.square(np.maximum(np.min(clearances, axis=0), 0) / 0.17))
    contact = np.exp(-np.maximum(distance(ground), 0) / 0.2)
    return 1 - (1 - 0.3 * cast) * (1 - 0.55 * contact)


def _widen(steps: np.ndarray) -> np.ndarray:
    margin = _SHADOW_MARGIN * (steps[-1] - steps[0])
    return np.linspace(steps[0] - margin, steps[-1] + margin, 120, dtype=np.float32)


def _shade(view: _View, color: str, material: str) -> np.ndarray:
    """The solid's colours, uint8 [rows, columns, 3]."""
    brightness, glare = _metal(view) if material == "metal" else _rubber(view)
    painted = np.minimum(brightness[..., None] * np.array(_PAINTS[color], np.float32), 255)
    return (painted + (255 - painted) * np.clip(glare, 0, 1)[..., None]).astype(np.uint8)


def _rubber(view: _View) -> tuple[np.ndarray, np.ndarray]:
    key = np.maximum(_dot(_KEY_LIGHT, view.normals), 0)
    fill = np.maximum(_dot(_FILL_LIGHT, view.normals), 0)
    return 0.5 + 0.48 * key + 0.12 * fill, 0.06 * key


def _metal(view: _View) -> tuple[np.ndarray, np.ndarray]:
    facing = (view.rays * view.normals).sum(axis=0)
    mirrored = view.rays - 2 * facing * view.normals
    # The room is near, so that its bands of light and dark also sweep across flat faces.
    sweep = _dot(_ROOM, view.points + 1.3 * mirrored)
    bands = 0.5 + 0.5 * np.sin(3.0 * sweep + 5.6)
    rise = mirrored[2]
    floor = np.clip(-rise / 0.4, 0, 1)
    ceiling = np.clip(rise / 0.6, 0, 1)
    lamp = np.maximum(_dot(_KEY_LIGHT, mirrored), 0)
    glow = 0.5 + 0.5 * np.sin(1.6 * sweep + 2.2)
    brightness = 0.3 + floor * 0.75 * bands + ceiling * (0.35 + 0.45 * glow)
    return brightness, 0.62 * floor * bands**12 + 0.35 * ceiling * glow**4 + 1.5 * lamp**20


def _dot(axis: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (axis[:, None, None] * vectors).sum(axis=0)
