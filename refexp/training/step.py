"""One step of Adam on all devices."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from refexp.checkpoints import Progress
from refexp.devices import Devices
from refexp.settings import TrainSettings
from refexp_core.batch import Batch
from refexp_core.layers import DEVICE_AXIS, sum_over_devices
from refexp_core.layers.precision import products_in
from refexp_core.model import Model


class State(NamedTuple):
    variables: dict[str, Any]  # params and batch_stats
    optimizer: dict[str, Any]  # Adam's count, mu and nu


def initial_state(variables: dict[str, Any]) -> State:
    mu, nu = (jax.tree.map(np.zeros_like, variables["params"]) for _ in range(2))
    return State(variables, {"count": np.zeros((), np.int32), "mu": mu, "nu": nu})


def loss_and_gradients(
    model: Model, variables: dict[str, Any], batch: Batch, key: jax.Array, count: Any = None
) -> tuple[jax.Array, Any, dict[str, Any]]:
    """The batch's part in the mean loss of `count` expressions, its gradients, and new statistics.

    By default the batch's own expressions are counted.
    """
    count = batch.expression_mask.sum() if count is None else count

    def share_of_loss(params: Any) -> tuple[jax.Array, Any]:
        output, statistics = model.apply(
            variables | {"params": params},
            batch,
            train=True,
            mutable=["batch_stats"],
            rngs={"dropout": key},
        )
        losses = jnp.where(batch.expression_mask, model.loss(output, batch), 0)
        return losses.sum() / count, statistics

    differentiate = jax.value_and_grad(share_of_loss, has_aux=True)
    (loss, statistics), gradients = differentiate(variables["params"])
    return loss, gradients, statistics


def _accumulate(
    model: Model, variables: dict[str, Any], batches: Batch, key: jax.Array
) -> tuple[jax.Array, Any, dict[str, Any]]:
    """`loss_and_gradients` of all devices' micro-batches, which each takes one after another."""
    parts, count = len(batches.tokens), sum_over_devices(batches.expression_mask.sum())

    def of_part(part: Any, statistics: dict[str, Any]) -> tuple[jax.Array, Any, dict[str, Any]]:
        batch = jax.tree.map(lambda x: x[part], batches)
        own_key = jax.random.fold_in(key, jax.lax.axis_index(DEVICE_AXIS) * parts + part)
        return loss_and_gradients(model, variables | statistics, batch, own_key, count)

    def add_part(part: Any, sums: tuple) -> tuple:
        loss, gradients, statistics = of_part(part, sums[2])
        return sums[0] + loss, jax.tree.map(jnp.add, sums[1], gradients), statistics

    if parts == 1:  # spares a pass over all the gradients
        loss, gradients, statistics = of_part(0, {})
    else:
        statistics = {name: tree for name, tree in variables.items() if name != "params"}
        zeros = (jnp.zeros(()), jax.tree.map(jnp.zeros_like, variables["params"]), statistics)
        loss, gradients, statistics = jax.lax.fori_loop(0, parts, add_part, zeros)
    return sum_over_devices(loss), sum_over_devices(gradients), statistics


def make_train_step(
    model: Model, recipe: TrainSettings, devices: Devices
) -> Callable[[State, Batch, float, int], tuple[State, jax.Array]]:
    """`(state, batches, learning rate, seed) -> (state, loss)`. The old state is used up."""
    adam = optax.scale_by_adam(recipe.beta1, recipe.beta2)

    def on_each_device(shared: tuple[State, Any, Any], batches: Batch) -> tuple[State, jax.Array]:
        (variables, optimizer), rate, seed = shared
        key = jax.random.fold_in(jax.random.key(seed), optimizer["count"])
        with products_in(recipe.precision):
            loss, gradients, statistics = _accumulate(model, variables, batches, key)
        if recipe.clip_value:
            gradients, _ = optax.clip(recipe.clip_value).update(gradients, optax.EmptyState())
        updates, moments = adam.update(gradients, optax.ScaleByAdamState(**optimizer))

        def descend(weight: jax.Array, update: jax.Array) -> jax.Array:
            decays = recipe.weight_decay and weight.ndim > 1  # not biases and scales
            return weight - rate * (update + recipe.weight_decay * weight if decays else update)

        params = jax.tree.map(descend, variables["params"], updates)
        return State({**variables, **statistics, "params": params}, moments._asdict()), loss

    parallel = devices.jointly(on_each_device)
    return jax.jit(
        lambda state, batches, rate, seed: parallel((state, rate, seed), batches), donate_argnums=0
    )


def learning_rate(recipe: TrainSettings, progress: Progress, total_steps: int) -> float:
    """The rate of the step after `progress`."""
    rate = recipe.learning_rate * min(1, (progress.step + 1) / (recipe.warmup_steps + 1))
    if recipe.schedule == "cosine":
        return rate * (1 + math.cos(math.pi * progress.step / total_steps)) / 2
    if recipe.schedule == "plateau":
        return rate * 0.1**progress.rate_cuts
    return rate
