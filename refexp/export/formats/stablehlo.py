"""StableHLO with the weights inside, as `jax.export` serialises it."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax

from refexp.export import signature
from refexp.export.formats import Inputs, Scorer
from refexp.run import Run

USAGE = """
import jax

with open("model.jaxexport", "rb") as file:
    scores = jax.export.deserialize(bytearray(file.read())).call(inputs)["scores"]
"""
PLATFORMS = ("cpu", "cuda", "tpu")


def write(run: Run, variables: Any, folder: Path) -> None:
    def model(inputs: Inputs) -> dict[str, jax.Array]:
        return signature.apply(run, variables, signature.as_batch(inputs))

    with without_source_locations():
        exported = jax.export.export(jax.jit(model), platforms=PLATFORMS)(
            signature.open_arrays(signature.input_specs(run))
        )
    (folder / "model.jaxexport").write_bytes(exported.serialize())


def load(folder: Path) -> Scorer:
    return jax.export.deserialize(bytearray((folder / "model.jaxexport").read_bytes())).call


@contextlib.contextmanager
def without_source_locations() -> Iterator[None]:
    """JAX would write the path of every source file on the call stack into the program."""
    option = "jax_traceback_in_locations_limit"
    before = getattr(jax.config, option)
    jax.config.update(option, 0)
    try:
        yield
    finally:
        jax.config.update(option, before)
