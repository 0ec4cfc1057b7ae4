"""JAX's primitives that compute: entry by entry, along axes, and as products."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from onnx_ir import Value

from refexp.export.to_onnx.graph import Graph

# A rule takes the graph, one of a jaxpr's equations and its inputs, and gives its outputs.
Rule = Callable[..., Value | Sequence[Value]]

_ALIKE = {
    **{name: name.title() for name in ("abs", "add", "asinh", "ceil", "cos", "div", "erf", "exp")},
    **{name: name.title() for name in ("floor", "log", "max", "min", "mul", "neg", "pow", "sign")},
    **{name: name.title() for name in ("sin", "sqrt", "sub", "tanh", "and", "or", "xor", "not")},
    **{"eq": "Equal", "lt": "Less", "le": "LessOrEqual", "gt": "Greater", "ge": "GreaterOrEqual"},
}
_REDUCTIONS = {"sum": "Sum", "prod": "Prod", "max": "Max", "min": "Min", "or": "Max", "and": "Min"}


def _alike(operator: str, graph: Graph, _: Any, *inputs: Value) -> Value:
    return graph(operator, *inputs)


# SGMN-Logic ranks tiny probabilities, which ONNX's usual forms of the next three round to zero.
def _logistic(graph: Graph, _: Any, x: Value) -> Value:
    return graph("Reciprocal", graph("Add", graph("Exp", graph("Min", graph("Neg", x), 80.0)), 1.0))


def _log1p(graph: Graph, _: Any, x: Value) -> Value:
    plain = graph("Log", graph("Add", x, 1.0))
    return _series_if_small(graph, x, [(-1) ** (n + 1) / n for n in range(1, 7)], plain)


def _expm1(graph: Graph, _: Any, x: Value) -> Value:
    plain = graph("Sub", graph("Exp", x), 1.0)
    return _series_if_small(graph, x, [1 / math.factorial(n) for n in range(1, 6)], plain)


def _series_if_small(graph: Graph, x: Value, coefficients: list[float], plain: Value) -> Value:
    """`coefficients` are those of x, x², ..."""
    series = graph("Mul", x, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        series = graph("Mul", x, graph("Add", series, coefficient))
    return graph("Where", graph("Less", graph("Abs", x), 0.1), series, plain)


def _integer_pow(graph: Graph, equation: Any, x: Value) -> Value:
    return graph("Pow", x, graph.constant(equation.params["y"], equation.invars[0].aval.dtype))


def _select(graph: Graph, equation: Any, which: Value, *cases: Value) -> Value:
    if equation.invars[0].aval.dtype != np.bool_:
        raise NotImplementedError("select_n by a number")
    return graph.where(which, cases[1], cases[0], equation.outvars[0].aval.dtype)


def _reduce(operator: str, graph: Graph, equation: Any, x: Value) -> Value:
    axes, is_boolean = list(equation.params["axes"]), equation.invars[0].aval.dtype == np.bool_
    x = graph.cast(x, np.int32) if is_boolean else x
    reduced = graph(f"Reduce{operator}", x, axes, keepdims=0, noop_with_empty_axes=1)
    return graph.cast(reduced, np.bool_) if is_boolean else reduced


def _extreme_index(operator: str, graph: Graph, equation: Any, x: Value) -> Value:
    x = graph.cast(x, np.int32) if equation.invars[0].aval.dtype == np.bool_ else x
    index = graph(operator, x, axis=int(equation.params["axes"][0]), keepdims=0)
    return graph.cast(index, equation.params["index_dtype"])


def _cumsum(graph: Graph, equation: Any, x: Value) -> Value:
    return graph("CumSum", x, equation.params["axis"], reverse=int(equation.params["reverse"]))


def _sort(graph: Graph, equation: Any, keys: Value, *others: Value) -> list[Value]:
    """`TopK` keeps equal keys in their order."""
    if equation.params["num_keys"] != 1:
        raise NotImplementedError("sort by several keys")
    axis = equation.params["dimension"]
    count = graph.sizes([equation.invars[0].aval.shape[axis]])
    ordered, order = graph.several(2, "TopK", keys, count, axis=axis, largest=0)
    return [ordered, *(graph("GatherElements", x, order, axis=axis) for x in others)]


def _top_k(graph: Graph, equation: Any, x: Value) -> list[Value]:
    count, axis = graph.sizes([equation.params["k"]]), equation.params["axis"]
    largest, places = graph.several(2, "TopK", x, count, axis=axis)
    return [largest, graph.cast(places, equation.outvars[1].aval.dtype)]


def _dot_general(graph: Graph, equation: Any, x: Value, y: Value) -> Value:
    """As one batched product of matrices."""

    def matrices(value: Value, shape: Any, *groups: Sequence[int]) -> Value:
        batch, rows, columns = ([shape[axis] for axis in group] for group in groups)
        moved = graph.transpose(value, [axis for group in groups for axis in group])
        return graph.reshape(moved, [*batch, math.prod(rows), math.prod(columns)])

    summed, batch = equation.params["dimension_numbers"]
    shapes = [variable.aval.shape for variable in equation.invars]
    free = [
        [axis for axis in range(len(shape)) if axis not in (*summed[side], *batch[side])]
        for side, shape in enumerate(shapes)
    ]
    dtype = equation.outvars[0].aval.dtype
    x, y = (
        value if variable.aval.dtype == dtype else graph.cast(value, dtype)
        for value, variable in zip((x, y), equation.invars, strict=True)
    )
    left = matrices(x, shapes[0], batch[0], free[0], summed[0])
    right = matrices(y, shapes[1], batch[1], summed[1], free[1])
    return graph.reshape(graph("MatMul", left, right), equation.outvars[0].aval.shape)


def _convolution(graph: Graph, equation: Any, x: Value, kernel: Value) -> Value:
    params = equation.params
    if max(*params["lhs_dilation"], params["batch_group_count"]) > 1:
        raise NotImplementedError("a transposed convolution")
    of_input, of_kernel, of_output = params["dimension_numbers"]
    output = graph(
        "Conv",
        graph.transpose(x, of_input),
        graph.transpose(kernel, of_kernel),
        strides=params["window_strides"],
        pads=_pads(params["padding"]),
        dilations=params["rhs_dilation"],
        group=params["feature_group_count"],
    )
    return graph.transpose(output, np.argsort(of_output).tolist())


def _max_pool(graph: Graph, equation: Any, x: Value) -> Value:
    params = equation.params
    window, strides = params["window_dimensions"], params["window_strides"]
    others = (*params["base_dilation"], *params["window_dilation"], *window[::3], *strides[::3])
    if len(window) != 4 or max(others) > 1:
        raise NotImplementedError("pooling other than plainly over an image's rows and columns")
    pooled = graph(
        "MaxPool",
        graph.transpose(x, (0, 3, 1, 2)),
        kernel_shape=window[1:3],
        strides=strides[1:3],
        pads=_pads(params["padding"][1:3]),
    )
    return graph.transpose(pooled, (0, 2, 3, 1))


def _pads(padding: Sequence[tuple[int, int]]) -> list[int]:
    return [int(size) for side in zip(*padding, strict=True) for size in side]


RULES: dict[str, Rule] = {
    **{name: functools.partial(_alike, operator) for name, operator in _ALIKE.items()},
    **{f"reduce_{name}": functools.partial(_reduce, x) for name, x in _REDUCTIONS.items()},
    "argmax": functools.partial(_extreme_index, "ArgMax"),
    "argmin": functools.partial(_extreme_index, "ArgMin"),
    "clamp": lambda graph, _, low, x, high: graph("Min", graph("Max", x, low), high),
    "conv_general_dilated": _convolution,
    "convert_element_type": lambda graph, equation, x: graph.cast(x, equation.params["new_dtype"]),
    "cumsum": _cumsum,
    "dot_general": _dot_general,
    "erfc": lambda graph, _, x: graph("Sub", 1.0, graph("Erf", x)),
    "expm1": _expm1,
    "integer_pow": _integer_pow,
    "is_finite": lambda graph, _, x: graph("Less", graph("Abs", x), math.inf),
    "log1p": _log1p,
    "logistic": _logistic,
    "ne": lambda graph, _, x, y: graph("Not", graph("Equal", x, y)),
    "reduce_window_max": _max_pool,
    "rem": lambda graph, _, x, y: graph("Mod", x, y, fmod=1),
    "rsqrt": lambda graph, _, x: graph("Reciprocal", graph("Sqrt", x)),
    "select_n": _select,
    "sort": _sort,
    "square": lambda graph, _, x: graph("Mul", x, x),
    "top_k": _top_k,
}
