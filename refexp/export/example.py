"""Made-up images to check an export on. An export is shared, so it holds none of the user's."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from refexp.export import signature
from refexp.export.portable.inputs import Image, InputMaker
from refexp.run import Run

# Between them they have every kind of step: leaf, edge, identity, and, or, ordinal.
_SHORT = ("the red cube", "the second one of the things from left that are behind the sphere")
_LONG = (
    "the things that are either cubes or the third one of the things from right",
    "the things that are both left of the cube and behind the thing that is right of a cylinder",
    "the first one of the large things from front",
)


def make_examples(run: Run) -> tuple[list[Image], list[Image]]:
    """The example that an export comes with, and a batch that starts with it and is larger."""
    random = np.random.default_rng(0)

    def image(objects: int, *expressions: str) -> Image:
        corners, sides = (
            random.integers(0, 220, (objects, 2)),
            random.integers(20, 99, (objects, 2)),
        )
        described: dict[str, Any]
        if run.encoder.labels is None:
            described = {"features": random.random((objects, run.feature_size)).round(2).tolist()}
        else:
            known = [name for name in run.encoder.labels.names if not name.startswith("<")]
            described = {"labels": random.choice(known or [""], (objects, 3)).tolist()}
        boxes = np.hstack([corners, sides]).tolist()
        return {"size": [480, 320], "boxes": boxes, **described, "expressions": list(expressions)}

    own_words = " ".join(["the", *run.encoder.words.names[4:][-5:]])
    example = [image(4, *_SHORT), image(3, _SHORT[0])]
    return example, [*example, image(9, *_LONG, own_words), image(1, _LONG[1]), image(6, *_SHORT)]


def expected_outputs(run: Run, variables: Any, images: Sequence[Image]) -> dict[str, np.ndarray]:
    """What JAX gives."""
    batch = InputMaker(run.encoder, run.feature_size).batch(images, pairs=run.model.uses_pairs)
    return jax.device_get(jax.jit(functools.partial(signature.apply, run))(variables, batch))
