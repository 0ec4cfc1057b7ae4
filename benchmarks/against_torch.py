"""Times a training step in JAX and in the exported PyTorch modules, eager and compiled.

    python -m benchmarks.against_torch [mganet] [sgmn] [logic] [--small] [--no-compile]

Both sides start from the same weights and get the same batches, at the papers' sizes unless
`--small`. A step includes the clipping and Adam. `torch.compile` needs a C++ compiler, and minutes.
"""

import argparse
import itertools
import json
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import jax
import numpy as np
import torch

from benchmarks.steps import Steps, side_by_side
from refexp.cli.process import reuse_freed_memory
from refexp.export.formats.torch import as_torch
from refexp.weights import to_tensors
from refexp_core import pytorch
from refexp_core.inputs import InputMaker

MODELS = ("mganet", "sgmn", "logic")


class TorchSteps:
    def __init__(self, steps: Steps, *, compiled: bool) -> None:
        self._steps, known = steps, steps.run.preprocessor
        self._recipe = recipe = steps.run.config.train
        self._device = "cuda" if jax.default_backend() == "gpu" else "cpu"
        sizes = {"vocabulary_size": len(known.words), "feature_size": known.feature_size}
        config = SimpleNamespace(**steps.run.config.model, **sizes)
        model: Any = pytorch.MODELS[config.name](config)
        model.load_state_dict(as_torch(to_tensors(jax.device_get(steps.state.variables))))
        self._model = model.to(self._device).train()
        betas = (recipe.beta1, recipe.beta2)
        self._adam = torch.optim.Adam(model.parameters(), recipe.learning_rate, betas, fused=True)
        if compiled:
            _compile(model)

    def train(self, number: int) -> Callable[[], Any]:
        """On the same examples, with no more padding than they need."""
        examples = [(scene, e) for scene in self._steps.selection.scenes for e in scene.expressions]
        chosen = [examples[i] for shard in self._steps.plan[number][0] for i in shard.expressions]
        images = [
            {
                "size": (scene.width, scene.height),
                "boxes": scene.boxes,
                "features": scene.features,
                "expressions": [expression.text for _, expression in group],
            }
            for scene, group in itertools.groupby(chosen, key=lambda example: example[0])
        ]
        arrays = InputMaker(self._steps.run.preprocessor)(images)
        targets = np.array([expression.referents for _, expression in chosen])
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
    steps = Steps.of_paper(model, small=small)
    sides: dict[str, Steps | TorchSteps] = {"jax_seconds": steps}
    for mode in ("eager", "compiled") if compiled else ("eager",):
        sides[f"torch_{mode}_seconds"] = TorchSteps(steps, compiled=mode == "compiled")
    times = side_by_side({name: list(map(side.train, range(3))) for name, side in sides.items()})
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
    reuse_freed_memory()
    for model in flags.models:
        print(json.dumps(compare(model, small=flags.small, compiled=flags.compile)), flush=True)


if __name__ == "__main__":
    main()
