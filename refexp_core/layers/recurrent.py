"""PyTorch's LSTM and GRU, with its gate order and its two biases."""

import functools
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from refexp_core.layers.feedforward import Linear, uniform
from refexp_core.layers.phrases import Phrases
from refexp_core.layers.precision import factor, matmul, transposed
from refexp_core.layers.rows import Repeated


class GRUCell(nn.Module):
    """Gates in the order reset, update, new."""

    @nn.compact
    def __call__(
        self, x: Float[Array, "rows size"], state: Float[Array, "rows width"]
    ) -> Float[Array, "rows width"]:
        width = state.shape[-1]
        x_r, x_z, x_n = jnp.split(Linear(3 * width, fan=width, name="input")(x), 3, -1)
        h_r, h_z, h_n = jnp.split(Linear(3 * width, fan=width, name="hidden")(state), 3, -1)
        new = jnp.tanh(x_n + _sigmoid(x_r + h_r) * h_n)
        return new + _sigmoid(x_z + h_z) * (state - new)


class BiLSTM(nn.Module):
    """Returns the last layer's forward and backward states, for every slot."""

    width: int
    layers: int = 1

    @nn.compact
    def __call__(
        self, words: Float[Array, "slots size"] | Repeated, phrases: Phrases
    ) -> tuple[Float[Array, "slots width"], Float[Array, "slots width"]]:
        inputs: tuple[Array | Repeated, ...] = (words,)
        for layer in range(1, self.layers + 1):
            forward = LSTM(self.width, False, name=f"forward_{layer}")(inputs, phrases.starts)
            backward = LSTM(self.width, True, name=f"backward_{layer}")(inputs, phrases.ends)
            inputs = (forward, backward)
        return forward, backward


class LSTM(nn.Module):
    """One direction of one layer. Gates in the order input, forget, candidate, output."""

    width: int
    reverse: bool

    @nn.compact
    def __call__(
        self, inputs: tuple[Array | Repeated, ...], resets: Bool[Array, "length lanes"]
    ) -> Float[Array, "slots width"]:
        gates = 4 * self.width
        kernel = self.param("hidden_kernel", uniform(self.width), (self.width, gates))
        bias = self.param("hidden_bias", uniform(self.width), (gates,))
        # The inputs' share of the gates is one large product, outside the recurrence.
        drive = Linear(gates, fan=self.width, name="input")(*inputs) + bias
        keep = 1.0 - resets[..., None]
        states = _recur(self.reverse, drive.reshape(*resets.shape, gates), kernel, keep)
        return states.reshape(resets.size, self.width)


def _sigmoid(x: Array) -> Array:
    """By way of tanh, which XLA computes faster than an exponential and a division."""
    return 0.5 * jnp.tanh(0.5 * x) + 0.5


def _activate(gates: Array) -> Array:
    """Each gate's activation, as one pass over all four."""
    width = gates.shape[-1] // 4
    half = jnp.repeat(jnp.array([0.5, 0.5, 1.0, 0.5]), width)
    return half * jnp.tanh(half * gates) + (1 - half)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _recur(reverse: bool, drive: Array, kernel: Array, keep: Array) -> Array:
    """The hidden states `[length, lanes, width]`. Where `keep` is 0, a lane starts afresh."""
    return _recur_and_record(reverse, drive, kernel, keep)[0]


def _recur_and_record(
    reverse: bool, drive: Array, kernel: Array, keep: Array
) -> tuple[Array, tuple]:
    kernel = factor(kernel)

    def step(state: tuple[Array, Array], now: tuple[Array, Array]) -> tuple[Any, Any]:
        drive, keep = now
        hidden_before, cell_before = state[0] * keep, state[1] * keep
        gates = _activate(drive + matmul(hidden_before, kernel))
        i, f, g, o = jnp.split(gates, 4, -1)
        cell = f * cell_before + i * g
        hidden = o * jnp.tanh(cell)
        # Recorded apart, the gates are read back faster than as slices of one array.
        return (hidden, cell), (hidden, (i, f, g, o), hidden_before, cell_before)

    zeros = jnp.zeros((drive.shape[1], kernel.shape[0]), drive.dtype)
    _, (hidden, *record) = jax.lax.scan(step, (zeros, zeros), (drive, keep), reverse=reverse)
    return hidden, (kernel, keep, *record)


def _recur_backward(reverse: bool, record: tuple, d_states: Array) -> tuple:
    """As autodiff would, but the kernel's gradient is one product after the loop."""
    kernel, keep, gates, hidden_before, cell_before = record
    kernel_t = transposed(kernel)

    def step(d_state: tuple[Array, Array], now: tuple) -> tuple[Any, Array]:
        d_output, (i, f, g, o), cell_before, keep = now
        squashed = jnp.tanh(f * cell_before + i * g)
        d_hidden = d_state[0] + d_output
        d_cell = d_state[1] + d_hidden * o * (1 - squashed**2)
        d_i, d_f = d_cell * g * i * (1 - i), d_cell * cell_before * f * (1 - f)
        d_g, d_o = d_cell * i * (1 - g**2), d_hidden * squashed * o * (1 - o)
        d_drive = jnp.concatenate([d_i, d_f, d_g, d_o], -1)
        return (matmul(d_drive, kernel_t) * keep, d_cell * f * keep), d_drive

    zeros = jnp.zeros_like(d_states[0])
    steps = (d_states, gates, cell_before, keep)
    _, d_drive = jax.lax.scan(step, (zeros, zeros), steps, reverse=not reverse)
    rows = keep.size
    d_kernel = matmul(transposed(hidden_before.reshape(rows, -1)), d_drive.reshape(rows, -1))
    return d_drive, d_kernel, None


_recur.defvjp(_recur_and_record, _recur_backward)
