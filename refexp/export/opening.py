"""An export as a run: where its folder is, and its weights as the run's one checkpoint."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any

from refexp import files
from refexp.checkpoints import Checkpoints, Progress
from refexp.export import signature, tensors
from refexp.settings import Settings
from refexp_core.errors import InputError

if TYPE_CHECKING:
    from refexp.run import Run

FACTS, WEIGHTS, GRAPHS = "export.json", "model.safetensors", "graphs.jsonl"
_NEEDED = (FACTS, "config.json", "vocabulary.json", GRAPHS, WEIGHTS)


def is_export(folder: Path) -> bool:
    return (folder / FACTS).exists() and not (folder / "run.json").exists()


def locate(name: str | Path) -> Path:
    """The folder that a path, or the Hugging Face name of an export, stands for."""
    path = Path(name).expanduser()
    # Where `runs` is a folder, `runs/frist` is a slip and no reason to ask the network.
    if path.is_absolute() or len(path.parts) != 2 or path.parent.exists():
        return path.absolute()
    from data_pipelines.hub import model_folder

    return model_folder(str(name), _NEEDED)


def without_paths(settings: Settings) -> Settings:
    """The settings with nothing that tells where files lie on their owner's machine."""

    def cleared(section: Any, **changes: str) -> Any:
        values = vars(section).items()
        paths = [name for name, x in values if isinstance(x, str) and Path(x).is_absolute()]
        return dataclasses.replace(section, **dict.fromkeys(paths, "") | changes)

    features = Path(settings.data.features)
    return dataclasses.replace(
        settings,
        data=cleared(
            settings.data,
            features=features.name if features.is_absolute() else settings.data.features,
        ),
        text=cleared(settings.text, graphs=GRAPHS if settings.text.graphs else ""),
        train=cleared(settings.train),
    )


class ExportedWeights(Checkpoints):
    def __init__(self, run: Run) -> None:
        super().__init__(run.folder)
        self._run, self._facts = run, files.read_json(run.folder / FACTS)

    def steps(self) -> list[int]:
        return [self._facts.get("step", 0)]

    def progress(self, step: int) -> Progress:
        return Progress(step)

    def restore(self, step: int, item: str) -> dict[str, Any]:
        if self._facts.get("format") != "safetensors":
            raise InputError(
                f"{self._run.folder} is an export to {self._facts.get('format')}; refexp opens "
                "a safetensors export, and `refexp import` takes a torch export's model.pt"
            )
        file, like = self._run.folder / WEIGHTS, signature.variable_shapes(self._run)
        return tensors.from_tensors(tensors.read_safetensors(file), like, file)
