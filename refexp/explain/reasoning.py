"""The figure of SGMN and SGMN-Logic: the language graph, with the image at each node."""

import re
from collections.abc import Sequence

import numpy as np

from refexp.explain import scores, tree
from refexp.explain.canvas import (
    ANSWER,
    COLOURS,
    INK,
    MUTED,
    Canvas,
    Word,
    text_width,
    tinted,
    wrapped,
)
from refexp.explain.panels import Boxes, Panels
from refexp.result import Result
from refexp_core.text.graph import Edge, LanguageGraph, Node, Ordinal

_PANEL = {1: 4.2, 2: 3.2, 3: 2.7}  # inches, by the number of columns
_SMALLEST_PANEL = 2.4
_GAP, _FORK = 1.0, 0.5  # between columns, and what a fork of several edges adds to that
_TAG = 0.65  # the room beside the referent's title for the word "answer"
_TITLE_SIZE, _RELATION_SIZE, _LEADING = 10.5, 9, 0.19


def draw(canvas: Canvas, prediction: Result, truth: Boxes) -> str:
    """Returns the caption."""
    _Drawing(canvas, prediction, truth).draw()
    if prediction.maps.get("sentence_weight"):
        return "Numbers are probabilities. The answer weighs the graph against the whole sentence."
    if prediction.is_set:
        return "Each node shows its set; numbers are probabilities of belonging to it."
    if prediction.model["name"] == "sgmn":
        return "Each node shows its attention, from -1 to 1, with the strongest object outlined."
    return "Each node shows how well the objects fit it, from 0 to 1, with the best outlined."


class _Drawing:
    def __init__(self, canvas: Canvas, prediction: Result, truth: Boxes) -> None:
        assert prediction.graph is not None and prediction.node_maps is not None
        self.canvas, self.prediction, self.truth = canvas, prediction, truth
        self.graph, self.maps = prediction.graph, prediction.node_maps
        self.places = tree.lay_out(self.graph)
        # A term from the whole sentence makes the answer more than the referent's map.
        self.answer_apart = prediction.model["phrasing"] in ("parts_and_sentence", "open")
        self.colours = _colours(self.graph, self.places, self.answer_apart)

        columns = max(place.column for place in self.places) + 1
        side = _PANEL.get(columns + self.answer_apart, _SMALLEST_PANEL)
        self.panels = Panels(canvas, prediction.image, side, side)
        self.titles = [
            _title(node, self.panels.width - (_TAG if colour == ANSWER else 0))
            for node, colour in zip(self.graph.nodes, self.colours, strict=True)
        ]
        self.lefts = [self.panels.width + 0.35 if self.answer_apart else 0.0]
        for column in range(columns - 1):
            forks = any(len(p.branches) > 1 for p in self.places if p.column == column)
            self.lefts.append(self.lefts[-1] + self.panels.width + _GAP + _FORK * forks)
        self.tops: list[float] = []

    def draw(self) -> None:
        y = self._write_sentence(max(self.lefts[-1] + self.panels.width, 5.5))
        for row in range(self.places[-1].row + 1):
            lines = max(len(self.titles[p.node]) for p in self.places if p.row == row)
            self.tops.append(y + 0.25 + lines * _LEADING)
            y = self.tops[-1] + self.panels.height
        if self.answer_apart:
            self._write_title(0, self.tops[0], [("answer", True)], ANSWER)
            scores.draw_answer(self.panels, 0, self.tops[0], self.prediction, self.truth)
        if self.prediction.maps.get("sentence_weight"):
            self._draw_whole_sentence()
        for place in self.places:
            self._draw_node(place)
            self._draw_edges(place)

    def _draw_whole_sentence(self) -> None:
        """Below the answer, or beside a small graph, where a second row would be mostly empty."""
        x, y = 0.0, self.tops[0] + self.panels.height + 0.25 + _LEADING
        if len(self.places) <= 2:
            x, y = self.lefts[-1] + self.lefts[0], self.tops[0]
        values = self.prediction.maps["sentence"]
        self._write_title(x, y, [("the sentence as a whole", True)], INK)
        self.panels.draw(x, y, values, np.flatnonzero(values > 0.5).tolist(), INK)

    def _write_sentence(self, width: float) -> float:
        words = _as_typed(self.graph.tokens, self.prediction.expression)
        for node, colour in zip(self.graph.nodes, self.colours, strict=True):
            for index in range(*node.span):
                words[index] = words[index]._replace(colour=colour, ground=tinted(colour, 0.11))
        unknown = set(self.prediction.unknown_words)
        words = [
            word._replace(unknown=token in unknown)
            for word, token in zip(words, self.graph.tokens, strict=True)
        ]
        return self.canvas.words(0, 0, words, scores.SENTENCE_SIZE, width)

    def _draw_node(self, place: tree.Place) -> None:
        x, y = self.lefts[place.column], self.tops[place.row]
        values, colour = self.maps[place.node], self.colours[place.node]
        self._write_title(x, y, self.titles[place.node], colour)
        is_answer = place is self.places[0] and not self.answer_apart
        truth = self.truth if is_answer else ()
        sets = self.prediction.node_sets
        if sets is not None:
            shown = self.prediction.answer if is_answer else sets[place.node]
            self.panels.draw(x, y, values, sorted(shown), colour, truth=truth)
        else:
            best = np.argsort(-values, kind="stable")[:1].tolist()
            strengths = self._relative(values)
            self.panels.draw(x, y, values, best, colour, strengths=strengths, truth=truth)
        if is_answer:
            self.canvas.pill(x + self.panels.width - 0.3, y - 0.14, "answer", 8.5, ANSWER)

    def _relative(self, values: np.ndarray) -> np.ndarray:
        """In a ranking only the contrast counts, and SGMN's attention has no natural zero."""
        if len(values) < 2:
            return np.ones_like(values)
        if self.prediction.model["name"] == "sgmn":
            return ((values - values.min()) / max(np.ptp(values), 1e-6)) ** 3
        return values / max(values.max(), 1e-9)

    def _write_title(self, x: float, y: float, lines: list[tuple[str, bool]], colour: str) -> None:
        for above, (line, bold) in enumerate(reversed(lines)):
            self.canvas.text(x, y - 0.14 - above * _LEADING, line, _TITLE_SIZE, colour, bold=bold)

    def _draw_edges(self, place: tree.Place) -> None:
        canvas, half = self.canvas, self.panels.height / 2
        start, y = self.lefts[place.column] + self.panels.width + 0.05, self.tops[place.row] + half
        if place.continued:
            canvas.text(start + 0.03, y - 0.08, "continued", 8, MUTED)
            canvas.text(start + 0.03, y + 0.08, "below", 8, MUTED)
        forks = len(place.branches) > 1
        bend = start + 0.28 * forks
        for edge, target in place.branches:
            end, level = self.lefts[target.column] - 0.05, self.tops[target.row] + half
            canvas.arrow([(start, y), (bend, y), (bend, level), (end, level)])
            left = bend + 0.2 * forks
            lines = wrapped(_label(edge), _RELATION_SIZE, end - left - 0.04, lines=4)
            for above, line in enumerate(reversed(lines)):
                x = (left + end - text_width(line, _RELATION_SIZE)) / 2
                canvas.text(x, level - 0.13 - above * 0.16, line, _RELATION_SIZE)
        if forks:
            canvas.pill(bend, y, self.graph.nodes[place.node].combine, 9, INK)


