"""From a JAX function to an ONNX model with open sizes, one primitive at a time.

The models' loops and branches become ONNX's own. PyTorch's exporter takes minutes over those, and
jax2onnx needs an older Orbax than refexp does.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import numpy as np
import onnx_ir as ir
from jax.extend.core import Literal
from onnx_ir.passes.common import RemoveUnusedNodesPass

from refexp.export.signature import Spec, open_arrays
from refexp.export.to_onnx import arithmetic, layout
from refexp.export.to_onnx.graph import Graph

OPSET, _IR_VERSION = 18, 8


def convert(
    function: Callable[..., Any],
    weights: Any,
    inputs: Mapping[str, Spec],
    outputs: Mapping[str, Spec],
) -> ir.Model:
    """`function(weights, *inputs)` gives the outputs in their order. The model holds the weights.

    Raises:
        NotImplementedError: With the name of a primitive that has no rule.
    """
    graph = Graph()
    given = [graph.input(name, spec.dtype, spec.shape) for name, spec in inputs.items()]
    program = jax.make_jaxpr(function)(weights, *open_arrays(inputs).values())
    results = _run(graph, program, [*map(graph.constant, jax.tree.leaves(weights)), *given])
    named = []
    for result, (name, spec) in zip(results, outputs.items(), strict=True):
        named.append(graph.output(result, spec.dtype))
        named[-1].name, named[-1].shape = name, ir.Shape(spec.shape)
    whole = ir.Graph(
        given,
        named,
        nodes=graph.nodes,
        initializers=graph.initializers,
        opset_imports={"": OPSET},
        name="refexp",
    )
    model = ir.Model(whole, ir_version=_IR_VERSION, producer_name="refexp")
    RemoveUnusedNodesPass()(model)
    for value, spec in zip([*given, *named], [*inputs.values(), *outputs.values()], strict=True):
        value.doc_string = spec.meaning
    return model


def _run(graph: Graph, program: Any, inputs: Sequence[ir.Value]) -> list[ir.Value]:
    """Adds the operators of a jaxpr, which may be closed over constants."""
    jaxpr, constants = getattr(program, "jaxpr", program), getattr(program, "consts", ())
    variables = [*jaxpr.constvars, *jaxpr.invars]
    values = dict(zip(variables, [*map(graph.constant, constants), *inputs], strict=True))

    def read(x: Any) -> ir.Value:
        is_literal = isinstance(x, Literal)
        return graph.constant(x.val, x.aval.dtype) if is_literal else values[x]

    for equation in jaxpr.eqns:
        if equation.primitive.name not in _RULES:
            raise NotImplementedError(f"JAX's primitive {equation.primitive.name}")
        results = _RULES[equation.primitive.name](graph, equation, *map(read, equation.invars))
        results = [results] if isinstance(results, ir.Value) else results
        values.update(zip(equation.outvars, results, strict=True))
    return list(map(read, jaxpr.outvars))


def _call(graph: Graph, equation: Any, *inputs: ir.Value) -> list[ir.Value]:
    return _run(graph, equation.params.get("jaxpr") or equation.params["call_jaxpr"], inputs)


def _outputs(graph: Graph, equation: Any, values: Sequence[ir.Value]) -> list[ir.Value]:
    return [
        graph.output(x, own.aval.dtype) for x, own in zip(values, equation.outvars, strict=True)
    ]


def _cond(graph: Graph, equation: Any, which: ir.Value, *inputs: ir.Value) -> list[ir.Value]:
    if len(equation.params["branches"]) != 2:
        raise NotImplementedError("a switch of other than two branches")
    branches = {}
    for name, program in zip(("else", "then"), equation.params["branches"], strict=True):
        with graph.subgraph() as branches[f"{name}_branch"]:
            results = _outputs(graph, equation, _run(graph, program, inputs))
            branches[f"{name}_branch"].outputs.extend(results)
    return graph.several(len(equation.outvars), "If", graph.cast(which, np.bool_), **branches)


def _scan(graph: Graph, equation: Any, *inputs: ir.Value) -> list[ir.Value]:
    program, length = equation.params["jaxpr"], equation.params["length"]

    def unsliced(variables: Any, in_body: Any) -> int:
        return sum(x.aval.ndim == y.ndim for x, y in zip(variables, in_body, strict=True))

    # The inputs are constants, the carry and the sequences. JAX's count of each is not stable API.
    carried = unsliced(equation.outvars, program.out_avals)
    sequences = unsliced(equation.invars, program.in_avals)
    constants = sequences - carried
    step, going = graph.value(np.int64), graph.value(np.bool_)
    step.shape = going.shape = ir.Shape([])
    carry = [graph.value(x.aval.dtype) for x in equation.outvars[:carried]]
    with graph.subgraph(step, going, *carry) as body:
        if equation.params["reverse"]:
            step = graph("Sub", graph.size(length - 1), step)
        rows = [graph("Gather", x, step) for x in inputs[sequences:]]
        results = _run(graph, program, [*inputs[:constants], *carry, *rows])
        body.outputs.extend([graph.output(going, np.bool_), *_outputs(graph, equation, results)])
    start = inputs[constants:sequences]
    outputs = graph.several(len(results), "Loop", graph.size(length), True, *start, body=body)
    if equation.params["reverse"]:
        outputs[carried:] = (layout.flip(graph, x, [0]) for x in outputs[carried:])
    return outputs


_CALLS = ("jit", "closed_call", "custom_jvp_call", "custom_vjp_call", "checkpoint", "remat2")
_UNCHANGED = ("copy", "device_put", "optimization_barrier", "stop_gradient")
_RULES: dict[str, arithmetic.Rule] = {
    **arithmetic.RULES,
    **layout.RULES,
    **dict.fromkeys(_CALLS, _call),
    **dict.fromkeys(_UNCHANGED, lambda graph, equation, *inputs: inputs),
    "cond": _cond,
    "scan": _scan,
}
