"""A prediction as a figure, and a figure as a file."""

import io
import math
import threading
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from refexp import files
from refexp.explain import modules, reasoning, scores
from refexp.explain.canvas import MUTED, Canvas, shortened
from refexp.explain.panels import Boxes
from refexp.files import CREATOR, figure_file
from refexp.result import Result

_MOST_PIXELS = 30e6  # a very large graph is drawn coarser
# matplotlib takes these only from its global settings, so figures are saved one at a time.
_SETTINGS: dict[Any, Any] = {
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "text.hinting": "none",  # hinting would widen the words past their measure
    "svg.hashsalt": CREATOR,  # or the ids are random
}
_LOCK = threading.RLock()
_NO_DATE = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}}


def draw(prediction: Result, truth: Boxes = ()) -> Figure:
    """The figure that suits the model. The boxes in `truth` get a dashed green outline."""
    canvas = Canvas()
    if prediction.node_maps is not None:
        captions = [reasoning.draw(canvas, prediction, truth)]
    elif "step_scores" in prediction.maps:
        captions = [modules.draw(canvas, prediction, truth)]
    else:
        captions = [scores.draw(canvas, prediction, truth)]
    if prediction.unknown_words:
        captions.append(shortened("Unknown words: " + " ".join(prediction.unknown_words), 90))
    if prediction.features == "labels":
        captions.append("The model saw the objects' labels, not their pixels.")
    y = canvas.bottom + 0.2
    for line, caption in enumerate(filter(None, captions)):
        canvas.text(0, y + 0.16 * line, caption, 8, MUTED)
    return canvas.finish()


def render(figure: Figure, suffix: str, dpi: float = 200, **options: Any) -> bytes:
    """The bytes of a file with this suffix."""
    dpi = min(dpi, math.sqrt(_MOST_PIXELS / figure.get_size_inches().prod()))
    file = io.BytesIO()
    with _LOCK:
        before = {key: matplotlib.rcParams[key] for key in _SETTINGS}
        try:  # `rc_context` would also undo whatever another thread sets meanwhile
            matplotlib.rcParams.update(_SETTINGS)
            figure.savefig(file, format=suffix.removeprefix(".").lower(), dpi=dpi, **options)
        finally:
            matplotlib.rcParams.update(before)
    return file.getvalue()


def save(prediction: Result, name: str | Path) -> None:
    suffix = Path(name).suffix.lower()
    metadata = {"Creator": CREATOR, **_NO_DATE.get(suffix, {})}
    with _LOCK:
        path = figure_file(name, prediction.image.file or "")
        files.write_bytes(path, render(draw(prediction), suffix, metadata=metadata))
