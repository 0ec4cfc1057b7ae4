"""The answer alone: the figure of the baselines, which have no reasoning to show."""

from collections.abc import Sequence

from refexp.explain.panels import Panels
from refexp.explain.sheet import ANSWER, GROUND, MUTED, RULE, Sheet, Word, shortened
from refexp.prediction.result import Prediction
from refexp_core.text.tokens import split_words

SENTENCE_SIZE = 12
_WIDTH = 7.6
_BARS = 8


def draw(sheet: Sheet, prediction: Prediction, truth: Sequence[int]) -> str:
    """Returns the caption."""
    top = write_sentence(sheet, prediction, _WIDTH) + 0.15
    panels = Panels(sheet, prediction.image, 4.2, 3.6)
    draw_answer(panels, 0, top, prediction, truth)
    labels, probabilities = prediction.image.scene.labels, prediction.probabilities
    for place, index in enumerate(prediction.ranking[:_BARS]):
        x, y = panels.width + 0.3, top + 0.12 + 0.3 * place
        name = f"{index}  {labels[index][0]}" if labels and labels[index] else f"object {index}"
        sheet.text(x, y, shortened(name, 14), 9)
        draw_bar(sheet, x + 1.15, y, 1.5, probabilities[index], RULE if place else ANSWER)
    return "Numbers are probabilities." if len(prediction.boxes) else ""


def write_sentence(sheet: Sheet, prediction: Prediction, width: float) -> float:
    """The expression as it was typed, at the top. Returns where it ends."""
    unknown = {word.lower() for word in prediction.unknown_words}
    words = [
        Word(word, unknown=not unknown.isdisjoint(filter(str.isalnum, split_words(word))))
        for word in prediction.expression.split()
    ]
    return sheet.words(0, 0, words, SENTENCE_SIZE, width)


def draw_answer(
    panels: Panels, x: float, y: float, prediction: Prediction, truth: Sequence[int]
) -> None:
    values = prediction.probabilities
    strengths = values if prediction.is_set else values / values.max(initial=1e-9)
    panels.draw(x, y, values, prediction.answer, ANSWER, strengths=strengths, truth=truth)


def draw_bar(sheet: Sheet, x: float, y: float, width: float, share: float, colour: str) -> None:
    sheet.box(x, y - 0.06, width, 0.12, fill=GROUND)
    sheet.box(x, y - 0.06, width * share, 0.12, fill=colour)
    sheet.text(x + width + 0.07, y, f"{share:.2f}", 9, MUTED)
