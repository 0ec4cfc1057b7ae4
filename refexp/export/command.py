"""`refexp export` and `refexp.export_run`."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from refexp import files
from refexp.devices import keep_compiled_code
from refexp.export import companions, example, formats, opening, staging
from refexp.export.portable.inputs import InputMaker
from refexp.run import Run
from refexp_core.errors import InputError, local_path
from refexp_core.layers import MASKED

logger = logging.getLogger(__name__)
TOLERANCE = 1e-4  # times the largest score, where that is above 1


def export_run(
    workdir: str | Path, format: str, output: str | Path, *, checkpoint: str | int = "best"
) -> dict[str, Any]:
    """Writes a run's model to a new folder, checks it, and returns what `refexp export` prints.

    Args:
        workdir: The run's folder.
        format: `safetensors`, `torch`, `onnx`, `stablehlo` or `saved_model`.
        output: The folder to make.
        checkpoint: `best`, `latest` or a step.
    """
    run = Run.open(workdir)
    step = run.checkpoints.find(checkpoint)
    keep_compiled_code()

    with staging.new_folder(output) as folder:
        target = formats.load(format)
        variables = run.variables(step)
        companions.write_settings(run, folder, format, step)
        companions.write_readme(run, folder, format, target.USAGE)
        companions.copy_input_code(folder)

        images, more_images = example.make_examples(run)
        inputs, more_inputs = map(InputMaker.open(folder), (images, more_images))
        expected = example.expected_outputs(run, variables, more_images)
        expressions, objects = len(inputs["tokens"]), inputs["boxes"].shape[1]
        outputs = {name: array[:expressions, :objects] for name, array in expected.items()}
        files.write_json(folder / "example.json", images)
        np.savez(folder / "example.npz", allow_pickle=False, **inputs, **outputs)

        target.write(run, variables, folder, inputs)
        opening.record_checksums(folder)
        # On other sizes than the example's, which a trace may have fixed.
        scores = np.asarray(target.load(folder)(more_inputs)["scores"])
        difference = _checked_difference(scores, expected["scores"], format)

    features = opening.without_paths(run.settings).data.features
    if features != run.settings.data.features:
        logger.warning(
            f"the features come from {features}, which the export names but does not hold"
        )
    return {
        "output": str(local_path(output).absolute()),
        "format": format,
        "model": run.settings.model["name"],
        "step": step,
        "largest_difference": difference,
    }


def _checked_difference(scores: np.ndarray, wanted: np.ndarray, format: str) -> float:
    difference = float(np.abs(scores - wanted).max()) if scores.shape == wanted.shape else np.inf
    limit = TOLERANCE * np.abs(wanted[wanted != MASKED]).max(initial=1)
    if not difference <= limit:  # also where it is NaN
        raise InputError(
            f"the scores in {format} differ from JAX's by {difference:.2g}, and the limit is "
            f"{limit:.2g}; nothing was written"
        )
    return difference
