"""Light on a solid's surface: soft and even on rubber, a mirrored studio on metal."""

import numpy as np

from data_pipelines.shapes.solids import KEY_LIGHT, View, direction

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
_FILL_LIGHT = direction(0.8, -0.5, 0.3)
_ROOM = direction(1, 0.1, 0.08)


def shade(view: View, color: str, material: str) -> np.ndarray:
    """The solid's colours, uint8 [rows, columns, 3]."""
    brightness, glare = _metal(view) if material == "metal" else _rubber(view)
    painted = np.minimum(brightness[..., None] * np.array(_PAINTS[color], np.float32), 255)
    return (painted + (255 - painted) * np.clip(glare, 0, 1)[..., None]).astype(np.uint8)


def _rubber(view: View) -> tuple[np.ndarray, np.ndarray]:
    key = np.maximum(_along(KEY_LIGHT, view.normals), 0)
    fill = np.maximum(_along(_FILL_LIGHT, view.normals), 0)
    return 0.5 + 0.48 * key + 0.12 * fill, 0.06 * key


def _metal(view: View) -> tuple[np.ndarray, np.ndarray]:
    facing = (view.rays * view.normals).sum(axis=0)
    mirrored = view.rays - 2 * facing * view.normals
    # The room is near, so that its bands of light and dark also sweep across flat faces.
    sweep = _along(_ROOM, view.points + 1.3 * mirrored)
    bands = 0.5 + 0.5 * np.sin(3.0 * sweep + 5.6)
    rise = mirrored[2]
    floor = np.clip(-rise / 0.4, 0, 1)
    ceiling = np.clip(rise / 0.6, 0, 1)
    lamp = np.maximum(_along(KEY_LIGHT, mirrored), 0)
    glow = 0.5 + 0.5 * np.sin(1.6 * sweep + 2.2)
    brightness = 0.3 + floor * 0.75 * bands + ceiling * (0.35 + 0.45 * glow)
    return brightness, 0.62 * floor * bands**12 + 0.35 * ceiling * glow**4 + 1.5 * lamp**20


def _along(axis: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (axis[:, None, None] * vectors).sum(axis=0)
