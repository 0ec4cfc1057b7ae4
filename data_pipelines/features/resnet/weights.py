"""Reading timm's safetensors into the parameters of `network.ResNet`."""

import dataclasses
import re
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors
from flax import traverse_util

from data_pipelines import hub
from data_pipelines.cache import content_hash
from data_pipelines.features.resnet.network import BLOCKS_BY_DEPTH, STAGES, ResNet, has_bottlenecks
from data_pipelines.files import first_line, opening, parsing, read_json
from refexp_core.errors import InputError, local_path

_EPSILON = 1e-5  # BatchNorm's
_IMAGENET = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
_NORM_PARTS = ("weight", "bias", "running_mean", "running_var")
_UNUSED = re.compile(r"fc\..*|.*\.num_batches_tracked")
_STANDARD = f"a standard ResNet-{'/'.join(map(str, BLOCKS_BY_DEPTH))} in timm's layout"

Layer = tuple[str, ...]  # a convolution's place among the parameters
Shapes = dict[str, tuple[int, ...]]


@dataclasses.dataclass(frozen=True)
class Weights:
    """A ResNet's parameters."""

    depth: int
    params: Any


def load_weights(name: str, last_stage: int = STAGES[-1]) -> Weights:
    """The parameters up to `last_stage` of the ResNet with this name or in this folder."""
    folder = _folder(name)
    path = folder / hub.WEIGHTS
    _check_architecture(name, folder / hub.CONFIG)
    try:
        with opening(path), safetensors.safe_open(path, "numpy") as file:
            keys = [key for key in file.keys() if not _UNUSED.fullmatch(key)]  # noqa: SIM118
            depth = _find_depth(name, {key: tuple(file.get_slice(key).get_shape()) for key in keys})
            params = {layer: _folded(file, layer) for layer in kernel_shapes(depth, last_stage)}
    except safetensors.SafetensorError as error:
        raise InputError(f"{path} is no whole safetensors file: {first_line(error)}") from error
    return Weights(depth, traverse_util.unflatten_dict(params))


def weights_file(name: str) -> Path:
    return _folder(name) / hub.WEIGHTS


def weights_digest(name: str) -> str:
    """Identifies the weights wherever they lie."""
    return content_hash(weights_file(name))


def normalization(name: str) -> list[list[float]]:
    """The pixels' mean and deviation that the ResNet's config gives; by default ImageNet's."""
    path = _folder(name) / hub.CONFIG
    with parsing(path):
        config = read_json(path) if path.exists() else {}
        given = config | config.get("pretrained_cfg", {})  # older files have them at the top
        values = np.array([given.get(key, usual) for key, usual in _IMAGENET.items()], float)
        if values.shape != (2, 3) or not (np.isfinite(values).all() and (values[1] > 0).all()):
            raise ValueError("its mean and std are not three numbers each, with std above 0")
    return values.tolist()


def kernel_shapes(depth: int, last_stage: int) -> dict[Layer, tuple[int, ...]]:
    """Each convolution's `(rows, columns, inputs, outputs)`."""
    image = jax.ShapeDtypeStruct((1, 32, 32, 3), np.float32)
    variables = jax.eval_shape(ResNet(depth, (last_stage,)).init, jax.random.key(0), image)
    flat = traverse_util.flatten_dict(variables["params"])
    return {path[:-1]: value.shape for path, value in flat.items() if path[-1] == "kernel"}


def _folder(name: str) -> Path:
    path = local_path(name)
    if not name or not (path.is_dir() or ("/" in name and not path.exists())):
        raise InputError(
            f"unknown features {name!r}; give labels, patch, release, a .h5 file, or a ResNet's "
            "folder or name, such as timm/resnet18.a1_in1k. An encoder of your own needs --code"
        )
    return hub.model_folder(name, [hub.CONFIG, hub.WEIGHTS])


def _check_architecture(name: str, config: Path) -> None:
    """Some variants, such as resnetblur50, differ in layers that have no weights."""
    if not config.exists():
        return
    with parsing(config):
        architecture = read_json(config).get("architecture")
    if architecture and architecture not in [f"resnet{depth}" for depth in BLOCKS_BY_DEPTH]:
        raise InputError(f"{name} is a {architecture}, not {_STANDARD}")


def _find_depth(name: str, found: Shapes) -> int:
    """The depth whose tensors are exactly those `found`."""
    blocks = tuple(
        sum(bool(re.fullmatch(rf"layer{stage}\.\d+\.conv1\.weight", key)) for key in found)
        for stage in STAGES
    )
    layout = (blocks, "layer1.0.conv3.weight" in found)
    depth = next((d for d, b in BLOCKS_BY_DEPTH.items() if (b, has_bottlenecks(d)) == layout), None)
    if depth is None:
        raise InputError(f"{name} is not {_STANDARD}: its layer1 to layer4 have {blocks} blocks")
    expected = _timm_shapes(depth)
    for key in sorted(expected | found):
        if expected.get(key) != found.get(key):
            raise InputError(
                f"{name} is not {_STANDARD}: its {key} is {found.get(key, 'absent')}, "
                f"and ResNet-{depth}'s is {expected.get(key, 'absent')}"
            )
    return depth


def _timm_shapes(depth: int) -> Shapes:
    shapes: Shapes = {}
    for layer, (rows, columns, inputs, outputs) in kernel_shapes(depth, STAGES[-1]).items():
        conv, norm = _timm_names(layer)
        shapes[f"{conv}.weight"] = (outputs, inputs, rows, columns)
        shapes |= {f"{norm}.{part}": (outputs,) for part in _NORM_PARTS}
    return shapes


def _timm_names(layer: Layer) -> tuple[str, str]:
    """Of a convolution and of the BatchNorm after it."""
    name = ".".join(layer)
    if layer[-1] == "downsample":
        return f"{name}.0", f"{name}.1"
    return name, name.replace("conv", "bn")


def _folded(file: Any, layer: Layer) -> dict[str, np.ndarray]:
    """One convolution that does the work of timm's convolution and BatchNorm."""
    conv, norm = _timm_names(layer)
    keys = [f"{conv}.weight", *(f"{norm}.{part}" for part in _NORM_PARTS)]
    kernel, gain, shift, mean, variance = (file.get_tensor(key).astype(np.float32) for key in keys)
    scale = gain / np.sqrt(variance + _EPSILON)
    return {"kernel": kernel.transpose(2, 3, 1, 0) * scale, "bias": shift - mean * scale}
