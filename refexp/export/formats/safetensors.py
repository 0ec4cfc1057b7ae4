"""Flat weights for any framework, which refexp opens as it does a run."""

import functools
from pathlib import Path
from typing import Any

import jax

from refexp import weights
from refexp.export import signature
from refexp.export.formats import Inputs, Scorer
from refexp.run import Run

USAGE = """
from refexp.export.formats.safetensors import load

scores = load(".")(inputs)["scores"]
"""


def write(run: Run, variables: Any, folder: Path) -> None:
    weights.write_safetensors(folder / weights.WEIGHTS, variables)


def load(folder: str | Path) -> Scorer:
    run = Run.open(folder)

    def apply(variables: Any, inputs: Inputs) -> dict[str, jax.Array]:
        return signature.apply(run, variables, signature.as_batch(inputs))

    return functools.partial(jax.jit(apply), run.variables())
