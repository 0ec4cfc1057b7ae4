"""An ONNX graph under construction, whose sizes may be JAX's symbolic ones."""

import ast
import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
import onnx_ir as ir

Size = Any  # a number, or one of JAX's expressions in the inputs' open sizes
_SMALL = 64  # bytes, up to which equal constants are stored once
_OPERATORS = {ast.Add: "Add", ast.Sub: "Sub", ast.Mult: "Mul", ast.Pow: "Pow"}


def held_as(dtype: Any) -> ir.DataType:
    """ONNX Runtime has no bfloat16 arithmetic on a CPU, so such numbers are held in float32."""
    return ir.DataType.from_numpy(np.dtype(np.float32 if dtype == jnp.bfloat16 else dtype))


class Graph:
    """Calling it adds an operator. An input that is no value yet becomes a constant."""

    def __init__(self) -> None:
        self.nodes: list[ir.Node] = []
        self.initializers: list[ir.Value] = []
        self._scope, self._numbers = self.nodes, itertools.count()
        self._known: dict[Any, ir.Value] = {}  # small constants, sizes and shapes

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> ir.Value:
        return self.several(1, operator, *inputs, **attributes)[0]

    def several(self, count: int, operator: str, *inputs: Any, **attributes: Any) -> list[ir.Value]:
        """An operator with `count` outputs."""
        values = [x if x is None or isinstance(x, ir.Value) else self.constant(x) for x in inputs]
        outputs = [self.value() for _ in range(count)]
        self._scope.append(ir.node(operator, values, attributes, outputs=outputs))
        return outputs

    def value(self, dtype: Any = None) -> ir.Value:
        kind = None if dtype is None else ir.TensorType(held_as(dtype))
        return ir.Value(name=f"v{next(self._numbers)}", type=kind)

    def input(self, name: str, dtype: Any, shape: Sequence[str | int]) -> ir.Value:
        """An input of the model. It gives each open size that it names."""
        value = ir.Value(name=name, type=ir.TensorType(held_as(dtype)), shape=ir.Shape(shape))
        for axis, size in enumerate(shape):
            if isinstance(size, str) and size.isidentifier() and size not in self._known:
                self._known[size] = self("Gather", self("Shape", value), axis)
        return value

    def constant(self, numbers: Any, dtype: Any = None) -> ir.Value:
        """Python's own numbers become int64 and float32."""
        if dtype is None and isinstance(numbers, float | list | tuple):
            dtype = np.float32 if isinstance(numbers, float) else np.int64
        array = np.asarray(numbers, dtype)
        key = (array.dtype, array.shape, array.tobytes()) if array.nbytes <= _SMALL else object()
        if key not in self._known:
            value = self.value()
            value.const_value = tensor = ir.Tensor(np.asarray(array, order="C"), name=value.name)
            value.type, value.shape = ir.TensorType(tensor.dtype), tensor.shape
            self.initializers.append(value)
            with self._within(self.nodes):
                is_halved = array.dtype == jnp.bfloat16
                self._known[key] = self.cast(value, np.float32) if is_halved else value
        return self._known[key]

    def cast(self, x: ir.Value, dtype: Any) -> ir.Value:
        if dtype == jnp.bfloat16:
            x = self("Cast", x, to=ir.DataType.BFLOAT16)
        return self("Cast", x, to=held_as(dtype))

    def size(self, size: Size) -> ir.Value:
        """An int64 scalar."""
        text = str(size)
        if text not in self._known:
            with self._within(self.nodes):
                tree = ast.parse(text.replace("^", "**"), mode="eval")
                self._known[text] = self._evaluate(tree.body)
        return self._known[text]

    def sizes(self, sizes: Sequence[Size]) -> ir.Value:
        """An int64 vector, such as a shape."""
        if all(isinstance(size, int | np.integer) for size in sizes):
            return self.constant(tuple(sizes))
        key = tuple(map(str, sizes))
        if key not in self._known:
            with self._within(self.nodes):
                parts = [self("Unsqueeze", self.size(size), [0]) for size in sizes]
                self._known[key] = self("Concat", *parts, axis=0)
        return self._known[key]

    def reshape(self, x: ir.Value, shape: Sequence[Size]) -> ir.Value:
        return self("Reshape", x, self.sizes(shape), allowzero=1)

    def transpose(self, x: ir.Value, axes: Sequence[int]) -> ir.Value:
        axes = list(map(int, axes))
        return x if axes == sorted(axes) else self("Transpose", x, perm=axes)

    def unsqueeze(self, x: ir.Value, axes: Sequence[int]) -> ir.Value:
        return self("Unsqueeze", x, list(axes)) if axes else x

    def arange(self, size: Size, axis: int, rank: int) -> ir.Value:
        """0, 1, ... in int64, along one of `rank` axes."""
        numbers = self("Range", 0, self.size(size), 1)
        return self.unsqueeze(numbers, [other for other in range(rank) if other != axis])

    def where(self, condition: ir.Value, x: ir.Value, y: ir.Value, dtype: Any) -> ir.Value:
        if dtype == np.bool_:  # which ONNX Runtime's own operator does not take
            return self("Or", self("And", condition, x), self("And", self("Not", condition), y))
        return self("Where", condition, x, y)

    @contextlib.contextmanager
    def subgraph(self, *inputs: ir.Value) -> Iterator[ir.Graph]:
        """Operators go into the graph that this yields. The caller gives it its `output`s."""
        graph, nodes = ir.Graph(inputs, [], nodes=[], name=f"g{next(self._numbers)}"), list[Any]()
        with self._within(nodes):
            yield graph
        graph.extend(nodes)

    def output(self, x: ir.Value, dtype: Any) -> ir.Value:
        """A graph's outputs must be its own values, each with a type."""
        copy = self("Identity", x)
        copy.type = ir.TensorType(held_as(dtype))
        return copy

    @contextlib.contextmanager
    def _within(self, nodes: list[ir.Node]) -> Iterator[None]:
        outer, self._scope = self._scope, nodes
        yield
        self._scope = outer

    def _evaluate(self, expression: ast.expr) -> ir.Value:
        """A size as JAX prints it, which is the form that `jax.export.symbolic_shape` reads."""
        match expression:
            case ast.Constant(number):
                return self.constant(number, np.int64)
            case ast.Name(name):
                return self._known[name]
            case ast.UnaryOp(ast.USub(), x):
                return self("Neg", self._evaluate(x))
            case ast.BinOp(x, operator, y):
                return self(_OPERATORS[type(operator)], self._evaluate(x), self._evaluate(y))
            case ast.Call(ast.Name("floordiv"), arguments):
                a, b = map(self._evaluate, arguments)
                return self("Div", self("Sub", a, self("Mod", a, b)), b)
            case ast.Call(ast.Name("mod" | "max" | "min" as name), arguments):
                return self(name.title(), *map(self._evaluate, arguments))
        raise NotImplementedError(f"the size {ast.unparse(expression)}")
