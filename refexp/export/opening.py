"""An export as a run: where its folder is, and its weights as the run's one checkpoint."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any

from refexp import files
from refexp.checkpoints import Checkpoints, Progress, checksums, verify
from refexp.export import signature, tensors
from refexp.settings import Settings
from refexp_core.errors import InputError, local_path

if TYPE_CHECKING:
    from refexp.run import Run

FACTS, WEIGHTS, GRAPHS = "export.json", "model.safetensors", "graphs.jsonl"
_SETTINGS = ("config.json", "vocabulary.json", GRAPHS)


def is_export(folder: Path) -> bool:
    return (folder / FACTS).exists() and not (folder / "run.json").exists()


def locate(name: str | Path) -> Path:
    """The folder that a path, or the Hugging Face name of an export, stands for."""
    path = local_path(name)
    # Where `runs` is a folder, `runs/frist` is a slip and no reason to ask the network.
    if path.is_absolute() or len(path.parts) != 2 or path.parent.exists():
        return path.absolute()
    from data_pipelines.hub import model_folder

    return model_folder(str(name), (FACTS, *_SETTINGS, WEIGHTS))


def record_checksums(folder: Path) -> None:
    recorded = checksums(folder)
    del recorded[FACTS]
    files.write_json(folder / FACTS, files.read_json(folder / FACTS) | {"sha256": recorded})


def check_files(folder: Path, *weights: str) -> None:
    """Checks the files that make the model. Release 0.1.0 recorded no checksums."""
    try:
        verify(folder, files.read_json(folder / FACTS).get("sha256", {}), *_SETTINGS, *weights)
    except InputError as error:
        raise InputError(
            f"the export {folder} is damaged ({error}); if the change is yours, "
            f"delete that file's entry under sha256 in {FACTS}"
        ) from None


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

    def known_to_fit(self, step: int) -> bool:
        return True  # `restore` checks every shape

    def restore(self, step: int, item: str) -> dict[str, Any]:
        if self._facts.get("format") != "safetensors":
            raise InputError(
                f"{self._run.folder} is an export to {self._facts.get('format')}; refexp opens "
                "a safetensors export, and `refexp import` takes a torch export's model.pt"
            )
        file, like = self._run.folder / WEIGHTS, signature.variable_shapes(self._run)
        variables = tensors.from_tensors(tensors.read_safetensors(file), like, file)
        check_files(self._run.folder, WEIGHTS)
        return variables
