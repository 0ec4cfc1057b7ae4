"""Candidate boxes for a picture that comes without any, from DETR (Carion et al., 2020).

It runs in PyTorch through transformers, which the `detect` extra installs.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
from PIL import Image

from data_pipelines import hub
from data_pipelines.files import first_line, opening, parsing, read_json
from refexp_core.errors import InputError
from refexp_core.pixel_boxes import clip_boxes
from refexp_core.vision.detections import Detections, check_aspect

DEFAULT_DETECTOR, THRESHOLD = "facebook/detr-resnet-50", 0.7

_PREPROCESSOR = "preprocessor_config.json"
_BLOCKS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}
_TIMM_LAYER = re.compile(r"\b(?:layer(\d)\.(\d+)\.)?(conv|bn|downsample\.)(\d)\b")


class Detector:
    """Loads a DETR once, to be called on any number of pictures.

    Args:
        name: Its Hugging Face name, or its folder.
        threshold: The score that a box must pass.
    """

    def __init__(self, name: str = DEFAULT_DETECTOR, threshold: float = THRESHOLD) -> None:
        if not 0 <= threshold < 1:
            raise InputError(f"the detector's threshold must be from 0 to below 1, not {threshold}")
        self.threshold = threshold
        try:
            import torch  # noqa: F401 (transformers imports without it, and fails later)
            from transformers import DetrImageProcessorPil

            from refexp_core.pytorch.networks import quiet_transformers
        except ImportError as error:
            raise InputError(
                "detecting boxes needs PyTorch and transformers: "
                'run pip install ".[detect]" in refexp\'s folder, or give the boxes'
            ) from error
        folder = hub.model_folder(name, [hub.CONFIG, _PREPROCESSOR, hub.WEIGHTS])
        self.weights_file = folder / hub.WEIGHTS
        with quiet_transformers():
            self.model = _load_model(name, folder)
            with parsing(folder / _PREPROCESSOR):
                self._processor = DetrImageProcessorPil.from_dict(read_json(folder / _PREPROCESSOR))

    @property
    def settings(self) -> dict[str, Any]:
        """What an export must know to run `model` without transformers' processor."""
        processor, names = self._processor, self.model.config.id2label
        return {
            "edges": [processor.size["shortest_edge"], processor.size["longest_edge"]],
            "normalization": [list(processor.image_mean), list(processor.image_std)],
            "classes": [names[i] for i in range(len(names))],
        }

    def __call__(self, picture: Image.Image) -> Detections:
        """The objects in an RGB picture, as `read_image` gives it. There may be none."""
        check_aspect(picture)
        width, height = picture.size
        inputs = self._processor(picture, return_tensors="pt")
        (found,) = self._processor.post_process_object_detection(
            self.model(**inputs), self.threshold, [(height, width)]
        )
        order = found["scores"].argsort(descending=True, stable=True)
        corners = found["boxes"][order].numpy()
        boxes = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])
        return Detections(
            boxes=clip_boxes(boxes, width, height),
            classes=tuple(self.model.config.id2label[i] for i in found["labels"][order].tolist()),
            scores=found["scores"][order].numpy(),
        )


def renamed_from_timm(key: str) -> str:
    """A weight's name in transformers' ResNet, from its name in timm's."""

    def rename(match: re.Match[str]) -> str:
        stage, block, kind, number = match.groups()
        is_convolution = kind == "conv" or (kind, number) == ("downsample.", "0")
        part = "convolution" if is_convolution else "normalization"
        if not stage:
            return f"embedder.embedder.{part}"
        branch = "shortcut" if kind == "downsample." else f"layer.{int(number) - 1}"
        return f"encoder.stages.{int(stage) - 1}.layers.{block}.{branch}.{part}"

    return _TIMM_LAYER.sub(rename, key)


def _load_model(name: str, folder: Path) -> Any:
    from safetensors.torch import load_file
    from transformers import DetrForObjectDetection

    config, path = _read_config(name, folder / hub.CONFIG), folder / hub.WEIGHTS
    try:
        with opening(path):
            weights = {renamed_from_timm(key): value for key, value in load_file(path).items()}
    except safetensors.SafetensorError as error:
        raise InputError(f"{path} is no whole safetensors file: {first_line(error)}") from error
    loaded: Any = DetrForObjectDetection.from_pretrained(
        None,
        config=config,
        state_dict=weights,
        dtype="float32",
        attn_implementation="eager",  # a config could name a kernel to download and run
        ignore_mismatched_sizes=True,
        output_loading_info=True,
    )
    model, report = loaded
    # transformers fills what it cannot load with random numbers.
    if unloaded := [*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]:
        raise InputError(f"the weights of {name} do not fit its config, as in {min(unloaded)}")
    return model.requires_grad_(False)


def _read_config(name: str, path: Path) -> Any:
    """With transformers' own ResNet in place of timm's, which would need timm and torchvision."""
    from transformers import DetrConfig, ResNetConfig

    with parsing(path):
        values = read_json(path)
        if values.get("model_type") != "detr" or "quantization_config" in values:
            raise InputError(f"{name} is not a plain DETR, such as {DEFAULT_DETECTOR}")
        config: Any = DetrConfig.from_dict(values)
    if config.backbone_config.model_type != "resnet":
        blocks = _BLOCKS.get(getattr(config.backbone_config, "backbone", ""))
        if not blocks or config.dilation:
            raise InputError(f"the backbone of {name} is not an undilated ResNet-50 or ResNet-101")
        config.backbone_config = ResNetConfig(depths=blocks)
    return config