def _as_typed(tokens: Sequence[str], text: str) -> list[Word]:
    """The tokens with the sentence's own capitals and spacing, if they spell it."""
    found = re.fullmatch(r"\s*".join(["", *(f"({re.escape(t)})" for t in tokens), ""]), text, re.I)
    if not found:
        return [Word(token) for token in tokens]
    return [
        Word(typed, attached=group > 1 and found.start(group) == found.end(group - 1))
        for group, typed in enumerate(found.groups(), start=1)
    ]


def _label(edge: Edge) -> str:
    if edge.identity:
        return "is not" if edge.negated else edge.relation or "is"
    return f"not {edge.relation}" if edge.negated else edge.relation


def _title(node: Node, width: float) -> list[tuple[str, bool]]:
    """Its lines, and whether each is bold."""
    text = node.text or "anything"
    lines = [(line, True) for line in wrapped(text, _TITLE_SIZE, width, lines=3, bold=True)]
    if node.ordinal:
        places = wrapped(_places(node.ordinal), _TITLE_SIZE, width, lines=1)
        lines += [(line, False) for line in places]
    return lines


def _places(ordinal: Ordinal) -> str:
    if ordinal.middle:
        return f"the middle {ordinal.count if ordinal.count > 1 else 'one'}"
    ends = dict.fromkeys([ordinal.rank, ordinal.rank + ordinal.count - 1])
    return f"{' to '.join(map(_nth, ends))} {ordinal.direction}"


def _nth(rank: int) -> str:
    ending = {1: "st", 2: "nd", 3: "rd"}.get(0 if rank % 100 // 10 == 1 else rank % 10, "th")
    return f"{rank}{ending}"


def _colours(graph: LanguageGraph, places: Sequence[tree.Place], answer_apart: bool) -> list[str]:
    """Each node's, given out in the order of drawing."""
    order = list(dict.fromkeys(place.node for place in places))[0 if answer_apart else 1 :]
    colours = {node: COLOURS[index % len(COLOURS)] for index, node in enumerate(order)}
    return [colours.get(node, ANSWER) for node in range(len(graph.nodes))]
