"""How a training step's time and working memory grow with the objects in an image.

    python -m benchmarks.objects [MODEL]

A batch is four images with four expressions each, at the `small` sizes of the RefCOCO configs.
"""

import json
import sys
from typing import Any, cast

import jax
import numpy as np

from benchmarks.steps import Steps, seconds
from benchmarks.workloads import random_scene
from refexp import get_config
from refexp.cli.process import reuse_freed_memory

_TEXTS = [
    "the second cup from the left on a table",
    "the man behind the chair that is left of a lamp",
    "the things that are both behind the ball and left of the cube",
    "the red cup",
]


def measure(model: str, objects: int) -> dict[str, Any]:
    config = get_config(f"{model}:refcoco,small")
    config.train.update(images_per_batch=4, expressions_per_image=0, pairs_per_batch=0)
    random = np.random.default_rng(0)
    scenes = [random_scene(random, str(image), objects, 256, _TEXTS) for image in range(4)]
    steps = Steps(config, scenes)
    inputs, step = (steps.batch(0, tight=True), steps.clock), cast(Any, steps.train_step)
    compiled = step.lower(steps.state, *inputs).compile()

    def train() -> None:
        steps.state, *_ = jax.block_until_ready(compiled(steps.state, *inputs))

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
    reuse_freed_memory()
    for objects in (8, 16, 32, 64, 128):
        print(json.dumps(measure(model, objects)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
