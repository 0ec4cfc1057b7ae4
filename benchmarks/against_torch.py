"""Times a training step in JAX and in the exported PyTorch modules, eager and compiled.

    python -m benchmarks.against_torch [mganet] [sgmn] [logic] [--small] [--no-compile]

Both sides start from the same weights and get the same batches, at the papers' sizes unless
`--small`. A step includes the clipping and Adam. `torch.compile` needs a C++ compiler, and minutes.
"""

import argparse
import json
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import jax
import numpy as np
import torch

from benchmarks.steps import Steps, groups_of, side_by_side
from refexp.export import tensors
from refexp.export.formats.torch import as_torch
from refexp.export.portable import pytorch
from refexp.export.portable.inputs import InputMaker
from refexp_core.batching.batcher import Padded

MODELS = ("mganet", "sgmn", "logic")


class TorchSteps:
    def __init__(self, steps: Steps, *, compiled: bool) -> None:
        self._run, self._recipe = run, recipe = steps.run, steps.settings.train
        self._device = "cuda" if jax.default_backend() == "gpu" else "cpu"
        sizes = {"vocabulary_size": len(run.encoder.words), "feature_size": run.feature_size}
        config = SimpleNamespace(**run.settings.model, **sizes)
        model: Any = pytorch.MODELS[config.name](config)
        model.load_state_dict(as_torch(tensors.to_tensors(jax.device_get(steps.state.variables))))
        self._model = model.to(self._device).train()
        betas = (recipe.beta1, recipe.beta2)
        self._adam = torch.optim.Adam(model.parameters(), recipe.learning_rate, betas, fused=True)
        if compiled:
            _compile(model)

    def train(self, padded: Padded) -> Callable[[], Any]:
        """On the same examples, with no more padding than they need."""
        groups = groups_of(padded)
        images = [
            {
                "size": (scene.width, scene.height),
                "boxes": scene.boxes,
                "features": scene.features,
                "expressions": [expression.text for expression in expressions],
            }
            for scene, expressions in groups
        ]
        arrays = InputMaker(self._run.encoder, self._run.feature_size)(images)
        targets = np.array([e.referents for group in groups for e in group.expressions])
        arrays["referents"] = targets == np.arange(arrays["boxes"].shape[1])
        inputs = {name: torch.tensor(x, device=self._device) for name, x in arrays.items()}
        referents = inputs.pop("referents")

        def step() -> float:
            self._adam.zero_grad()
            loss = self._model.loss(self._model(inputs), referents).mean()
            loss.backward()
            torch.nn.utils.clip_grad_value_(self._model.parameters(), self._recipe.clip_value)
            self._adam.step()
            return loss.item()  # waits for the device

        return step


def _compile(model: Any) -> None:
    """All but the loops, which would be compiled anew for each batch's lengths."""
    torch.compiler.reset()
    for module in model.modules():
        if isinstance(module, torch.nn.LSTM):
            module.read = torch.compiler.disable(module.read)
    if hasattr(model, "execute"):
        model.execute = torch.compiler.disable(model.execute)
    model.score_objects = torch.compile(model.score_objects, dynamic=True)


def compare(model: str, *, small: bool, compiled: bool) -> dict[str, Any]:
    steps = Steps(model, small=small)
    batches = [steps.batches[step] for step in range(3)]
    sides: dict[str, Steps | TorchSteps] = {"jax_seconds": steps}
    for mode in ("eager", "compiled") if compiled else ("eager",):
        sides[f"torch_{mode}_seconds"] = TorchSteps(steps, compiled=mode == "compiled")
    times = side_by_side({name: list(map(side.train, batches)) for name, side in sides.items()})
    ours = times.pop("jax_seconds")
    return {
        "model": model,
        "device": jax.devices()[0].device_kind,
        "torch_threads": torch.get_num_threads(),
        "jax_seconds": ours,
        **times,
        "times_as_fast": min(times.values()) / ours,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", default=MODELS)
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--compile", action=argparse.BooleanOptionalAction, default=True)
    flags = parser.parse_args()
    for model in flags.models:
        print(json.dumps(compare(model, small=flags.small, compiled=flags.compile)), flush=True)


if __name__ == "__main__":
    main()
