"""Flax variables as flat tensors with PyTorch's names and layouts, as an export holds them."""

import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors.numpy
from flax import traverse_util

from data_pipelines.cache import content_hash
from refexp import files, migrations
from refexp.checkpoints import Checkpoints, Progress, checksums, verify
from refexp_core.errors import InputError
from refexp_core.layers.torch_names import switch_layout, torch_name

FACTS, WEIGHTS, GRAPHS = "export.json", "model.safetensors", "graphs.jsonl"
SETTINGS = ("config.json", "vocabulary.json", GRAPHS)
_PATHS = "flax_paths"
Tensors = Mapping[str, np.ndarray]


def to_tensors(variables: Mapping[str, Any]) -> dict[str, np.ndarray]:
    flat = traverse_util.flatten_dict(variables)
    return {torch_name(path[1:]): switch_layout(path, array) for path, array in flat.items()}


def from_tensors(tensors: Tensors, like: Mapping[str, Any], file: Path) -> dict[str, Any]:
    """Variables with the structure of `like`, from the tensors that `file` held."""
    tensors = migrations.upgraded_tensors(tensors)
    check_tensors(tensors, to_tensors(zeros(like)), file)
    return _nested(tensors, traverse_util.flatten_dict(like))


def _nested(tensors: Tensors, paths: Iterable[tuple[str, ...]]) -> dict[str, Any]:
    return traverse_util.unflatten_dict(
        {path: switch_layout(path, tensors[torch_name(path[1:])]) for path in paths}
    )


def zeros(like: Mapping[str, Any]) -> dict[str, Any]:
    return jax.tree.map(lambda array: np.zeros(array.shape, array.dtype), dict(like))


def check_tensors(given: Tensors, wanted: Tensors, file: Path) -> None:
    """Refuses, by name, a tensor that is missing, extra, misshapen or not finite."""
    check_shapes(given, wanted, file)
    for name, tensor in given.items():
        if not np.isfinite(tensor).all():
            raise InputError(f"{name} in {file} holds a NaN or an infinity")


def check_shapes(given: Tensors, wanted: Tensors, file: Path) -> None:
    problems = [
        f"{problem} {_some(names)}"
        for problem, names in (
            ("lacks", wanted.keys() - given.keys()),
            ("also holds", given.keys() - wanted.keys()),
        )
        if names
    ]
    if problems:
        raise InputError(f"{file} does not fit the config: it {', and '.join(problems)}")
    for name, tensor in given.items():
        shape = wanted[name].shape
        if name.endswith("embedding.weight") and tensor.shape[1:] == shape[1:] != ():
            if len(tensor) != shape[0]:
                raise InputError(
                    f"the vocabulary has {shape[0]} words, but {name} in {file} has "
                    f"{len(tensor)} rows"
                )
        elif tensor.shape != shape:
            raise InputError(
                f"{name} in {file} has the shape {tensor.shape}, not {shape} as the config says"
            )


def write_safetensors(file: Path, variables: Mapping[str, Any]) -> None:
    """The header also lists the variables' paths in Flax, which their names do not give back."""
    metadata = {"format": "pt", _PATHS: json.dumps(list(traverse_util.flatten_dict(variables)))}
    file.write_bytes(safetensors.numpy.save(to_tensors(variables), metadata=metadata))


def read_safetensors(file: Path) -> dict[str, np.ndarray]:
    try:
        return safetensors.numpy.load_file(file)
    except FileNotFoundError:
        raise InputError(f"{file} is missing") from None
    except safetensors.SafetensorError as error:
        raise InputError(f"{file} is damaged: {error}") from None


def _some(names: set[str], most: int = 4) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(sorted(names)[:most]) + more


def is_export(folder: Path) -> bool:
    return (folder / FACTS).exists() and not (folder / "run.json").exists()


def record_checksums(folder: Path) -> None:
    recorded = checksums(folder)
    del recorded[FACTS]
    files.write_json(folder / FACTS, files.read_json(folder / FACTS) | {"sha256": recorded})


def check_files(folder: Path, *weights: str) -> None:
    """Checks the files that make the model. Release 0.1.0 recorded no checksums."""
    try:
        verify(folder, files.read_json(folder / FACTS).get("sha256", {}), *SETTINGS, *weights)
    except InputError as error:
        raise InputError(
            f"the export {folder} is damaged ({error}); if the change is yours, "
            f"delete that file's entry under sha256 in {FACTS}"
        ) from None


class ExportedWeights(Checkpoints):
    """An export's weights, as the one checkpoint of a run."""

    def __init__(self, export: Path, shapes: Callable[[], dict[str, Any]]) -> None:
        super().__init__(export)
        self._export, self._shapes, self._facts = export, shapes, files.read_json(export / FACTS)

    def steps(self) -> list[int]:
        return [self._facts.get("step", 0)]

    def progress(self, step: int) -> Progress:
        return Progress(step)

    def known_to_fit(self, step: int) -> bool:
        return True  # `restore` checks every shape that may have changed

    def restore(self, step: int, item: str) -> dict[str, Any]:
        if self._facts.get("format") != "safetensors":
            raise InputError(
                f"{self._export} is an export to {self._facts.get('format')}; refexp opens "
                "a safetensors export, and `refexp import` takes a torch export's model.pt"
            )
        file = self._export / WEIGHTS
        tensors = read_safetensors(file)
        if paths := self._unchanged_paths():  # spares `find` a trace of the model
            return _nested(tensors, paths)
        variables = from_tensors(tensors, self._shapes(), file)
        check_files(self._export, WEIGHTS)
        return variables

    def _unchanged_paths(self) -> list[tuple[str, ...]]:
        """The variables' paths, if the export is as it was when it verified itself."""
        recorded = self._facts.get("sha256", {})
        for name in (*SETTINGS, WEIGHTS):
            file = self._export / name
            if not file.is_file() or recorded.get(name) != content_hash(file):
                return []
        with safetensors.safe_open(self._export / WEIGHTS, "numpy") as opened:
            return list(map(tuple, json.loads((opened.metadata() or {}).get(_PATHS, "[]"))))
