"""The pretrained networks of a `torch` export, made of transformers' own modules."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional
from transformers.utils import logging

from ..errors import InputError
from ..values import loading
from ..vision.open_vocabulary.towers import OwlViTBase, SigLIPBase


def normalized(pixels: Tensor, mean: Any, deviation: Any) -> Tensor:
    """From uint8 `[images, height, width, 3]` to what transformers' models take."""
    return ((pixels / 255 - torch.tensor(mean)) / torch.tensor(deviation)).permute(0, 3, 1, 2)


class Detr(nn.Module):
    """Gives each query's probabilities, and its box as centre and sides in shares of the image."""

    def __init__(self, model: nn.Module, normalization: Any) -> None:
        super().__init__()
        self.model, self.normalization = model, normalization

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        output = self.model(normalized(pixels, *self.normalization))
        return output.logits.softmax(-1), output.pred_boxes


class Networks:
    """A method for each network that an `onnx` export has a file for. Each loads when first used.

    Args:
        facts: The export's export.json.
    """

    def __init__(self, folder: Path, facts: dict[str, Any]) -> None:
        self._folder, self._facts = folder, facts

    def detector(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return Detr(self._detr, self._facts["detector"]["normalization"])(pixels)

    def resnet(self, pixels: Tensor) -> tuple[Tensor, ...]:
        encoder = self._facts["encoder"]
        x = normalized(pixels, *encoder["normalization"])
        maps = self._resnet(x, output_hidden_states=True).hidden_states
        return tuple(maps[stage].permute(0, 2, 3, 1) for stage in encoder["resnet"]["stages"])

    def siglip_image(self, pixels: Tensor) -> tuple[Tensor, ...]:
        x = normalized(pixels, 0.5, 0.5)
        return (self._siglip.vision_model(x, interpolate_pos_encoding=True).last_hidden_state,)

    def siglip_regions(self, patches: Tensor, masks: Tensor) -> tuple[Tensor, ...]:
        """The pooling head, with each mask in place of its attention."""
        head, size = self._siglip.vision_model.head, patches.shape[1]
        weight, bias = head.attention.in_proj_weight[-size:], head.attention.in_proj_bias[-size:]
        mean = masks / masks.sum(1, keepdim=True) @ patches
        rounded = _rounded if self._rounds else torch.clone
        x = head.attention.out_proj(functional.linear(rounded(mean), rounded(weight), bias))
        return (functional.normalize(x + head.mlp(head.layernorm(x))),)

    def siglip_text(self, tokens: Tensor) -> tuple[Tensor, ...]:
        return (functional.normalize(self._siglip.text_model(tokens.long()).pooler_output),)

    def owlvit_image(self, pixels: Tensor) -> tuple[Tensor, ...]:
        model, head = self._owlvit, self._owlvit.class_head
        grid = model.image_embedder(normalized(pixels, OwlViTBase.mean, OwlViTBase.deviation))[0]
        x = grid.flatten(1, 2)
        centres, sides = model.box_predictor(x, grid).split(2, -1)
        return (
            torch.cat([centres - sides / 2, sides], -1),
            functional.normalize(head.dense0(x), dim=-1),
            head.logit_shift(x)[..., 0],
            head.elu(head.logit_scale(x))[..., 0] + 1,
        )

    def owlvit_text(self, tokens: Tensor) -> tuple[Tensor, ...]:
        model = self._owlvit.owlvit
        pooled = model.text_model(tokens.long()).pooler_output
        return (functional.normalize(model.text_projection(pooled)),)

    @functools.cached_property
    def _detr(self) -> Any:
        return _load(transformers.DetrForObjectDetection, self._folder / "detector", "eager")

    @functools.cached_property
    def _resnet(self) -> Any:
        return _load(transformers.ResNetModel, self._folder / "resnet", "eager")

    @functools.cached_property
    def _siglip(self) -> Any:
        return self._tower(transformers.SiglipModel, SigLIPBase)

    @functools.cached_property
    def _owlvit(self) -> Any:
        return self._tower(transformers.OwlViTForObjectDetection, OwlViTBase)

    @property
    def _rounds(self) -> bool:
        return self._facts["encoder"]["precision"] == "bfloat16"

    def _tower(self, kind: Any, tower: Any) -> Any:
        """refexp's bfloat16 rounds the factors of each product, and keeps the rest in float32.

        PyTorch's own rounds the results too, so the rounding is done here, around float32 layers.
        """
        if not self._rounds:
            return _load(kind, tower.name, "sdpa", revision=tower.revision)
        transformers.AttentionInterface.register("rounded_factors", _rounded_attention)
        model = _load(kind, tower.name, "rounded_factors", revision=tower.revision)
        for layer in model.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d):
                layer.weight.copy_(_rounded(layer.weight))
                layer.register_forward_pre_hook(lambda _, inputs: _rounded(*inputs))
        return model


@contextlib.contextmanager
def quiet_transformers() -> Iterator[None]:
    """It warns of fields that are never used, and draws a bar for each file that it opens."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)


def _load(kind: Any, name: str | Path, attention: str, **options: Any) -> Any:
    options |= {"dtype": "float32", "use_safetensors": True, "output_loading_info": True}
    with loading(name), quiet_transformers():
        model, report = kind.from_pretrained(name, attn_implementation=attention, **options)
    if report["missing_keys"]:  # transformers fills them with random numbers
        raise InputError(f"the weights of {name} lack {min(report['missing_keys'])}")
    return model.requires_grad_(False)


def _rounded(x: Tensor) -> Tensor:
    return x.bfloat16().float()


def _rounded_attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: None,
    scaling: float,
    is_causal: bool = False,
    **_: Any,
) -> tuple[Tensor, None]:
    scores = _rounded(query * scaling) @ _rounded(key).mT
    if is_causal:
        scores = scores + torch.full_like(scores, -torch.inf).triu(1)
    return (_rounded(scores.softmax(-1)) @ _rounded(value)).transpose(1, 2), None
