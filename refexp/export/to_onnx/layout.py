"""JAX's primitives that only move entries: reshaping, slicing, gathering and scattering."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from jax.lax import GatherScatterMode
from onnx_ir import Value

from refexp.export.to_onnx.arithmetic import Rule
from refexp.export.to_onnx.graph import Graph, Size


def _broadcast(graph: Graph, equation: Any, x: Value) -> Value:
    before, after = equation.invars[0].aval.shape, equation.outvars[0].aval.shape
    kept = equation.params["broadcast_dimensions"]
    x = graph.unsqueeze(x, [axis for axis in range(len(after)) if axis not in kept])
    return x if math.prod(before) == math.prod(after) else graph("Expand", x, graph.sizes(after))


def _reshape(graph: Graph, equation: Any, x: Value) -> Value:
    x = graph.transpose(x, equation.params.get("dimensions") or ())
    return graph.reshape(x, equation.outvars[0].aval.shape)


def _iota(graph: Graph, equation: Any) -> Value:
    output, axis = equation.outvars[0].aval, equation.params["dimension"]
    numbers = graph.cast(graph.arange(output.shape[axis], axis, output.ndim), output.dtype)
    return graph("Expand", numbers, graph.sizes(output.shape))


def _slice(graph: Graph, equation: Any, x: Value) -> Value:
    starts, ends = (graph.sizes(equation.params[f"{name}_indices"]) for name in ("start", "limit"))
    axes = list(range(equation.invars[0].aval.ndim))
    return graph("Slice", x, starts, ends, axes, equation.params["strides"] or [1] * len(axes))


def _dynamic_slice(graph: Graph, equation: Any, x: Value, *starts: Value) -> Value:
    shape, sizes = equation.invars[0].aval.shape, equation.outvars[0].aval.shape
    start = graph("Concat", *(graph.reshape(graph.cast(i, np.int64), [1]) for i in starts), axis=0)
    last = graph.sizes([whole - size for whole, size in zip(shape, sizes, strict=True)])
    start = graph("Min", graph("Max", start, 0), last)
    return graph("Slice", x, start, graph("Add", start, graph.sizes(sizes)))


def flip(graph: Graph, x: Value, axes: Sequence[int]) -> Value:
    backwards = [-1] * len(axes)
    return graph("Slice", x, backwards, [np.iinfo(np.int64).min] * len(axes), axes, backwards)


def _pad(graph: Graph, equation: Any, x: Value, filler: Value) -> Value:
    before, after, between = zip(*equation.params["padding_config"], strict=True)
    if any(between):
        raise NotImplementedError("padding between entries")
    return graph("Pad", x, graph.sizes([*before, *after]), filler)


def _split(graph: Graph, equation: Any, x: Value) -> list[Value]:
    sizes, axis = equation.params["sizes"], equation.params["axis"]
    return graph.several(len(sizes), "Split", x, graph.sizes(sizes), axis=axis)


def _stack(graph: Graph, equation: Any, *parts: Value) -> Value:
    axis = equation.params["axis"]
    return graph("Concat", *(graph.unsqueeze(x, [axis]) for x in parts), axis=axis)


def _unstack(graph: Graph, equation: Any, x: Value) -> list[Value]:
    axis = equation.params["axis"]
    return [graph("Gather", x, i, axis=axis) for i in range(len(equation.outvars))]


class _Windows:
    """The windows of a gather or a scatter, as rows of a matrix-like view of its operand.

    The axes that a window spans whole stay axes of a row. The others are flattened into one.

    Args:
        windows: The shape of the gather's result, or of the scatter's updates.
        numbers: JAX's dimension numbers, whose fields are in the same order for both.

    Attributes:
        rows: Each window entry's row, with windows moved inside the operand where they pass it.
        inside: Which windows needed no moving. It has the axes of `rows`.
        order: The axes of `windows`: first those of `rows`, then those of a row.
        operand_order: The same for the operand.
    """

    def __init__(
        self,
        graph: Graph,
        operand: Sequence[Size],
        windows: Sequence[Size],
        numbers: Any,
        at: Value,
    ) -> None:
        window_axes, collapsed, indexed, batched, batched_at = map(tuple, numbers)
        spanned = [axis for axis in range(len(operand)) if axis not in (*collapsed, *batched)]
        along = dict(zip(spanned, window_axes, strict=True))  # from an operand's axis to its own
        whole = [axis for axis in spanned if operand[axis] == windows[along[axis]]]
        flat = [axis for axis in range(len(operand)) if axis not in whole]
        outer = [axis for axis in range(len(windows)) if axis not in map(along.get, whole)]
        self.order, self.operand_order = [*outer, *(along[x] for x in whole)], [*flat, *whole]
        self.view = [math.prod(operand[x] for x in flat), *(operand[x] for x in whole)]

        at, self.inside, starts = graph.cast(at, np.int64), graph.constant(True), {}
        partial = [place for place, axis in enumerate(outer) if axis in window_axes]
        for place, axis in enumerate(indexed):
            start = graph.unsqueeze(graph("Gather", at, place, axis=-1), partial)
            last = operand[axis] - (windows[along[axis]] if axis in along else 1)
            starts[axis] = graph("Clip", start, 0, graph.size(last))
            self.inside = graph("And", self.inside, graph("Equal", start, starts[axis]))

        of_indices = [axis for axis in outer if axis not in window_axes]
        along |= {axis: of_indices[own] for axis, own in zip(batched, batched_at, strict=True)}
        rows = graph.constant(0)
        for axis in flat:
            rows = graph("Add", graph("Mul", rows, graph.size(operand[axis])), starts.get(axis, 0))
            if axis in along:
                offsets = graph.arange(windows[along[axis]], outer.index(along[axis]), len(outer))
                rows = graph("Add", rows, offsets)
        self.rows = graph("Expand", rows, graph.sizes([windows[axis] for axis in outer]))


def _gather(graph: Graph, equation: Any, x: Value, at: Value) -> Value:
    params, operand, output = equation.params, equation.invars[0].aval, equation.outvars[0].aval
    windows = _Windows(graph, operand.shape, output.shape, params["dimension_numbers"], at)
    matrix = graph.reshape(graph.transpose(x, windows.operand_order), windows.view)
    taken = graph("Gather", matrix, windows.rows)
    if params["mode"] == GatherScatterMode.FILL_OR_DROP:
        inside = graph.unsqueeze(windows.inside, range(1 - len(windows.view), 0))
        filler = graph.constant(params["fill_value"], output.dtype)
        taken = graph.where(inside, taken, filler, output.dtype)
    return graph.transpose(taken, np.argsort(windows.order).tolist())


def _scatter(how: str, graph: Graph, equation: Any, x: Value, at: Value, updates: Value) -> Value:
    params, (operand, _, given) = equation.params, (each.aval for each in equation.invars)
    windows = _Windows(graph, operand.shape, given.shape, params["dimension_numbers"], at)
    count, *row = windows.view
    rows, total = (
        windows.rows,
        math.prod(given.shape[x] for x in windows.order[: given.ndim - len(row)]),
    )
    if params["mode"] != GatherScatterMode.CLIP:  # what passes the operand goes to a spare row
        rows = graph("Where", windows.inside, rows, graph.size(count))
    spare = graph("Expand", graph.constant(0, operand.dtype), graph.sizes([1, *row]))
    matrix = graph.reshape(graph.transpose(x, windows.operand_order), windows.view)
    matrix = graph("Concat", matrix, spare, axis=0)
    updates = graph.reshape(graph.transpose(updates, windows.order), [total, *row])
    rows = graph("Expand", graph.reshape(rows, [total, *[1] * len(row)]), graph("Shape", updates))
    matrix = graph("ScatterElements", matrix, rows, updates, reduction=how)
    matrix = graph("Slice", matrix, [0], [-1])
    moved = graph.reshape(matrix, [operand.shape[axis] for axis in windows.operand_order])
    return graph.transpose(moved, np.argsort(windows.operand_order).tolist())


_SCATTERS = {"": "none", "-add": "add", "-mul": "mul", "-max": "max", "-min": "min"}
RULES: dict[str, Rule] = {
    **{f"scatter{name}": functools.partial(_scatter, how) for name, how in _SCATTERS.items()},
    "broadcast_in_dim": _broadcast,
    "concatenate": lambda graph, e, *parts: graph("Concat", *parts, axis=e.params["dimension"]),
    "dim_as_value": lambda graph, e: graph.cast(
        graph.size(e.params["dim"]), e.outvars[0].aval.dtype
    ),
    "dynamic_slice": _dynamic_slice,
    "gather": _gather,
    "iota": _iota,
    "pad": _pad,
    "reshape": _reshape,
    "rev": lambda graph, e, x: flip(graph, x, e.params["dimensions"]),
    "slice": _slice,
    "split": _split,
    "squeeze": lambda graph, e, x: graph.reshape(x, e.outvars[0].aval.shape),
    "stack": _stack,
    "tile": lambda graph, e, x: graph("Tile", x, graph.sizes(e.params["reps"])),
    "transpose": lambda graph, e, x: graph.transpose(x, e.params["permutation"]),
    "unstack": _unstack,
}
