"""Flax variables as flat tensors with PyTorch's names and layouts, and back."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors.numpy
from flax import traverse_util

from refexp_core.errors import InputError
from refexp_core.layers.torch_names import switch_layout, torch_name

Tensors = Mapping[str, np.ndarray]


def to_tensors(variables: Mapping[str, Any]) -> dict[str, np.ndarray]:
    flat = traverse_util.flatten_dict(variables)
    return {torch_name(path[1:]): switch_layout(path, array) for path, array in flat.items()}


def from_tensors(tensors: Tensors, like: Mapping[str, Any], file: Path) -> dict[str, Any]:
    """Variables with the structure of `like`, from the tensors that `file` held."""
    check_tensors(tensors, to_tensors(zeros(like)), file)
    paths = traverse_util.flatten_dict(like)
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
