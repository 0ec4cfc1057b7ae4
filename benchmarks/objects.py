"""How a training step's time and working memory grow with the objects in an image.

    python -m benchmarks.objects [MODEL]

A batch is four images with four expressions each, at the `small` sizes of the RefCOCO configs.
"""

import json
import sys
from pathlib import Path
from typing import Any

import jax
import numpy as np

from benchmarks.steps import seconds
from benchmarks.workloads import random_scene
from refexp import get_config
from refexp.devices import Devices
from refexp.settings import Settings
from refexp.training import start
from refexp.training.step import initial_state, make_train_step
from refexp_core.batching.shapes import least_shape
from refexp_core.batching.share import Group

_TEXTS = [
    "the second cup from the left on a table",
    "the man behind the chair that is left of a lamp",
    "the things that are both behind the ball and left of the cube",
    "the red cup",
]


def measure(model: str, objects: int) -> dict[str, Any]:
    config = get_config(f"{model}:refcoco,small")
    settings, random = Settings.from_dict(config.to_dict()), np.random.default_rng(0)
    scenes = [random_scene(random, str(image), objects, 256, _TEXTS) for image in range(4)]
    run, devices = start.new_run(Path(), settings, scenes), Devices(jax.devices()[:1])
    batcher = run.batcher()
    shares = batcher.split([Group(scene, scene.expressions) for scene in scenes])
    padded = batcher.pad(shares, least_shape(shares))
    state = devices.replicate(
        initial_state(start.initial_variables(run.model, padded.batches[0], 0))
    )
    inputs = (devices.distribute(padded.batches), 1e-3, 0)
    step: Any = make_train_step(run.model, settings.train, devices)
    compiled = step.lower(state, *inputs).compile()

    def train() -> None:
        nonlocal state
        state, _ = jax.block_until_ready(compiled(state, *inputs))

    time, memory = seconds([train], repeats=9), compiled.memory_analysis().temp_size_in_bytes
    pairs = len(scenes) * objects * (objects - 1)
    return {
        "objects": objects,
        "milliseconds": round(1e3 * time, 1),
        "megabytes": round(memory / 1e6, 1),
        "microseconds_per_pair": round(1e6 * time / pairs, 2),
        "kilobytes_per_pair": round(memory / 1e3 / pairs, 2),
    }


def main(model: str = "logic") -> None:
    for objects in (8, 16, 32, 64, 128):
        print(json.dumps(measure(model, objects)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
