"""Times prediction with a run on pixels: cold through the command line, and warm in Python.

    python -m benchmarks.predict RUN...

The picture is noise and the boxes are drawn at random, so only the times mean anything.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import refexp

WIDTH, HEIGHT = 480, 320
_PHRASES = ("red cube", "small metal ball", "large thing", "second cylinder from the left")
_RELATIONS = ("behind", "that is left of", "in front of", "that is on the right side of")


def sentence(random: np.random.Generator) -> str:
    """A chain of 0 to 3 relations."""
    hops = (f"{random.choice(_RELATIONS)} the {random.choice(_PHRASES)}" for _ in range(3))
    return " ".join([f"the {random.choice(_PHRASES)}", *[*hops][: random.integers(4)]])


def boxes(random: np.random.Generator, count: int) -> list[list[float]]:
    starts = random.uniform(0, (WIDTH - 80, HEIGHT - 80), (count, 2))
    return np.hstack([starts, random.uniform(20, 80, (count, 2))]).tolist()


def milliseconds(call: Callable[[Any], Any], inputs: Iterable[Any]) -> float:
    """The median over the inputs, leaving out the first, which compiles."""
    times = []
    for each in inputs:
        started = time.perf_counter()
        call(each)
        times.append(time.perf_counter() - started)
    return round(1000 * statistics.median(times[1:]), 1)


def measure(run: str, folder: Path) -> dict[str, Any]:
    random = np.random.default_rng(0)
    image, ten = folder / "image.jpg", folder / "boxes.json"
    Image.fromarray(random.integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)).save(image)
    ten.write_text(json.dumps(boxes(random, 10)))
    predictor = refexp.load(run)
    usual, crowded = (predictor.encode(image, boxes(random, count)) for count in (10, 100))
    texts = [sentence(random) for _ in range(100)]
    command = [sys.executable, "-m", "refexp", "predict", f"--workdir={run}", f"--image={image}"]
    command += [f"--boxes={ten}", f"--expression={texts[0]}"]
    return {
        "model": predictor.run.config.model.name,
        "encode_ms": milliseconds(lambda _: predictor.encode(image, ten), range(6)),
        "warm_ms": milliseconds(lambda text: predictor.predict(usual, text), texts),
        "100_objects_ms": milliseconds(lambda text: predictor.predict(crowded, text), texts[:6]),
        "100_expressions_ms": milliseconds(lambda _: predictor.predict(usual, texts), range(3)),
        "figure_ms": milliseconds(
            lambda text: predictor.predict(usual, text).save_figure(folder / "why.png"), texts[:4]
        ),
        # By now the compiled code is in the cache, and every start is a cold one.
        "cold_ms": milliseconds(
            lambda _: subprocess.run(command, check=True, capture_output=True), range(2)
        ),
    }


def main(*runs: str) -> None:
    for run in runs:
        with tempfile.TemporaryDirectory() as folder:
            print(json.dumps(measure(run, Path(folder))), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
