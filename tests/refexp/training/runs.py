"""Tiny runs, and what they leave behind."""

import json
import signal

import jax
import numpy as np
import optax

import refexp
from refexp.run import Run
from refexp.training.step import Clock, make_state
from tests.scenes import make_scenes, tiny_config


def config(**train):
    config = tiny_config("cnn_lstm", dropout=0.2)
    config.train.update(checkpoint_every=4, log_every=2, schedule="plateau", patience=1)
    config.train.update(train)
    return config


def train(folder, **recipe):
    scenes, validation = make_scenes(10), make_scenes(6, seed=1)
    return refexp.train(config(**recipe), folder, scenes=scenes, validation_scenes=validation)


def logged(folder, name):
    lines = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    return [(line["step"], line[name]) for line in lines if name in line]


def assert_same_weights(folder, other):
    weights = (Run.open(path).variables("latest") for path in (folder, other))
    jax.tree.map(np.testing.assert_array_equal, *weights)


def adam_state(folder, step, field):
    """A checkpoint's `count`, `mu` or `nu`."""
    run = Run.open(folder)
    stored = run.checkpoints.restore(step, "optimizer")
    return optax.tree.get(
        make_state(run.config.train, run.variables(step), stored).optimizer, field
    )


def clock_that_signals(at, number):
    """In place of `loop.Clock`: the process gets the signal during that step."""

    def clock(step, *rest):
        if step + 1 == at:
            signal.raise_signal(number)
        return Clock(step, *rest)

    return clock
