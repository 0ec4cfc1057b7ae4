"""ONNX, traced from the PyTorch modules."""

import contextlib
import io
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import onnx
import onnxruntime
import torch

from refexp import weights
from refexp.export import signature
from refexp.export.formats import Inputs, Scorer
from refexp.export.formats.torch import as_torch, require_modules
from refexp.run import Run
from refexp_core.pytorch import build_model

USAGE = """
import onnxruntime

[scores] = onnxruntime.InferenceSession("model.onnx").run(["scores"], inputs)
"""
_OPSET = 17


class _Positional(torch.nn.Module):
    def __init__(self, model: torch.nn.Module, names: Sequence[str]) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *arrays: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(self.model(dict(zip(self.names, arrays, strict=True))))


def write(run: Run, variables: Any, folder: Path, example: Inputs) -> None:
    require_modules(run)
    model, specs = build_model(folder), signature.input_specs(run)
    model.load_state_dict(as_torch(weights.to_tensors(variables)))
    content = io.BytesIO()
    # Warnings about frozen sizes are left to the check, which runs a batch of other sizes.
    with warnings.catch_warnings(action="ignore"), _exact_near_zero():
        if hasattr(model, "execute"):  # tracing would unroll its loops; a script keeps them
            model.execute = cast(Any, torch.jit.script(model.execute))
        torch.onnx.export(
            _Positional(model, list(specs)).eval(),
            tuple(torch.tensor(example[name]) for name in specs),
            content,  # type: ignore[arg-type]
            input_names=list(specs),
            output_names=list(signature.OUTPUTS),
            dynamic_axes={name: _open_axes(spec) for name, spec in specs.items()},
            opset_version=_OPSET,
            dynamo=False,  # the TorchScript exporter turns packed LSTMs and loops into ONNX's own
        )
    proto = onnx.load_from_string(content.getvalue())
    # Declared afresh: the exporter drops the inputs that this model happens not to read.
    for declared, wanted in ((proto.graph.input, specs), (proto.graph.output, signature.OUTPUTS)):
        del declared[:]
        declared.extend(_declaration(name, spec) for name, spec in wanted.items())
    onnx.checker.check_model(proto)
    onnx.save(proto, folder / "model.onnx")


def load(folder: Path) -> Scorer:
    session = onnxruntime.InferenceSession(
        folder / "model.onnx", providers=["CPUExecutionProvider"]
    )
    return lambda inputs: dict(zip(signature.OUTPUTS, session.run(None, dict(inputs)), strict=True))


def _open_axes(spec: signature.Spec) -> dict[int, str]:
    return {axis: size for axis, size in enumerate(spec.shape) if isinstance(size, str)}


def _declaration(name: str, spec: signature.Spec) -> onnx.ValueInfoProto:
    kind = {"float32": "FLOAT", "int32": "INT32", "bool": "BOOL"}[spec.dtype]
    return onnx.helper.make_tensor_value_info(
        name, getattr(onnx.TensorProto, kind), spec.shape, spec.meaning
    )


@contextlib.contextmanager
def _exact_near_zero() -> Iterator[None]:
    """SGMN-Logic ranks tiny probabilities, which ONNX's usual forms of these round to zero."""
    functions = {"aten::sigmoid": _sigmoid, "aten::log1p": _log1p, "aten::expm1": _expm1}
    for name, function in functions.items():
        torch.onnx.register_custom_op_symbolic(name, function, _OPSET)
    try:
        yield
    finally:
        for name in functions:
            torch.onnx.unregister_custom_op_symbolic(name, _OPSET)


def _sigmoid(graph: Any, x: Any) -> Any:
    exponential = graph.op("Exp", graph.op("Min", graph.op("Neg", x), _number(graph, 80)))
    return graph.op("Reciprocal", graph.op("Add", exponential, _number(graph, 1)))


def _log1p(graph: Any, x: Any) -> Any:
    plain = graph.op("Log", graph.op("Add", x, _number(graph, 1)))
    return _series_if_small(graph, x, [(-1) ** (n + 1) / n for n in range(1, 7)], plain)


def _expm1(graph: Any, x: Any) -> Any:
    plain = graph.op("Sub", graph.op("Exp", x), _number(graph, 1))
    return _series_if_small(graph, x, [1, 1 / 2, 1 / 6, 1 / 24, 1 / 120], plain)


def _series_if_small(graph: Any, x: Any, coefficients: Sequence[float], plain: Any) -> Any:
    """`coefficients` are those of x, x², ..."""
    series = _number(graph, 0)
    for coefficient in reversed(coefficients):
        series = graph.op("Mul", x, graph.op("Add", series, _number(graph, coefficient)))
    small = graph.op("Less", graph.op("Abs", x), _number(graph, 0.1))
    return graph.op("Where", small, series, plain)


def _number(graph: Any, value: float) -> Any:
    return graph.op("Constant", value_t=torch.tensor(value, dtype=torch.float32))
