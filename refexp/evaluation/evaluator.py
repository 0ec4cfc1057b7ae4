"""Running a model over scenes."""

import functools
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from data_pipelines.examples import Selection
from refexp import hosts
from refexp.data import feature_size, on_devices
from refexp.devices import Devices, prefetch
from refexp.evaluation.metrics import Answer
from refexp.run import Run
from refexp_core.batch import Batch
from refexp_core.batching.plans import EvaluationPlan
from refexp_core.errors import InputError
from refexp_core.model import Model


def make_evaluation_step(model: Model, devices: Devices) -> Any:
    """`(variables, batches) -> (scores, logits)`, each with a leading device axis."""

    def step(variables: Any, batch: Batch) -> tuple[jax.Array, jax.Array]:
        output: Any = model.apply(variables, batch)
        return output.scores, output.logits

    return jax.jit(devices.parallel(step))


class Evaluator:
    """Plans the batches of a split once, for any number of evaluations."""

    def __init__(self, run: Run, selection: Selection, devices: Devices) -> None:
        self.selection, self._model, self._devices = selection, run.model, devices
        examples, known = selection.examples, run.preprocessor
        if not known.labels and (size := feature_size(examples)) != known.feature_size:
            raise InputError(
                f"the features have {size} numbers, but the run's {known.feature_size}"
            )
        self._batcher, self._step = run.batcher(examples), make_evaluation_step(run.model, devices)

    @functools.cached_property
    def _plan(self) -> EvaluationPlan:
        return EvaluationPlan(self._batcher, self._devices.count)

    def answers(self, variables: Any) -> Iterator[Answer]:
        """One for each expression, in no particular order."""
        plan, sets = self._plan, self._model.answers_with_sets
        examples = [(scene, e) for scene in self.selection.scenes for e in scene.expressions]
        inputs = on_devices(plan, self._devices, self.selection.in_memory)
        started = prefetch(self._step(variables, batches) for batches in inputs)
        bar = hosts.progress_bar(
            started, "evaluating", plan.steps, leave=False, unit="batch", delay=2
        )
        for step, outputs in enumerate(bar):
            for shard, scores, logits in zip(plan[step][0], *jax.device_get(outputs), strict=True):
                for row, index in enumerate(shard.expressions.tolist()):
                    scene, expression = examples[index]
                    real = np.s_[row, : len(scene.boxes)]
                    if not np.isfinite(logits[real]).all():
                        raise InputError(f"the scores of expression {expression.id} are not finite")
                    yield Answer(scene, expression, scores[real], logits[real], sets)

    def count_unknown(self) -> dict[str, int]:
        """How many of the tokens that the model reads, and of the labels, the run does not know."""
        examples, known = self.selection.examples, self._batcher.preprocessor
        is_unknown = self._batcher.word_ids[examples.tokens.values] == known.words.unknown
        words = examples.tokens.sums(is_unknown)[examples.phrases.values].sum()
        counts = {"unknown_words": 0 if self._model.reads_embeddings else int(words)}
        if known.labels:
            is_unknown = np.array([name not in known.labels for name in examples.label_names], bool)
            counts["unknown_labels"] = int(is_unknown[examples.labels.values].sum())
        return counts
