"""The record of runs: a line for each recipe, with its settings and each run's figures."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.results.recipes import FACTORS, RECIPES, Recipe
from refexp import files
from refexp.config import complete, flatten

RECORD = Path(__file__).with_name("runs.jsonl")

Run = dict[str, Any]  # as `measure` returns it


class Job(NamedTuple):
    """One run of the recipe of this name, at `factor` times its config's learning rate."""

    name: str
    seed: int
    factor: float

    @property
    def folder(self) -> str:
        return f"{self.name}/seed{self.seed}-x{self.factor:g}"


def trials(name: str) -> list[Job]:
    """The runs that choose a learning rate."""
    return [Job(name, 0, factor) for factor in FACTORS]


class Record:
    def __init__(self, *paths: Path) -> None:
        """Joins the files that exist. A later one's runs replace the same of an earlier one."""
        self.settings: dict[str, dict[str, Any]] = {}
        self.runs: dict[Job, Run] = {}
        for path in filter(Path.exists, paths):
            for entry in map(json.loads, path.read_text().splitlines()):
                for run in entry["runs"]:
                    self.add(entry["recipe"], entry["settings"], run)

    def add(self, name: str, settings: dict[str, Any], run: Run) -> None:
        """Forgets the recipe's runs with other settings, so that no mean mixes the two."""
        if name in self.settings and differences(self.settings[name], settings):
            self.forget(name)
        self.settings[name], self.runs[Job(name, run["seed"], run["factor"])] = settings, run

    def forget(self, name: str) -> None:
        self.settings.pop(name, None)
        self.runs = {job: run for job, run in self.runs.items() if job.name != name}

    def save(self, path: Path) -> None:
        entries = (
            {
                "recipe": name,
                "runs": [self.runs[job] for job in sorted(self.runs) if job.name == name],
                "settings": settings,
            }
            for name, settings in sorted(self.settings.items())
        )
        files.write_text(
            path, "".join(json.dumps(x, separators=(",", ":")) + "\n" for x in entries)
        )

    def outdated(self) -> dict[str, list[str]]:
        """For each recipe that has changed since its runs, what has."""
        changes = {
            name: differences(old, RECIPES[name].settings()) if name in RECIPES else ["it is gone"]
            for name, old in self.settings.items()
        }
        return {name: changed for name, changed in changes.items() if changed}

    def factor(self, recipe: Recipe) -> float | None:
        """That of the trial with the best validation score; None until all have run."""
        if not recipe.rate_from:
            return 1.0
        jobs = trials(recipe.rate_from)
        if not all(job in self.runs for job in jobs):
            return None
        return max(jobs, key=lambda job: self.runs[job]["figures"]["score"]).factor

    def jobs(self, recipe: Recipe) -> list[Job]:
        """One for each seed, or the trials that must come first."""
        if (factor := self.factor(recipe)) is None:
            return trials(recipe.rate_from)
        return [Job(recipe.name, seed, factor) for seed in recipe.seeds]


def differences(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """Between two recipes' settings. A field that the older lacks counts as its default."""

    def fields(settings: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        yield from flatten(complete(settings["config"]))
        yield from ((name, value) for name, value in settings.items() if name != "config")

    before, after = dict(fields(old)), dict(fields(new))
    names = (name for name in before | after if before.get(name) != after.get(name))
    return [f"{name} was {before.get(name)!r}, and is {after.get(name)!r}" for name in names]
