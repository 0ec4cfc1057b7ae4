"""Ray-marched views of the three solids: outline, surface normals and the shadow on the ground.

The ground is z = 0, x points right and y away from the camera. A solid is about 2 units tall.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

Distance = Callable[[np.ndarray], np.ndarray]  # points [3, ...] to their distance from a surface


def direction(x: float, y: float, z: float) -> np.ndarray:
    return _normalize(np.array([x, y, z], np.float32))


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(vectors).sum(axis=0))


def _normalize(vectors: np.ndarray) -> np.ndarray:
    return vectors / _length(vectors)


KEY_LIGHT = direction(-0.45, -0.4, 0.85)
SHADOW_MARGIN = 0.9  # how far a shadow's picture reaches past each side of the box, in boxes

_FORWARD = direction(0, 0.87, -0.5)
_UP = direction(0, 0.5, 0.87)
_RIGHT = direction(1, 0, 0)
_CAMERA = direction(0, 0, 1) - 14 * _FORWARD
_FIELD = 0.125  # half the width of a view that holds any solid, as a tangent
_BEVEL = 0.09


class View(NamedTuple):
    """Pictures of a solid's box, [rows, columns] each."""

    covered: np.ndarray
    rays: np.ndarray  # [3, rows, columns], as are the next two
    points: np.ndarray
    normals: np.ndarray
    shadow: np.ndarray  # darkness from 0 to 1, over the box and SHADOW_MARGIN around it


@cache
def view_of(shape: str, rotation: int) -> View:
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
    return View(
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
        (distance(ground + reach * KEY_LIGHT[:, None, None]) + _BEVEL) / reach
        for reach in np.linspace(0.1, 3, 30, dtype=np.float32)
    ]
    cast = np.exp(-np.square(np.maximum(np.min(clearances, axis=0), 0) / 0.17))
    contact = np.exp(-np.maximum(distance(ground), 0) / 0.2)
    return 1 - (1 - 0.3 * cast) * (1 - 0.55 * contact)


def _widen(steps: np.ndarray) -> np.ndarray:
    margin = SHADOW_MARGIN * (steps[-1] - steps[0])
    return np.linspace(steps[0] - margin, steps[-1] + margin, 120, dtype=np.float32)
