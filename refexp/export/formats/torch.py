"""A state dict with the PyTorch modules that load it, and for MGA-Net the authors' best.pth."""

import io
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from refexp import weights
from refexp.export import authors
from refexp.export.formats import Inputs, Scorer
from refexp.run import Run
from refexp_core.errors import InputError
from refexp_core.pytorch import MODELS, load_model

USAGE = """
from refexp_portable.pytorch import load_model

scores = load_model(".")(inputs).scores.detach().numpy()
"""
# The authors' `best_acc` is a NumPy number, pickled under the name that their NumPy had.
_SCALAR = np.float64(0).__reduce__()[0]
_NUMBERS: list[Any] = [
    _SCALAR,
    (_SCALAR, "numpy.core.multiarray.scalar"),
    np.dtype,
    np.dtypes.Float64DType,
]


def write(run: Run, variables: Any, folder: Path, example: Inputs) -> None:
    require_modules(run)
    _save(as_torch(weights.to_tensors(variables)), folder / "model.pt")
    if authors.can_load(run):
        checkpoint = authors.to_checkpoint(run, variables)
        _save(
            checkpoint | {authors.STATE: as_torch(checkpoint[authors.STATE])}, folder / "best.pth"
        )
        authors.write_vocabulary(run, folder / authors.VOCABULARY)


def require_modules(run: Run) -> None:
    if run.config.model.name not in MODELS:
        raise InputError(
            f"the model {run.config.model.name} has no PyTorch modules, which the torch and onnx "
            "formats are made of; export it as safetensors, stablehlo or saved_model"
        )


def load(folder: Path) -> Scorer:
    model = load_model(folder)
    return torch.no_grad()(lambda inputs: model(inputs)._asdict())


def as_torch(arrays: weights.Tensors) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}


def _save(value: Any, file: Path) -> None:
    content = io.BytesIO()  # torch's own writer reports a full disk as a RuntimeError
    torch.save(value, content)
    file.write_bytes(content.getbuffer())


def read(file: Path) -> dict[str, Any]:
    """A state dict, or the authors' checkpoint around one, with NumPy's arrays. Runs no code."""
    with file.open("rb") as stream, torch.serialization.safe_globals(_NUMBERS):
        try:
            content = torch.load(stream, map_location="cpu", weights_only=True)
        except pickle.UnpicklingError:
            raise InputError(
                f"{file} is no checkpoint of plain tensors, and opening it might run code; "
                "save model.state_dict(), not the model"
            ) from None
        except Exception as error:  # a cut file fails in many ways
            raise InputError(f"{file} is damaged or no PyTorch file ({error!r:.120})") from None
    if isinstance(content, Mapping) and authors.STATE in content:
        return {**content, authors.STATE: _as_numpy(content[authors.STATE], file)}
    return _as_numpy(content, file)


def _as_numpy(state: Any, file: Path) -> dict[str, np.ndarray]:
    if not isinstance(state, Mapping):
        raise InputError(f"{file} holds a {type(state).__name__}, not a state dict")
    for name, tensor in state.items():
        if not torch.is_tensor(tensor):
            raise InputError(f"{file} holds no state dict: its {name!r} is not a tensor")
    return {str(name): tensor.detach().float().numpy() for name, tensor in state.items()}
