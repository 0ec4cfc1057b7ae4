"""A scene's picture, put together from cached sprites."""

from functools import cache

import numpy as np
from PIL import Image

from data_pipelines.shapes.shading import shade
from data_pipelines.shapes.solids import SHADOW_MARGIN, view_of
from data_pipelines.shapes.world import HEIGHT, WIDTH, Look, Thing

_SHADOW_COLOR = (34, 36, 48)


def draw(things: list[Thing]) -> Image.Image:
    picture = _ground().copy()
    for look, box in things:
        shadow = _shadow(look.shape, look.rotation, box.width, box.height)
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
    portrait = _portrait(look.shape, look.rotation, look.color, look.material)
    return portrait.resize((width, height), Image.Resampling.HAMMING).convert("RGBA")


@cache
def _portrait(shape: str, rotation: int, color: str, material: str) -> Image.Image:
    view = view_of(shape, rotation)
    pixels = np.dstack([shade(view, color, material), view.covered.astype(np.uint8) * 255])
    return Image.fromarray(pixels).convert("RGBa")


@cache
def _shadow(shape: str, rotation: int, width: int, height: int) -> Image.Image:
    darkness = Image.fromarray((255 * view_of(shape, rotation).shadow).astype(np.uint8))
    size = (width + 2 * round(SHADOW_MARGIN * width), height + 2 * round(SHADOW_MARGIN * height))
    return darkness.resize(size, Image.Resampling.BILINEAR)
