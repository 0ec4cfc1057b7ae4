"""An export's networks in PyTorch or in ONNX Runtime, on a CPU, with NumPy's arrays in and out."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ..values import loading

Arrays = Mapping[str, np.ndarray]


class Runtime(Protocol):
    def model(self, inputs: Arrays) -> Arrays:
        """The `scores` and the `logits`."""

    def __call__(self, network: str, *inputs: np.ndarray) -> list[np.ndarray]:
        """The outputs of one of the pretrained networks."""


class Onnx:
    def __init__(self, folder: Path, facts: dict[str, Any]) -> None:
        import onnxruntime

        # The networks take turns, and the waiting threads of one would slow the next.
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")

        @functools.cache
        def session(network: str) -> Any:
            file = folder / f"{network}.onnx"
            with loading(file):
                return onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])

        self._session, self._outputs = session, list(facts["outputs"])

    def model(self, inputs: Arrays) -> Arrays:
        outputs = self._session("model").run(self._outputs, dict(inputs))
        return dict(zip(self._outputs, outputs, strict=True))

    def __call__(self, network: str, *inputs: np.ndarray) -> list[np.ndarray]:
        session = self._session(network)
        names = (each.name for each in session.get_inputs())
        return session.run(None, dict(zip(names, inputs, strict=True)))


class Torch:
    def __init__(self, folder: Path, facts: dict[str, Any]) -> None:
        from ..pytorch import load_model

        self._folder, self._facts = folder, facts
        with loading(folder / "model.pt"):
            self._model = load_model(folder).requires_grad_(False)

    def model(self, inputs: Arrays) -> Arrays:
        output = self._model(inputs)
        return {name: getattr(output, name).numpy() for name in self._facts["outputs"]}

    def __call__(self, network: str, *inputs: np.ndarray) -> list[np.ndarray]:
        import torch

        return [x.numpy() for x in getattr(self._networks, network)(*map(torch.tensor, inputs))]

    @functools.cached_property
    def _networks(self) -> Any:
        from ..pytorch.networks import Networks  # imports transformers

        return Networks(self._folder, self._facts)


RUNTIMES: dict[str, Callable[[Path, dict[str, Any]], Runtime]] = {"torch": Torch, "onnx": Onnx}
