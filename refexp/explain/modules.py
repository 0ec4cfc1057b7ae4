"""MGA-Net's figure: each module's words and weight, and the scores after each step."""

from refexp.explain import scores
from refexp.explain.canvas import (
    ANSWER,
    COLOURS,
    GROUND,
    INK,
    MUTED,
    Canvas,
    Word,
    line_width,
    tinted,
)
from refexp.explain.panels import Boxes, Panels
from refexp.result import Result, softmax
from refexp_core.text.tokens import END, START

_NAMES = {
    "att": "attribute",
    "loc": "location",
    "rel_vis": "visual relation",
    "rel_loc": "location relation",
}
_MARKERS = {START: "[start]", END: "[end]"}
_COLUMNS, _PANEL, _GAP = 4, 2.5, 0.3
_WIDTH = _COLUMNS * (_PANEL + _GAP) - _GAP
_BAR_X, _WORDS_X = 1.35, 2.8


def draw(canvas: Canvas, prediction: Result, truth: Boxes) -> str:
    """Returns the caption."""
    y = scores.write_sentence(canvas, prediction, _WIDTH)
    y = _draw_modules(canvas, prediction, y + 0.2)
    _draw_steps(canvas, prediction, y + 0.2, truth)
    return (
        "Numbers on objects are probabilities. Words are shaded relative to a module's strongest."
    )


def _draw_modules(canvas: Canvas, prediction: Result, y: float) -> float:
    for x, heading in ((0, "module"), (_BAR_X, "weight"), (_WORDS_X, "attention over the words")):
        canvas.text(x, y, heading, 8.5, MUTED)
    y += 0.12
    maps, (tokens,) = prediction.maps, prediction.reading.phrases
    texts = [_MARKERS.get(token, token) for token in tokens]
    room = _WIDTH - _WORDS_X
    # Slightly smaller words, where they save every module a second line.
    size = next((size for size in (9, 8.5, 8) if line_width(texts, size) <= room), 9)
    for module, weight, attention in zip(
        prediction.model["modules"], maps["module_weights"], maps["word_attention"], strict=True
    ):
        colour = COLOURS[list(_NAMES).index(module)]
        canvas.line([(0, y), (_WIDTH, y)], GROUND)
        canvas.text(0, y + 0.155, _NAMES[module], 9.5, colour, bold=True)
        scores.draw_bar(canvas, _BAR_X, y + 0.155, 0.85, weight, colour)
        shares = (attention / attention.max()).tolist()
        words = [
            Word(
                text,
                "white" if share > 0.65 else MUTED if token in _MARKERS else INK,
                tinted(colour, share) if share > 0.02 else None,
            )
            for token, text, share in zip(tokens, texts, shares, strict=True)
        ]
        y = canvas.words(_WORDS_X, y + 0.05, words, size, room) + 0.05
    canvas.line([(0, y), (_WIDTH, y)], GROUND)
    return y


def _draw_steps(canvas: Canvas, prediction: Result, top: float, truth: Boxes) -> None:
    panels = Panels(canvas, prediction.image, _PANEL, _PANEL)
    last = len(prediction.maps["step_scores"]) - 1
    for step, logits in enumerate(prediction.maps["step_scores"]):
        row, column = divmod(step, _COLUMNS)
        x, y = column * (panels.width + _GAP), top + row * (panels.height + 0.45) + 0.2
        title = f"after step {step}" if step else "before propagation"
        if step < last:
            values = softmax(logits)
            canvas.text(x, y - 0.14, title, 10, INK, bold=True)
            panels.draw(x, y, values, [int(values.argmax())], INK, strengths=values / values.max())
        else:
            canvas.text(
                x, y - 0.14, f"{title}: answer" if step else "answer", 10, ANSWER, bold=True
            )
            scores.draw_answer(panels, x, y, prediction, truth)
        if column:
            middle = y + panels.height / 2
            canvas.arrow([(x - _GAP + 0.05, middle), (x - 0.05, middle)])
