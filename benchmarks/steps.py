"""Times training and evaluation steps at the papers' sizes.

    python -m benchmarks.steps mganet|sgmn [float32|bfloat16]

The steps, the batcher and its padding are those of `refexp train` and `refexp eval`. The
precision is that of the training step; evaluation is always float32.
"""

import json
import sys
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from benchmarks import workloads
from refexp import get_config
from refexp.devices import Devices
from refexp.evaluation.evaluator import make_evaluation_step
from refexp.settings import Settings
from refexp.training import start
from refexp.training.step import initial_state, make_train_step
from refexp_core.batching.batcher import Padded, TrainingBatches
from refexp_core.batching.encoder import Encoder
from refexp_core.batching.shapes import least_shape
from refexp_core.batching.share import Group


class Steps:
    """A model with random weights, and its batches."""

    def __init__(
        self, model: str, seed: int = 0, *, small: bool = False, precision: str = "float32"
    ) -> None:
        config = get_config(f"{model}:{workloads.DATASETS[model]}" + ",small" * small)
        config.data.features = "release"
        config.train.precision = precision
        self.settings = Settings.from_dict(config.to_dict())
        recipe = self.settings.train
        scenes = workloads.SCENES[model](20 * recipe.images_per_batch, seed)
        self.run = start.new_run(Path(), self.settings, scenes)
        if model == "sgmn":  # as large a table as the authors', though a run keeps only its words
            spare = Counter(map(str, range(workloads.SGMN_WORDS - len(self.run.encoder.words))))
            self.run.encoder = Encoder(self.run.encoder.reader, self.run.encoder.words.grown(spare))
        self.devices = Devices()
        self._batcher = self.run.batcher(self.devices.count)
        self.batches = TrainingBatches(
            self._batcher,
            scenes,
            images=recipe.images_per_batch,
            group_size=recipe.expressions_per_image,
            seed=seed,
        )
        variables = start.initial_variables(self.run.model, self.batches[0].batches[0], seed)
        self.state = self.devices.replicate(initial_state(variables))
        self._train = make_train_step(self.run.model, recipe, self.devices)
        self._evaluate = make_evaluation_step(self.run.model, self.devices)

    def train(self, padded: Padded) -> Callable[[], Any]:
        batch = self.devices.distribute(padded.batches)

        def step() -> None:
            self.state, _ = self._train(self.state, batch, self.settings.train.learning_rate, 0)
            jax.block_until_ready(self.state)

        return step

    def evaluate(self, padded: Padded) -> Callable[[], Any]:
        """On the same examples, padded tightly: `refexp eval` deals out batches of equal size."""
        shares = self._batcher.split(groups_of(padded))
        batch = self.devices.distribute(self._batcher.pad(shares, least_shape(shares)).batches)
        return lambda: jax.block_until_ready(self._evaluate(self.state.variables, batch))


def groups_of(padded: Padded) -> list[Group]:
    by_scene: dict[Any, list] = {}
    for share in padded.examples:
        for scene, expression in share:
            by_scene.setdefault(scene, []).append(expression)
    return [Group(*group) for group in by_scene.items()]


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
    steps = Steps(model, precision=precision)
    batches = [steps.batches[step] for step in range(3)]
    figures = {
        "device": jax.devices()[0].device_kind,
        "precision": precision,
        "train_seconds": seconds([steps.train(batch) for batch in batches]),
        "evaluate_seconds": seconds([steps.evaluate(batch) for batch in batches]),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
