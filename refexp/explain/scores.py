"""The answer alone: the figure of the baselines, which have no reasoning to show."""

import numpy as np

from data_pipelines.boxes import crop_corners
from refexp.explain.canvas import ANSWER, GROUND, MUTED, RULE, Canvas, Word, shortened
from refexp.explain.panels import Boxes, Panels
from refexp.result import EncodedImage, Result
from refexp_core.text.tokens import split_words

SENTENCE_SIZE = 12
_WIDTH = 7.6
_LEAST_BARS, _ROW, _THUMBNAIL = 5, 0.4, 0.34


def draw(canvas: Canvas, prediction: Result, truth: Boxes) -> str:
    """Returns the caption."""
    top = write_sentence(canvas, prediction, _WIDTH) + 0.15
    panels = Panels(canvas, prediction.image, 4.2, 3.6)
    draw_answer(panels, 0, top, prediction, truth)
    labels, probabilities = prediction.image.scene.labels, prediction.probabilities
    x, rows = panels.width + 0.3, max(_LEAST_BARS, int(panels.height / _ROW))
    for place, index in enumerate(prediction.ranking[:rows]):
        y = top + _ROW * place + _THUMBNAIL / 2
        name = f"{index}  {labels[index][0]}" if labels and labels[index] else f"object {index}"
        name_x = x + _draw_thumbnail(canvas, x, y, prediction.image, index)
        canvas.text(name_x, y, shortened(name, 14), 9)
        draw_bar(canvas, name_x + 1.1, y, 1.2, probabilities[index], RULE if place else ANSWER)
    return "Numbers are probabilities." if len(prediction.boxes) else ""


def write_sentence(canvas: Canvas, prediction: Result, width: float) -> float:
    """The expression as it was typed, at the top. Returns where it ends."""
    unknown = {word.lower() for word in prediction.unknown_words}
    words = [
        Word(word, unknown=any(t in unknown and t.isalnum() for t in split_words(word)))
        for word in prediction.expression.split()
    ]
    return canvas.words(0, 0, words, SENTENCE_SIZE, width)


def draw_answer(panels: Panels, x: float, y: float, prediction: Result, truth: Boxes) -> None:
    values = prediction.probabilities
    strengths = values if prediction.is_set else values / values.max(initial=1e-9)
    panels.draw(x, y, values, prediction.answer, ANSWER, strengths=strengths, truth=truth)


def draw_bar(canvas: Canvas, x: float, y: float, width: float, share: float, colour: str) -> None:
    canvas.box(x, y - 0.06, width, 0.12, fill=GROUND)
    canvas.box(x, y - 0.06, width * share, 0.12, fill=colour)
    canvas.text(x + width + 0.07, y, f"{share:.2f}", 9, MUTED)


def _draw_thumbnail(canvas: Canvas, x: float, y: float, image: EncodedImage, index: int) -> float:
    """An object's own pixels, with their middle at `y`. Returns the room that they take."""
    if image.picture is None:
        return 0
    corners = crop_corners(image.scene.boxes[[index]], *image.picture.size)[0]
    sides = corners[2:] - corners[:2]
    width, height = sides * _THUMBNAIL / sides.max()
    crop = image.picture.resize((96, 96), box=tuple(corners.tolist()))
    canvas.picture(x + (_THUMBNAIL - width) / 2, y - height / 2, width, height, np.asarray(crop))
    return _THUMBNAIL + 0.1
