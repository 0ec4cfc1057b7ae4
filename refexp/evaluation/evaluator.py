"""Running a model over scenes."""

from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np

from refexp import examples, hosts
from refexp.devices import Devices, prefetch
from refexp.evaluation.metrics import Answer
from refexp.run import Run
from refexp_core.batch import Batch
from refexp_core.errors import InputError
from refexp_core.model import Model
from refexp_core.scene import Scene


def make_evaluation_step(model: Model, devices: Devices) -> Any:
    """`(variables, batches) -> (scores, logits)`, each with a leading device axis."""

    def step(variables: Any, batch: Batch) -> tuple[jax.Array, jax.Array]:
        output: Any = model.apply(variables, batch)
        return output.scores, output.logits

    return jax.jit(devices.parallel(step))


class Evaluator:
    """Plans the batches of a split once, for any number of evaluations."""

    def __init__(
        self, run: Run, scenes: Sequence[Scene], devices: Devices, *, all_questions: bool = False
    ) -> None:
        self._sets = run.model.answers_with_sets
        self.scenes, self.left_out = examples.select(
            scenes, sets=self._sets, training=False, all_questions=all_questions
        )
        if not self.scenes:
            raise InputError(
                f"there is no expression to evaluate; left out: {examples.describe(self.left_out)}"
            )
        size = run.encoder.feature_size(self.scenes[0])
        if size != run.feature_size:
            raise InputError(f"the features have {size} numbers, but the run's {run.feature_size}")
        self._batches = run.batcher(*devices.shares()).once(self.scenes)
        self._step, self._devices = make_evaluation_step(run.model, devices), devices

    def answers(self, variables: Any) -> Iterator[Answer]:
        """One for each expression, in no particular order."""
        started = prefetch(
            (padded.examples, self._step(variables, self._devices.distribute(padded.batches)))
            for padded in self._batches
        )
        bar = hosts.progress_bar(
            started, "evaluating", len(self._batches), leave=False, unit="batch", delay=2
        )
        for shares, outputs in bar:
            for share, scores, logits in zip(shares, *jax.device_get(outputs), strict=True):
                for row, (scene, expression) in enumerate(share):
                    real = np.s_[row, : len(scene.boxes)]
                    if not np.isfinite(logits[real]).all():
                        raise InputError(f"the scores of expression {expression.id} are not finite")
                    yield Answer(scene, expression, scores[real], logits[real], self._sets)
