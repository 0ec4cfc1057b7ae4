"""One step of the optimiser on all devices, and the state that it changes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from ml_collections import ConfigDict

from refexp import migrations
from refexp.devices import Devices
from refexp.optimizer import check_parts, make_optimizer, make_schedule, rate_multiples
from refexp_core.batch import Batch
from refexp_core.layers import DEVICE_AXIS, sum_over_devices
from refexp_core.layers.precision import products_in
from refexp_core.model import Model


class State(NamedTuple):
    variables: dict[str, Any]  # params and batch_stats
    optimizer: optax.OptState

    def stored_optimizer(self) -> dict[str, Any]:
        """Its arrays by their paths, as a checkpoint holds them."""
        paths = jax.tree.leaves_with_path(self.optimizer)
        return {jax.tree_util.keystr(path, simple=True, separator="."): x for path, x in paths}


class Clock(NamedTuple):
    """Where a step stands. These are arguments, so that another seed or length compiles nothing."""

    step: Any  # counted from 0
    total_steps: Any
    peak_rate: Any
    seed: Any


def make_state(
    recipe: ConfigDict, variables: dict[str, Any], stored: dict[str, Any] | None = None
) -> State:
    """With a new optimiser, or with a checkpoint's."""
    params = variables["params"]
    check_parts(recipe, params)
    shapes = jax.eval_shape(make_optimizer(recipe, params, 1.0).init, params)
    new = State(variables, jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes))
    if stored is None:
        return new
    if migrations.is_bare_adam(stored):
        return State(variables, migrations.upgraded_optimizer(stored, new.optimizer))
    arrays = [stored[path] for path in new.stored_optimizer()]
    return State(variables, jax.tree.unflatten(jax.tree.structure(shapes), arrays))


def loss_and_gradients(
    model: Model, variables: dict[str, Any], batch: Batch, key: jax.Array, count: Any = None
) -> tuple[jax.Array, Any, dict[str, Any]]:
    """The batch's part in the mean loss of `count` expressions, its gradients, and new statistics.

    By default the batch's own expressions are counted.
    """
    count = batch.expression_mask.sum() if count is None else count

    def part_of_loss(params: Any) -> tuple[jax.Array, Any]:
        output, statistics = model.apply(
            variables | {"params": params},
            batch,
            train=True,
            mutable=["batch_stats"],
            rngs={"dropout": key},
        )
        losses = jnp.where(batch.expression_mask, model.loss(output, batch), 0)
        return losses.sum() / count, statistics

    differentiate = jax.value_and_grad(part_of_loss, has_aux=True)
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
    model: Model, recipe: ConfigDict, devices: Devices
) -> Callable[[State, Batch, Clock], tuple[State, jax.Array, jax.Array]]:
    """`(state, batches, clock) -> (state, loss, learning rate)`. The old state is used up."""

    def on_each_device(shared: tuple[State, Clock], batches: Batch) -> tuple:
        (variables, optimizer), clock = shared
        key = jax.random.fold_in(jax.random.key(clock.seed), clock.step)
        with products_in(recipe.precision):
            loss, gradients, statistics = _accumulate(model, variables, batches, key)
        rate = make_schedule(recipe, clock.peak_rate, clock.total_steps)(clock.step)
        params = variables["params"]
        updates, optimizer = make_optimizer(recipe, params, rate).update(
            gradients, optimizer, params
        )
        changed = {"params": optax.apply_updates(params, updates)}
        for name, tree in statistics.items():  # a frozen part keeps its statistics too
            trains = rate_multiples(recipe, tree)
            changed[name] = jax.tree.map(
                lambda t, new, old: new if t else old, trains, tree, variables[name]
            )
        return State(variables | changed, optimizer), loss, rate

    parallel = devices.jointly(on_each_device)
    return jax.jit(
        lambda state, batches, clock: parallel((state, clock), batches), donate_argnums=0
    )
