"""The converter against JAX itself, where the models' own tests may not reach."""

import jax
import jax.numpy as jnp
import numpy as np
import onnx_ir as ir
import onnxruntime
import pytest

from refexp.export import to_onnx
from refexp.export.signature import Spec

INPUTS = {"x": Spec("float32", ("rows", "columns"), ""), "i": Spec("int32", ("rows",), "")}


def _running_sums(x, i):
    return jax.lax.scan(lambda s, row: (s + row, s * i[0]), 0 * x[0], x, reverse=True)[1]


# `i` has repeated entries, and some that pass either end.
FUNCTIONS = {
    "clipped rows": lambda x, i: x.at[i].get(mode="clip"),
    "filled columns": lambda x, i: x.at[:, i].get(mode="fill", fill_value=7),
    "batched gather": lambda x, i: jnp.take_along_axis(x, i[:, None], 1, mode="clip"),
    "windows": lambda x, i: jax.vmap(lambda j: jax.lax.dynamic_slice(x[:, 0], [j], [1]))(i),
    "strides": lambda x, i: x[::2, ::-1],
    "segment sums": lambda x, i: jax.ops.segment_sum(x, i, 3),
    "clipped maxima": lambda x, i: x.at[i, 0].max(x[:, -1], mode="clip"),
    "dropped update": lambda x, i: x.at[:, i[-1]].set(1.0, mode="drop"),
    "stable order": lambda x, i: jnp.argsort(jnp.floor(x)).astype(float),
    "first of the best": lambda x, i: (
        jax.lax.top_k(jnp.floor(x), 1)[1] + jnp.floor(x).argmax(0) / 9
    ),
    "remainders": lambda x, i: x + (i % 3 + i // 2)[:, None],
    "tiny chances": lambda x, i: jnp.expm1(jnp.log1p(-jax.nn.sigmoid(9 * x - 20))),
    "rounding": lambda x, i: x.astype(jnp.bfloat16).astype(float),
    "reverse scan": _running_sums,
    "branches": lambda x, i: jax.lax.cond(i.max() > 3, jnp.tanh, lambda y: y.cumsum(1), x),
}


def converted(function):
    outputs = {"y": Spec("float32", ("height", "width"), "")}
    model = to_onnx.convert(lambda _, x, i: function(x, i), (), INPUTS, outputs)
    return onnxruntime.InferenceSession(ir.to_proto(model).SerializeToString())


@pytest.mark.parametrize("name", FUNCTIONS)
def test_it_gives_what_jax_gives_at_any_size(name):
    session = converted(FUNCTIONS[name])
    for i, columns in (([2, 0, 2, -9, 8], 4), ([0], 1)):
        x = np.random.default_rng(0).standard_normal((len(i), columns), np.float32)
        inputs = {"x": x, "i": np.array(i, np.int32)}
        wanted = jax.jit(FUNCTIONS[name])(**inputs)
        np.testing.assert_allclose(session.run(None, inputs)[0], wanted, rtol=1e-5, strict=True)


def test_a_primitive_without_a_rule_is_named():
    with pytest.raises(NotImplementedError, match="atan2"):
        converted(lambda x, i: jnp.arctan2(x, x))
