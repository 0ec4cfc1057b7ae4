"""One run, from its data to its figures."""

import contextlib
import platform
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import jax

import refexp
from benchmarks.results.recipes import RECIPES, SEEN, Recipe
from benchmarks.results.record import Job, Run
from data_pipelines import cache
from data_pipelines.prepare import load_split
from refexp.data import Data

_SEEN_SCENES = 2000


def measure(job: Job, data: Path, workdir: Path) -> Run:
    """Trains the run, or finishes it, and evaluates its best checkpoint."""
    recipe, folder = RECIPES[job.name], workdir / job.folder
    config = recipe.load({"seed": str(job.seed), "data.source": _source(recipe, data, workdir)})
    config.train.learning_rate *= job.factor
    figures = {"score": 100 * refexp.train(config, folder)["best_validation_score"]}
    figures["expressions"] = len(Data(config).training().examples)
    for split in recipe.splits:
        dataset, _, name = split.rpartition(":")
        where: dict[str, Any] = {"split": name}
        if dataset:
            where |= {"dataset": dataset, "source": data / dataset}
        if split == SEEN:
            scenes = min(config.data.shapes.train_scenes, _SEEN_SCENES)
            sample = recipe.load({"data.shapes.train_scenes": str(scenes)})
            where = {"scenes": load_split(sample.data, "train")}
        figures |= _figures(split, refexp.evaluate(folder, **where))
    return {
        "seed": job.seed,
        "factor": job.factor,
        "device": _device(),
        "jax": jax.__version__,
        "figures": {name: round(value, 3) for name, value in figures.items()},
    }


def _source(recipe: Recipe, data: Path, workdir: Path) -> str:
    if not recipe.generate:
        return recipe.source and str(data / recipe.source)

    def generate(folder: Path) -> None:
        places = [f"--scene_graphs={data / recipe.source}", f"--output={folder / 'data'}"]
        command = [sys.executable, "-m", "refexp", "generate", *places, *recipe.generate]
        subprocess.run(command, check=True)

    cache.build_once(workdir / recipe.source, generate)
    return str(workdir / recipe.source / "data")


def _figures(split: str, summary: Mapping[str, Any]) -> Iterator[tuple[str, float]]:
    """In percent, under names such as `val`, `val chance`, `val sets` and `val two_hop sets`."""
    parts = {"": summary} | {f" {name}": part for name, part in summary["by_category"].items()}
    parts |= {f" difficulty {name}": x for name, x in summary.get("by_difficulty", {}).items()}
    for name, part in parts.items():
        for ending, key in (("", "accuracy"), (" chance", "chance"), (" sets", "set_accuracy")):
            if part.get(key) is not None:
                yield f"{split}{name}{ending}", 100 * part[key]


def _device() -> str:
    device = jax.devices()[0]
    if device.platform != "cpu":
        return device.device_kind
    with contextlib.suppress(OSError):
        if name := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return name[1]
    return f"{platform.machine()} CPU"
