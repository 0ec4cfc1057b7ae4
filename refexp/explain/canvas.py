"""A figure to draw on in inches from its top left corner, which grows to hold what is drawn."""

import functools
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.patches import FancyBboxPatch, PathPatch, Polygon, Rectangle
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

INK, MUTED, RULE, GROUND = "#1d2433", "#5f6878", "#aab1bd", "#eef0f4"
ANSWER, TRUTH = "#d9480f", "#0ca750"
COLOURS = ("#1c64c8", "#8438b8", "#08798a", "#b5266e", "#8a6100", "#4c51bf")

_FONT = "DejaVu Sans"  # it ships with matplotlib, so figures are alike everywhere
_MARGIN = 0.15
_LONGEST_WORD = 40
_OVERHANG = 0.1  # inches past the end of a line, so that a comma does not start the next
_SPACE = 0.42  # between words, as a share of their size

Point = tuple[float, float]


class Word(NamedTuple):
    text: str
    colour: str = INK
    ground: Any = None
    unknown: bool = False  # it gets a dotted underline
    attached: bool = False  # no space comes before it


class Canvas:
    """Later drawing covers earlier. Sizes of text and widths of lines are in points."""

    def __init__(self) -> None:
        self._figure = Figure(facecolor="white")
        self._axes = self._figure.add_axes((0, 0, 1, 1))
        self._axes.set_axis_off()
        self._right = self.bottom = 0.0

    def finish(self) -> Figure:
        self._axes.set(xlim=(-_MARGIN, self._right + _MARGIN))
        self._axes.set(ylim=(self.bottom + _MARGIN, -_MARGIN))
        self._figure.set_size_inches(self._right + 2 * _MARGIN, self.bottom + 2 * _MARGIN)
        return self._figure

    def text(
        self, x: float, y: float, text: str, size: float, colour: str = INK, *, bold: bool = False
    ) -> None:
        """One line that starts at `x`, with its middle at `y`."""
        self._axes.text(
            x,
            y + 0.34 * size / 72,
            _printable(text, bold),
            fontproperties=_font(size, bold),
            color=colour,
            parse_math=False,
            usetex=False,
            zorder=1,
        )
        self._reach(x + text_width(text, size, bold), y + size / 144)

    def pill(self, x: float, y: float, text: str, size: float, colour: str) -> None:
        """White text on a coloured ground, centred on the point."""
        width, height = pill_size(text, size)
        self.box(x - width / 2, y - height / 2, width, height, fill=colour, radius=0.03)
        self.text(x - text_width(text, size, True) / 2, y, text, size, "white", bold=True)

    def words(self, x: float, y: float, words: Sequence[Word], size: float, width: float) -> float:
        """Flows the words into lines below `y`, and returns where they end."""
        space, leading, left = _SPACE * size / 72, 1.65 * size / 72, x
        ground = None
        for word in words:
            text = shortened(word.text, _LONGEST_WORD)
            length = text_width(text, size)
            if word.attached and x > left:
                x -= space if ground in (None, word.ground) else 0.5 * space
            if x > left and x + length > left + width + word.attached * _OVERHANG:
                x, y, ground = left, y + leading, None
            if word.ground is not None:
                joined = 0 if word.attached else 0.7  # like grounds join up
                pad = (joined if word.ground == ground else 0.4) * space
                room = (x - pad, y + 0.08 * leading, pad + length + 0.4 * space, 0.84 * leading)
                self.box(*room, fill=word.ground)
            ground = word.ground
            self.text(x, y + leading / 2, text, size, word.colour)
            if word.unknown:
                under = y + 0.86 * leading
                self.line([(x, under), (x + length, under)], word.colour, style=":")
            x += length + space
        return y + leading

    def box(
        self,
        x: float,
        y: float,
        width: float,
        height: float,
        *,
        fill: Any = "none",
        edge: Any = "none",
        line: float = 1,
        style: Any = "-",
        radius: float = 0,
    ) -> None:
        look = {"facecolor": fill, "edgecolor": edge, "linewidth": line, "linestyle": style}
        if radius:
            corners = f"round,pad=0,rounding_size={radius}"
            self._add(FancyBboxPatch((x, y), width, height, boxstyle=corners, **look))
        else:
            self._add(Rectangle((x, y), width, height, **look))
        self._reach(x + width, y + height)

    def line(self, points: Sequence[Point], colour: str = MUTED, style: str = "-") -> None:
        self._add(PathPatch(Path(points), fill=False, color=colour, linewidth=1.1, linestyle=style))

    def arrow(self, points: Sequence[Point]) -> None:
        """A line that ends heading right."""
        x, y = points[-1]
        self.line([*points[:-1], (x - 0.08, y)])
        head = [(x, y), (x - 0.1, y - 0.04), (x - 0.1, y + 0.04)]
        self._add(Polygon(head, color=MUTED, linewidth=0))

    def picture(self, x: float, y: float, width: float, height: float, pixels: np.ndarray) -> None:
        extent = (x, x + width, y + height, y)
        self._axes.imshow(pixels, extent=extent, origin="upper", aspect="auto", zorder=0)
        self._reach(x + width, y + height)

    def _add(self, patch: Any) -> None:
        patch.set(zorder=1, clip_on=False)
        self._axes.add_artist(patch)

    def _reach(self, x: float, y: float) -> None:
        self._right, self.bottom = max(self._right, x), max(self.bottom, y)


@functools.lru_cache(maxsize=4096)
def text_width(text: str, size: float, bold: bool = False) -> float:
    shown, font = _printable(text, bold), _font(size, bold)
    return text_to_path.get_text_width_height_descent(shown, font, False)[0] / 72


def line_width(words: Sequence[str], size: float) -> float:
    """The room that `Canvas.words` needs to keep them on one line."""
    return sum(text_width(word, size) + _SPACE * size / 72 for word in words)


def pill_size(text: str, size: float) -> tuple[float, float]:
    return text_width(text, size, True) + 0.7 * size / 72, 1.45 * size / 72


def wrapped(text: str, size: float, width: float, lines: int, bold: bool = False) -> list[str]:
    """The text in at most so many lines of this width, cut short if need be."""
    for characters in range(int(2.2 * 72 * width / size), 3, -1):
        found = textwrap.wrap(text, characters, max_lines=lines, placeholder=" …")
        if all(text_width(line, size, bold) <= width for line in found):
            return found
    return ["…"]


def tinted(colour: str, share: float) -> tuple[float, ...]:
    """A ground that stays the same where two overlap."""
    return tuple(1 - share * (1 - channel) for channel in to_rgb(colour))


def shortened(text: str, characters: int) -> str:
    return text if len(text) <= characters else text[: characters - 1] + "…"


def _font(size: float, bold: bool) -> FontProperties:
    return FontProperties(family=[_FONT], size=size, weight="bold" if bold else "normal")


def _printable(text: str, bold: bool) -> str:
    """matplotlib warns of each glyph that the font lacks, and a control character spoils an SVG."""
    known = _code_points(bold)
    return "".join(c if c.isprintable() and ord(c) in known else "\ufffd" for c in text)


@functools.cache
def _code_points(bold: bool) -> frozenset[int]:
    return frozenset(get_font(findfont(_font(10, bold))).get_charmap())
