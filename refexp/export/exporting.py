"""`refexp export` and `refexp.export_run`."""

import functools
import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import jax
import numpy as np

from refexp import files, weights
from refexp.config import without_paths
from refexp.devices import keep_compiled_code
from refexp.export import bundle, formats, readme, signature
from refexp.export.front_end import STARTS, FrontEnd
from refexp.run import BUNDLED, Run
from refexp_core.embeddings import EVIDENCE
from refexp_core.errors import InputError, local_path
from refexp_core.exported.runtimes import RUNTIMES
from refexp_core.inputs import Image, InputMaker
from refexp_core.layers import MASKED
from refexp_core.prediction.predictor import Abilities
from refexp_core.text.constructions import negation_in

logger = logging.getLogger(__name__)
TOLERANCE = 1e-4  # times the largest score, where that is above 1
# Between them they have every kind of step: leaf, edge, identity, and, or, ordinal.
_SHORT = ("the red cube", "the second one of the things from left that are behind the sphere")
_LONG = (
    "the things that are either cubes or the third one of the things from right",
    "the things that are both left of the cube and behind the thing that is right of a cylinder",
    "the first one of the large things from front",
)
# And these the steps that only some runs have.
_BY_RULE = {
    "negation": "the cubes that are not left of the sphere",
    "count": "the two leftmost things",
    "middle": "the middle thing",
    "anchor": "the thing closest to the cube",
    "between": "the things between the cube and the sphere",
}


def export_run(
    workdir: str | Path = BUNDLED,
    format: str = "safetensors",
    output: str | Path = "export",
    *,
    checkpoint: str | int = "best",
    start: str = "",
) -> dict[str, Any]:
    """Writes a run's model to a new folder, checks it, and returns what `refexp export` prints.

    Args:
        workdir: The run's folder; by default the model that ships in the package.
        format: `safetensors`, `torch`, `onnx`, `stablehlo` or `saved_model`.
        output: The folder to make.
        checkpoint: `best`, `latest` or a step.
        start: What `torch` and `onnx` start from, which is usually the `picture`. With `boxes`
            they hold no detector, and with `features` no encoder either.
    """
    if start not in ("", *STARTS):
        raise InputError(f"unknown start {start!r}; choose from {', '.join(STARTS)}")
    run = Run.open(workdir)
    step = run.checkpoints.find(checkpoint)
    keep_compiled_code()

    with files.new_folder(output) as folder:
        target, predicts = formats.load(format), format in RUNTIMES
        variables = run.variables(step)
        front = FrontEnd.of(run, start) if predicts else FrontEnd(run)
        if front.start == "features" and start not in ("", "features"):
            why = "refexp did not compute the run's" if predicts else f"{format} starts from"
            raise InputError(f"the export cannot start from the {start}, since {why} features")
        more = front.facts() | {"abilities": Abilities.of(run.model)._asdict()} if predicts else {}
        bundle.write_settings(run, folder, format, step, more)
        readme.write_readme(front, folder, format, target.USAGE)
        bundle.copy_code(folder, format)
        target.write(run, variables, folder)

        images, more_images = _made_up_images(run)
        inputs, more_inputs = map(InputMaker.open(folder), (images, more_images))
        expected = _expected_outputs(run, variables, more_images)
        expressions, objects = len(inputs["tokens"]), inputs["boxes"].shape[1]
        outputs = {name: array[:expressions, :objects] for name, array in expected.items()}
        files.write_json(folder / "example.json", images)
        np.savez(folder / "example.npz", allow_pickle=False, **inputs, **outputs)
        difference = _checked_difference(target.load(folder)(more_inputs), expected, format)

        networks = {}
        if front.kind != "given":
            front.write_text_files(folder)
            cast(formats.PictureFormat, target).write_networks(front, folder)
            networks = front.check(folder)
        weights.record_checksums(folder)

    features = without_paths(run.config).data.features
    if features != run.config.data.features and front.kind == "given":
        logger.warning(
            f"the features come from {features}, which the export names but does not hold"
        )
    return {
        "output": str(local_path(output).absolute()),
        "format": format,
        "model": run.config.model.name,
        "step": step,
        "start": front.start,
        "largest_difference": difference,
        **({"network_differences": networks} if networks else {}),
    }


def _checked_difference(
    found: Mapping[str, Any], expected: Mapping[str, Any], format: str
) -> float:
    """That of the scores. The logits of sure answers are ill-conditioned, so they are squashed."""

    def checked(name: str, squash: Callable[[np.ndarray], np.ndarray], limit: float) -> float:
        ours, theirs = (squash(np.asarray(outputs[name])) for outputs in (found, expected))
        difference = float(np.abs(ours - theirs).max()) if ours.shape == theirs.shape else np.inf
        if not difference <= limit:  # also where it is NaN
            raise InputError(
                f"the {name} in {format} differ from JAX's by {difference:.2g}, and the limit is "
                f"{limit:.2g}; nothing was written"
            )
        return difference

    scores = expected["scores"]
    limit = TOLERANCE * np.abs(scores[scores != MASKED]).max(initial=1)
    difference = checked("scores", np.asarray, limit)
    checked("logits", np.tanh, 100 * limit)
    return difference


def _made_up_images(run: Run) -> tuple[list[Image], list[Image]]:
    """The example that an export comes with, and a batch that starts with it and is larger.

    An export is shared, so it holds none of the user's images.
    """
    random = np.random.default_rng(0)

    def numbers(random: np.random.Generator, *shape: int) -> Any:
        # On rows far longer than unit embeddings, `open_logic` would score every object 0.
        low, high = (-0.06, 0.06) if run.preprocessor.phraser.visual else (0, 1)
        return random.uniform(low, high, shape).round(2).tolist()

    def image(objects: int, *expressions: str) -> Image:
        corners, sides = (
            random.integers(0, 220, (objects, 2)),
            random.integers(20, 99, (objects, 2)),
        )
        described: dict[str, Any]
        if run.preprocessor.labels is None:
            described = {"features": numbers(random, objects, run.preprocessor.feature_size)}
        else:
            known = [name for name in run.preprocessor.labels.names if not name.startswith("<")]
            described = {"labels": random.choice(known or [""], (objects, 3)).tolist()}
        boxes = np.hstack([corners, sides]).tolist()
        if size := run.preprocessor.phrase_size:
            texts = InputMaker(run.preprocessor).phrases(expressions)
            described["phrase_embeddings"] = {
                text: numbers(np.random.default_rng(list(text.encode())), size) for text in texts
            }
            if run.preprocessor.phraser.visual:
                described["evidence"] = {
                    text: random.normal(1, 1, (objects, EVIDENCE)).round(2).tolist()
                    for text in texts
                }
        return {"size": [480, 320], "boxes": boxes, **described, "expressions": list(expressions)}

    words = run.preprocessor.words.names[4:]
    own_words = " ".join(["the", *(word for word in words[-5:] if not negation_in([word]))])
    example = [image(4, *_SHORT), image(3, _SHORT[0])]
    more = [text for rule, text in _BY_RULE.items() if rule in run.preprocessor.phraser.rules]
    larger = [image(9, *_LONG, *more, own_words), image(1, _LONG[1], *more), image(6, *_SHORT)]
    return example, [*example, *larger]


def _expected_outputs(run: Run, variables: Any, images: Sequence[Image]) -> dict[str, np.ndarray]:
    """What JAX gives."""
    batch = InputMaker(run.preprocessor).batch(images, pairs=run.model.uses_pairs)
    return jax.device_get(jax.jit(functools.partial(signature.apply, run))(variables, batch))
