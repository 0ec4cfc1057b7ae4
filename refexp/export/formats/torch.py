"""A state dict with the PyTorch modules that load it, and for MGA-Net the authors' best.pth."""

import io
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch

from data_pipelines.detector import renamed_from_timm
from data_pipelines.features.resnet import ResNetExtractor, network
from data_pipelines.features.resnet.weights import weights_file
from refexp import files, weights
from refexp.export import authors
from refexp.export.formats import Scorer
from refexp.export.front_end import FrontEnd
from refexp.run import Run
from refexp_core.errors import InputError
from refexp_core.exported.runtimes import Torch
from refexp_core.pytorch import MODELS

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


def write(run: Run, variables: Any, folder: Path) -> None:
    if run.config.model.name not in MODELS:
        raise InputError(
            f"the model {run.config.model.name} has no PyTorch modules, which the torch format "
            "is made of; export it in another format"
        )
    _save(as_torch(weights.to_tensors(variables)), folder / "model.pt")
    if authors.can_load(run):
        checkpoint = authors.to_checkpoint(run, variables)
        _save(
            checkpoint | {authors.STATE: as_torch(checkpoint[authors.STATE])}, folder / "best.pth"
        )
        authors.write_vocabulary(run, folder / authors.VOCABULARY)


def write_networks(front: FrontEnd, folder: Path) -> None:
    """The towers are named at their revisions. These two have no pinned one, so they are held."""
    from refexp_core.pytorch.networks import quiet_transformers  # imports transformers

    networks = {"detector": front.detector.model} if front.detector else {}
    if front.kind == "resnet":
        networks["resnet"] = _resnet(front.encoder)
    for name, module in networks.items():
        with quiet_transformers():
            module.save_pretrained(folder / name)


def _resnet(encoder: ResNetExtractor) -> Any:
    """transformers' modules with timm's weights, up to the last stage that is used.

    timm's own modules would need torchvision, which works only beside one build of PyTorch.
    """
    from transformers import ResNetConfig, ResNetModel

    depth, stages = encoder.weights.depth, range(1, max(encoder.data.resnet.stages) + 1)
    config = ResNetConfig(
        depths=list(network.BLOCKS_BY_DEPTH[depth][: len(stages)]),
        hidden_sizes=[network.channels(depth, stage) for stage in stages],
        layer_type="bottleneck" if network.has_bottlenecks(depth) else "basic",
    )
    model, tensors = ResNetModel(config), safetensors.torch.load_file(weights_file(encoder.name))
    model.load_state_dict({renamed_from_timm(k): x for k, x in tensors.items()}, strict=False)
    return model


def load(folder: Path) -> Scorer:
    return Torch(folder, files.read_json(folder / weights.FACTS)).model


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
