"""The image with a value on each object: the part that every figure is made of."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.colors import to_rgba
from PIL import Image

from data_pipelines.boxes import pairwise_iou, stack_boxes
from refexp.explain.canvas import (
    GROUND,
    INK,
    MUTED,
    RULE,
    TRUTH,
    Canvas,
    Point,
    pill_size,
    shortened,
    text_width,
)
from refexp.result import EncodedImage
from refexp_core.pixel_boxes import clip_boxes

Boxes = Sequence[Sequence[float]] | np.ndarray  # each `(x, y, w, h)` in pixels

_PIXELS_PER_INCH = 250
_VEIL = 0.62  # how far towards white the picture fades where there is no attention
_NOTABLE = 0.15  # an object that is not chosen shows its value from here on
_MOST_CHOSEN, _MOST_OTHERS = 12, 4  # whose values are written
_OUTLINE = 0.016  # inches outside its box, so that it hides nothing of a small object
_MOST_LABELLED = 24
_VALUE_SIZE = 6.5
_STRIP = 0.17  # inches below the picture, for the values that find no free place on it


class Panels:
    """Draws one image any number of times, each at most `width` by `height` inches.

    Attributes:
        width: Of the room that a panel takes. A very narrow picture is centred in it.
        height: Of a panel.
    """

    def __init__(self, canvas: Canvas, image: EncodedImage, width: float, height: float) -> None:
        scene, self._canvas = image.scene, canvas
        scale = min(width / scene.width, height / scene.height)
        self._size = (scene.width * scale, scene.height * scale)
        self.width, self.height = max(self._size[0], 0.65 * width), self._size[1] + _STRIP
        self._scene, self._scale = scene, scale
        self._boxes = self._scaled(scene.boxes)
        numbers = [(str(index),) for index in range(len(scene.boxes))]
        self._labels = (scene.labels or numbers) if len(numbers) <= _MOST_LABELLED else ()
        self._pixels = None
        if image.picture is not None:
            size = [math.ceil(side * _PIXELS_PER_INCH) for side in self._size]
            small = image.picture.resize((size[0], size[1]), Image.Resampling.LANCZOS)
            self._pixels = np.asarray(small, np.float32)

    def draw(
        self,
        x: float,
        y: float,
        values: np.ndarray,
        chosen: Sequence[int],
        colour: str,
        *,
        strengths: np.ndarray | None = None,
        truth: Boxes = (),
    ) -> None:
        """Lights each object by its strength from 0 to 1, which is its value unless given."""
        canvas, x = self._canvas, x + (self.width - self._size[0]) / 2
        strengths = np.clip(values if strengths is None else strengths, 0, 1)
        boxes = self._boxes + np.array([x, y, 0, 0])
        if self._pixels is None:
            canvas.box(x, y, *self._size, fill=GROUND)
        else:
            canvas.picture(x, y, *self._size, self._lit(self._pixels, strengths))
        canvas.box(x, y, *self._size, edge=RULE, line=0.6)

        order = np.argsort(-values, kind="stable").tolist()
        others = [i for i in order if i not in chosen and strengths[i] >= _NOTABLE][:_MOST_OTHERS]
        for index in reversed(order):
            tint = float(strengths[index]) * (0.3 if index in chosen else 0.1)
            fill = to_rgba(colour, tint) if self._pixels is None else "none"
            if index in chosen:
                canvas.box(*_grown(boxes[index], _OUTLINE), edge="white", line=2.6)
                canvas.box(*_grown(boxes[index], _OUTLINE), fill=fill, edge=colour, line=1.6)
            elif index in others:
                canvas.box(*boxes[index], fill=fill, edge=to_rgba(colour, 0.75), line=0.8)
            else:
                canvas.box(*boxes[index], fill=fill, edge=to_rgba(MUTED, 0.55), line=0.4)
        for box in self._scaled(truth) + np.array([x, y, 0, 0]):
            canvas.box(*_grown(box, 0.05), edge=TRUTH, line=1.6, style=(0, (2.2, 1.2)))

        written = [i for i in order if i in chosen][:_MOST_CHOSEN] + others
        taken = _Taken()
        if not chosen:
            note = "none above 0.5" if others else "none" if len(boxes) else "no objects"
            size = pill_size(note, 9)
            across, down = size[0] / 2 + 0.06, 0.15
            taken.claim(across, down, *size)
            canvas.pill(x + across, y + down, note, 9, colour)
        for index, (across, down) in self._place_values(written, taken):
            ground = colour if index in chosen else MUTED
            if down > self._size[1]:
                left, top, width, height = boxes[index]
                start = (np.clip(x + across, left, left + width), top + height)
                canvas.line([start, (x + across, y + down)], ground, ":")
            canvas.pill(x + across, y + down, f"{values[index]:.2f}", _VALUE_SIZE, ground)
        if self._pixels is None:
            self._name_objects((x, y), order, taken)

    def _scaled(self, boxes: Boxes) -> np.ndarray:
        """In inches from the picture's corner."""
        clipped = clip_boxes(stack_boxes(boxes), self._scene.width, self._scene.height)
        return clipped.astype(float) * self._scale

    def _lit(self, pixels: np.ndarray, strengths: np.ndarray) -> np.ndarray:
        light = np.zeros(pixels.shape[:2], np.float32)
        corners = np.hstack([self._boxes[:, :2], self._boxes[:, :2] + self._boxes[:, 2:]])
        for (left, top, right, bottom), strength in zip(
            np.rint(corners * _PIXELS_PER_INCH).astype(int), strengths, strict=True
        ):
            inside = light[top:bottom, left:right]
            np.maximum(inside, strength, out=inside)
        return (pixels + (255 - pixels) * (_VEIL * (1 - light[..., None]))).astype(np.uint8)

    def _name_objects(self, corner: Point, order: Sequence[int], taken: "_Taken") -> None:
        """With no picture, numbers or labels tell the objects apart: as many as a box holds."""
        size = 7 if len(self._boxes) <= 6 else 5.5
        leading = 1.1 * size / 72
        for index in order if self._labels else ():
            left, top, width, height = self._boxes[index]
            labels = self._labels[index][: max(1, int(height / leading))]
            lines = [shortened(label, max(10, int(120 * width / size))) for label in labels]
            x, y, high = left + width / 2, top + height / 2, leading * len(lines)
            if lines and taken.claim(x, y, max(text_width(line, size) for line in lines), high):
                for number, line in enumerate(lines):
                    across = corner[0] + x - text_width(line, size) / 2
                    down = corner[1] + y - high / 2 + (number + 0.5) * leading
                    self._canvas.text(across, down, line, size, INK)

    def _place_values(self, objects: Sequence[int], taken: "_Taken") -> Iterator[tuple[int, Point]]:
        """At each box but on no other box or value, or else in the strip below the picture."""
        size = np.array(pill_size("0.00", _VALUE_SIZE))
        slots = np.arange(0, self._size[0] - size[0], size[0] + 0.02)
        for index in objects:
            left, top, width, height = _grown(self._boxes[index], _OUTLINE)
            xs = (left + (width - size[0]) / 2, left, left + width - size[0])
            ys = (top - size[1], top + height, top, top + height - size[1])
            corners = np.clip([(x, y) for y in ys for x in xs], 0, self._size - size)
            spots = np.hstack([corners, np.broadcast_to(size, corners.shape)])
            is_free = ~pairwise_iou(spots, np.delete(self._boxes, index, 0)).any(1)
            below = [(x, self._size[1] + 0.03) for x in sorted(slots, key=lambda x: abs(x - xs[0]))]
            for x, y in np.reshape([*corners[is_free], *below], (-1, 2)) + size / 2:
                if taken.claim(x, y, *size):
                    yield index, (x, y)
                    break


def _grown(box: np.ndarray, margin: float) -> np.ndarray:
    return box + margin * np.array([-1, -1, 2, 2])


class _Taken:
    """The rectangles that hold text already, each by its centre and size."""

    def __init__(self) -> None:
        self._rectangles: list[tuple[float, float, float, float]] = []

    def claim(self, x: float, y: float, width: float, height: float) -> bool:
        for other_x, other_y, other_width, other_height in self._rectangles:
            across, down = 2 * abs(x - other_x), 2 * abs(y - other_y)
            if across < width + other_width and down < height + other_height:
                return False
        self._rectangles.append((x, y, width, height))
        return True
