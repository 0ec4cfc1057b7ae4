"""ONNX: the model and its encoder from their JAX code, and the detector from PyTorch's."""

import shutil
from pathlib import Path
from typing import Any

import onnx_ir as ir
import onnxruntime  # noqa: F401 (the check needs it, so its absence shows before the work)

from data_pipelines.features.resnet.network import channels
from refexp import files, weights
from refexp.export import signature, to_onnx
from refexp.export.formats import Scorer
from refexp.export.front_end import FrontEnd
from refexp.export.signature import Spec
from refexp.run import Run
from refexp_core.embeddings import OWLVIT, SIGLIP
from refexp_core.errors import InputError
from refexp_core.exported.runtimes import Onnx
from refexp_core.exported.towers import REGIONS_AT_ONCE
from refexp_core.vision.open_vocabulary.towers import OwlViTBase, SigLIPBase

USAGE = """
import onnxruntime

[scores] = onnxruntime.InferenceSession("model.onnx").run(["scores"], inputs)
"""


def write(run: Run, variables: Any, folder: Path) -> None:
    specs = signature.input_specs(run)

    def model(variables: Any, *arrays: Any) -> tuple[Any, ...]:
        batch = signature.as_batch(dict(zip(specs, arrays, strict=True)))
        return tuple(signature.apply(run, variables, batch).values())

    try:
        converted = to_onnx.convert(model, variables, specs, signature.OUTPUTS)
    except NotImplementedError as error:
        raise InputError(
            f"the model {run.config.model.name} uses {error}, which has no rule for ONNX here; "
            "export it as safetensors, stablehlo or saved_model"
        ) from None
    ir.save(converted, folder / "model.onnx")


def write_networks(front: FrontEnd, folder: Path) -> None:
    networks, signatures = {}, _TOWERS
    if front.kind == "siglip_owlvit":
        networks = front.encoder.siglip.networks() | front.encoder.owlvit.networks()
    if front.kind == "resnet":
        networks = {"resnet": front.encoder.network()}
        maps = {
            f"stage_{i}": _floats(
                1, f"rows_{i}", f"columns_{i}", channels(front.encoder.weights.depth, i)
            )
            for i in front.encoder.data.resnet.stages
        }
        signatures = {"resnet": (_pixels("height", "width"), maps)}
    for name, (function, held) in networks.items():
        model = to_onnx.convert(function, held, *signatures[name])
        ir.save(model, folder / f"{name}.onnx", external_data=f"{name}.onnx.data")
    if front.detector:
        from refexp.export.formats.onnx_detector import detector_file  # imports PyTorch

        file = detector_file(front.detector, front.run.config.data.cache_dir)
        shutil.copyfile(file, folder / file.name)


def load(folder: Path) -> Scorer:
    return Onnx(folder, files.read_json(folder / weights.FACTS)).model


def _pixels(height: int | str, width: int | str) -> dict[str, Spec]:
    return {"pixels": Spec("uint8", (1, height, width, 3), "RGB, not normalised.")}


def _floats(*shape: int | str) -> Spec:
    return Spec("float32", shape, "")


def _text(tokens: int, size: int) -> tuple[dict[str, Spec], dict[str, Spec]]:
    return {"tokens": Spec("int32", (1, tokens), "")}, {"embedding": _floats(1, size)}


_PATCHES, _BOXES = SigLIPBase.grid**2, OwlViTBase.grid**2
# Each network's inputs and outputs.
_TOWERS = {
    "siglip_image": (
        _pixels(*[SigLIPBase.image_size] * 2),
        {"patches": _floats(1, _PATCHES, SIGLIP)},
    ),
    "siglip_regions": (
        {"patches": _floats(_PATCHES, SIGLIP), "masks": _floats(REGIONS_AT_ONCE, _PATCHES)},
        {"embeddings": _floats(REGIONS_AT_ONCE, SIGLIP)},
    ),
    "siglip_text": _text(SigLIPBase.tokens, SIGLIP),
    "owlvit_image": (
        _pixels(*[OwlViTBase.image_size] * 2),
        {
            "boxes": _floats(1, _BOXES, 4),
            "embeddings": _floats(1, _BOXES, OWLVIT),
            "shift": _floats(1, _BOXES),
            "scale": _floats(1, _BOXES),
        },
    ),
    "owlvit_text": _text(OwlViTBase.tokens, OWLVIT),
}
