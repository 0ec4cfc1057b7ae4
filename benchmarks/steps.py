"""Times training and evaluation steps at the papers' sizes.

    python -m benchmarks.steps mganet|sgmn [float32|bfloat16]

The steps, the batcher and its padding are those of `refexp train` and `refexp eval`. The
precision is that of the training step; evaluation is always float32.
"""

import dataclasses
import json
import sys
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from benchmarks import workloads
from refexp import get_config
from refexp.cli.process import reuse_freed_memory
from refexp.data import Data, training_plan
from refexp.devices import Devices
from refexp.evaluation.evaluator import make_evaluation_step
from refexp.training.start import initial_variables
from refexp.training.step import Clock, make_state, make_train_step
from refexp_core.batching.batcher import least_shape
from refexp_core.scene import Scene


class Steps:
    """A model with random weights, and its batches. Its vocabulary has at least `words`."""

    def __init__(self, config: ConfigDict, scenes: Sequence[Scene], words: int = 0) -> None:
        config.data.features = "release"
        data, recipe, self.devices = Data(config), config.train, Devices()
        self.selection = data.evaluation(scenes=scenes)  # as they are, without train.augment
        self.run = data.new_run(self.selection)
        known = self.run.preprocessor
        spare = Counter(map(str, range(words - len(known.words))))
        self.run.preprocessor = dataclasses.replace(known, words=known.words.grown(spare))
        self.plan = training_plan(self.run, self.selection, self.devices.count)
        variables = initial_variables(self.run.model, self.plan.batch(0), config.seed)
        self.state = self.devices.replicate(make_state(recipe, variables))
        self.clock = Clock(0, 10**6, recipe.learning_rate, config.seed)
        self.train_step = make_train_step(self.run.model, recipe, self.devices)
        self._evaluate = make_evaluation_step(self.run.model, self.devices)

    @classmethod
    def of_paper(cls, model: str, *, small: bool = False, precision: str = "float32") -> "Steps":
        config = get_config(f"{model}:{workloads.DATASETS[model]}" + ",small" * small)
        config.train.precision = precision
        scenes = workloads.SCENES[model](20 * config.train.images_per_batch, config.seed)
        # As large a table as SGMN's authors', though a run keeps only its own words.
        return cls(config, scenes, workloads.SGMN_WORDS if model == "sgmn" else 0)

    def batch(self, step: int, *, tight: bool = False) -> Any:
        shards, shape = self.plan[step]
        shape = least_shape(shards) if tight else shape
        return self.devices.distribute([shard.pad(shape) for shard in shards])

    def train(self, step: int) -> Callable[[], Any]:
        batch = self.batch(step)

        def call() -> None:
            self.state, *_ = jax.block_until_ready(self.train_step(self.state, batch, self.clock))

        return call

    def evaluate(self, step: int) -> Callable[[], Any]:
        """On the same examples, padded tightly: `refexp eval` deals out batches of equal size."""
        batch = self.batch(step, tight=True)
        return lambda: jax.block_until_ready(self._evaluate(self.state.variables, batch))


def seconds(calls: Sequence[Callable[[], Any]], repeats: int = 3) -> float:
    """The mean over the calls of each one's median time, after a first run that compiles."""
    return side_by_side({"": calls}, repeats)[""]


def side_by_side(
    sides: Mapping[str, Sequence[Callable[[], Any]]], repeats: int = 3
) -> dict[str, float]:
    """The `seconds` of each side. They take turns, so that a machine's drift hits all alike."""

    def timed(call: Callable[[], Any]) -> float:
        started = time.perf_counter()
        call()
        return time.perf_counter() - started

    turns = list(zip(*sides.values(), strict=True))
    times = [[[timed(call) for call in turn] for turn in turns] for _ in range(1 + repeats)]
    return dict(zip(sides, np.median(times[1:], axis=0).mean(0).tolist(), strict=True))


def main(model: str = "mganet", precision: str = "float32") -> None:
    reuse_freed_memory()
    steps = Steps.of_paper(model, precision=precision)
    figures = {
        "device": jax.devices()[0].device_kind,
        "precision": precision,
        "train_seconds": seconds([steps.train(step) for step in range(3)]),
        "evaluate_seconds": seconds([steps.evaluate(step) for step in range(3)]),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
