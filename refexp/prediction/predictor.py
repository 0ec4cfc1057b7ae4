"""`refexp.load`: a trained model, ready for images and sentences."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from refexp.devices import keep_compiled_code
from refexp.prediction.objects import ObjectEncoder
from refexp.run import BUNDLED, Run
from refexp_core.batching.examples import Examples
from refexp_core.batching.plans import prediction_batches
from refexp_core.errors import local_path
from refexp_core.prediction.predictor import Abilities, BasePredictor, Row
from refexp_core.prediction.result import Result
from refexp_core.text.phrasing import Reading

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def load(
    run: str | Path = BUNDLED, checkpoint: str | int = "best", *, detector: str = ""
) -> "Predictor":
    """A predictor with a run's weights.

    Args:
        run: The run's folder; by default the model that ships in the package.
        checkpoint: `best`, `latest` or a step.
        detector: The Hugging Face name or the folder of a DETR, to find the objects in images
            without boxes. By default the run's encoder does, if it can.
    """
    keep_compiled_code()
    local_path(detector)  # refuses a URL now, though the detector is loaded when first needed
    opened = Run.open(run)
    return Predictor(opened, opened.variables(checkpoint), detector=detector)


class Prediction(Result):
    """A result that can draw itself. matplotlib is imported only then, since it is slow to."""

    def figure(self) -> "Figure":
        """The reasoning, as a matplotlib figure."""
        from refexp.explain import figures

        return figures.draw(self)

    def _repr_png_(self) -> bytes:
        """What a notebook shows."""
        from refexp.explain import figures

        return figures.render(self.figure(), ".png", dpi=100)

    def save_figure(self, path: str | Path) -> None:
        """Writes the figure as `.png`, `.pdf` or `.svg`."""
        from refexp.explain import figures

        figures.save(self, path)


class Predictor(BasePredictor[Prediction]):
    """A run's model in JAX."""

    result_type = Prediction

    def __init__(
        self, run: Run, variables: Any, *, detector: str = "", answers_all: bool = False
    ) -> None:
        model = run.config.model.to_dict(), Abilities.of(run.model)
        objects = ObjectEncoder(run, detector)
        super().__init__(run.preprocessor, objects, *model, answers_all=answers_all)
        self.run = run
        self._variables = jax.device_put(variables)
        self._apply = jax.jit(functools.partial(run.model.apply, explain=True))

    def _score(self, examples: Examples, readings: Sequence[Reading]) -> Iterator[tuple[int, Row]]:
        count = int(examples.boxes.lengths[0])
        for places, batch in prediction_batches(self.run.batcher(examples)):
            scores, logits, padded = jax.tree.map(np.asarray, self._apply(self._variables, batch))
            for row, place in enumerate(places):
                maps = {name: values[row] for name, values in padded.items()}
                maps = _trimmed(maps, self.run.model.map_axes, count, readings[place])
                yield place, (scores[row, :count].copy(), logits[row, :count].copy(), maps)


def _trimmed(
    maps: dict[str, np.ndarray], axes: dict[str, str], objects: int, reading: Reading
) -> dict[str, np.ndarray]:
    """Copies without the padding. A map whose axes the model does not declare keeps it."""
    real = {
        "_": slice(None),
        "objects": slice(objects),
        "neighbours": slice(objects - 1),
        "steps": slice(len(reading.steps)),
        "length": slice(max(map(len, reading.phrases))),
    }
    return {
        name: values[tuple(real[axis] for axis in axes.get(name, "").split())].copy()
        for name, values in maps.items()
    }
