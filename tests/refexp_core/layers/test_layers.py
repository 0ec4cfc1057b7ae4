import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.test_util import check_grads

from refexp_core.layers import (
    BatchNorm,
    Dropout,
    Linear,
    Phrases,
    Repeated,
    masked_softmax,
    matmul,
    products_in,
    unit_length,
)
from refexp_core.layers.recurrent import LSTM
from tests.scenes import make_scene, tiny

KEY = jax.random.key(0)
X = np.random.default_rng(0).normal(3, 2, (6, 4)).astype(np.float32)


def normalise(x, counted):
    variables = BatchNorm().init(KEY, x, counted, train=False)
    y, changed = BatchNorm().apply(variables, x, counted, train=True, mutable=["batch_stats"])
    return np.asarray(y), changed["batch_stats"]


def test_batch_norm_keeps_padding_out_of_its_statistics():
    real = X[:4]
    y, statistics = normalise(np.vstack([real, 1e4 * X[4:]]), np.arange(6) < 4)
    np.testing.assert_allclose(
        y[:4], (real - real.mean(0)) / np.sqrt(real.var(0) + 1e-5), atol=1e-5
    )
    np.testing.assert_allclose(statistics["mean"], 0.1 * real.mean(0), rtol=1e-5)
    np.testing.assert_allclose(statistics["variance"], 0.9 + 0.1 * real.var(0, ddof=1), rtol=1e-5)


@pytest.mark.parametrize("count", [0, 1])
def test_batch_norm_learns_nothing_from_fewer_than_two_rows(count):
    y, statistics = normalise(X, np.arange(6) < count)
    np.testing.assert_allclose(y, X, rtol=1e-4)
    assert not statistics["mean"].any()


def test_dropout_drops_its_share_and_keeps_the_mean():
    y = np.asarray(Dropout(0.2).apply({}, np.ones((400, 51)), train=True, rngs={"dropout": KEY}))
    assert (y == 0).mean() == pytest.approx(0.2, abs=0.01)
    assert y.max() == pytest.approx(1.25)
    assert abs(np.corrcoef(y[:, :25].ravel(), y[:, 26:].ravel())[0, 1]) < 0.05


def test_padding_has_finite_values_and_gradients():
    zeros = np.zeros(3, np.float32)
    assert not masked_softmax(zeros, zeros > 0).any()
    assert np.isfinite(jax.grad(lambda x: unit_length(x).sum())(zeros)).all()


def test_function_words_get_attention_only_where_there_is_nothing_else():
    batch, _ = tiny("sgmn").batch([make_scene("s", 2, ["the red cube", "the"])])
    assert Phrases(batch).attendable.tolist() == [[False, True, True], [True, False, False]]


@pytest.mark.parametrize("reverse", [False, True])
def test_the_gradient_of_the_lstm_agrees_with_finite_differences(reverse):
    random = np.random.default_rng(0)
    resets = np.array([[1, 0, 0, 1, 0], [1, 0, 1, 1, 0]], bool).T  # several phrases in each lane
    lstm = LSTM(3, reverse)
    with jax.enable_x64():
        words = random.normal(size=(resets.size, 4))
        shapes = jax.eval_shape(lambda: lstm.init(KEY, (words,), resets))
        weights = jax.tree.map(lambda x: random.normal(size=x.shape), shapes)
        states = jax.jit(lambda weights, words: lstm.apply(weights, (words,), resets))
        check_grads(states, (weights, words), order=1, modes=["rev"], atol=1e-6, rtol=1e-6)


@pytest.mark.parametrize(("rows", "size", "width"), [(70, 48, 40), (1, 5, 8), (9, 3, 1)])
def test_a_bfloat16_product_and_its_gradients_are_exact_on_small_integers(rows, size, width):
    random = np.random.default_rng(0)
    shapes = [(2, rows, size), (size, width), (2, rows, width)]
    x, y, d = (random.integers(-4, 5, shape).astype(np.float32) for shape in shapes)

    def with_gradients(x, d):
        product, backward = jax.vjp(matmul, x, y)
        return product, *backward(d)

    with products_in("bfloat16"):
        found = jax.jit(jax.vmap(with_gradients))(x, d), with_gradients(x[0], d[0])
    for batched, alone, wanted in zip(*found, (x @ y, d @ y.T, x.mT @ d), strict=True):
        np.testing.assert_array_equal(batched, wanted)
        np.testing.assert_array_equal(alone, wanted[0])


def test_a_deferred_layer_has_the_results_and_gradients_of_a_built_one():
    class Twice(nn.Module):
        @nn.compact
        def __call__(self):
            repeated = Repeated(X[:2], np.array([0, 1, 1, 0, 1, 1]))
            return jnp.square(Linear(3)(Linear(8).deferred(repeated, X[:, :2]))).sum()

    variables = Twice().init(KEY)
    built = jax.jit(jax.value_and_grad(Twice().apply))(variables)
    with products_in("bfloat16"):
        deferred = jax.jit(jax.value_and_grad(Twice().apply))(variables)
    for found, wanted in zip(jax.tree.leaves(deferred), jax.tree.leaves(built), strict=True):
        np.testing.assert_allclose(found, wanted, atol=0.02 * abs(wanted).max())
