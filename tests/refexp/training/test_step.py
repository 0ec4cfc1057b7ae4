import os
import re
import subprocess
import sys

import jax
import numpy as np
import optax
import pytest

from refexp.checkpoints import Progress
from refexp.devices import Devices
from refexp.optimizer import make_schedule
from refexp.training.loop import after_validation
from refexp.training.step import Clock, loss_and_gradients, make_state, make_train_step
from refexp_core.batching.plans import TrainingPlan
from tests.scenes import ALL_MODELS, batcher_of, make_scenes, tiny, tiny_config


def batches_of(name, count):
    """Seven images, so that with eight devices one has nothing to do."""
    batcher = batcher_of(tiny(name).run, make_scenes(7))
    plan = TrainingPlan(batcher, count, seed=0, images=7, group_size=0, pairs=0)
    return [plan.batch(shard) for shard in range(count)]


def step_and_arguments(name, count, **fields):
    model, devices = tiny(name), Devices(jax.devices()[:count])
    recipe = model.config.train.copy_and_resolve_references()
    recipe.update(fields)
    batches = devices.distribute(batches_of(name, count * recipe.micro_batches))
    state = devices.replicate(make_state(recipe, model.variables))
    return make_train_step(model.model, recipe, devices), (state, batches, Clock(0, 12, 1e-3, 0))


def step_on(name, count, **fields):
    step, arguments = step_and_arguments(name, count, **fields)
    return jax.device_get(step(*arguments)[:2])


def first_moments(state):
    return optax.tree.get(state.optimizer, "mu")


def flat(tree):
    return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(tree)])


def compare_eight_devices_with_one(name):
    assert jax.device_count() == 8
    (one, one_loss), (eight, eight_loss) = step_on(name, 1), step_on(name, 8)
    assert eight_loss == pytest.approx(one_loss, abs=1e-5)

    def assert_close(a, b):
        np.testing.assert_allclose(a, b, atol=2e-6, rtol=1e-4)

    def assert_same_update(a, b, moment):
        # Adam turns the rounding noise of a gradient that should be zero into a whole step.
        assert_close(a[abs(moment) > 1e-5], b[abs(moment) > 1e-5])

    moments = first_moments(one)
    assert sum((abs(moment) > 1e-5).sum() for moment in jax.tree.leaves(moments)) > 1000
    jax.tree.map(assert_close, first_moments(eight), moments)
    jax.tree.map(assert_close, eight.variables["batch_stats"], one.variables["batch_stats"])
    jax.tree.map(assert_same_update, eight.variables["params"], one.variables["params"], moments)


@pytest.mark.parametrize(
    "name", ["mganet", *(pytest.param(name, marks=pytest.mark.slow) for name in ("sgmn", "logic"))]
)
def test_a_step_on_eight_devices_equals_the_step_on_one(name):
    script = (
        f"import runpy; runpy.run_path({__file__!r})['compare_eight_devices_with_one']({name!r})"
    )
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "8", "JAX_PLATFORMS": "cpu"}
    result = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


def test_micro_batches_add_up_to_the_gradient_of_the_mean_loss():
    model, parts = tiny("cnn"), batches_of("cnn", 3)
    counts = [part.expression_mask.sum() for part in parts]
    assert len(set(counts)) > 1
    differentiate = jax.jit(loss_and_gradients, static_argnums=0)
    variables, loss, gradient = model.variables, 0, 0
    for part, count in zip(parts, counts, strict=True):
        own = differentiate(model.model, variables, part, jax.random.key(0))
        loss += float(own[0]) * count / sum(counts)
        gradient += flat(own[1]) * count / sum(counts)
        variables = variables | own[2]

    state, accumulated = step_on("cnn", 1, micro_batches=3, clip_value=0.0, beta1=0.0)
    assert accumulated == pytest.approx(loss, abs=1e-5)
    np.testing.assert_allclose(flat(first_moments(state)), gradient, atol=1e-5)
    statistics = (flat(tree["batch_stats"]) for tree in (state.variables, variables))
    np.testing.assert_allclose(*statistics, rtol=1e-5, atol=1e-6)


def test_a_bfloat16_step_is_near_the_float32_one_and_keeps_float32_weights():
    (exact, exact_loss), (rounded, rounded_loss) = (
        step_on("cnn_lstm", 1, precision=name, clip_value=0.0) for name in ("float32", "bfloat16")
    )
    assert rounded_loss == pytest.approx(exact_loss, rel=0.02)
    wanted, gradient = flat(first_moments(exact)), flat(first_moments(rounded))
    assert 1e-4 < np.linalg.norm(gradient - wanted) / np.linalg.norm(wanted) < 0.2
    assert {leaf.dtype.name for leaf in jax.tree.leaves(rounded)} == {"float32", "int32"}


@pytest.mark.parametrize(
    ("name", "precision", "micro_batches"),
    [("mganet", "bfloat16", 1), ("sgmn", "float32", 1), ("logic", "bfloat16", 2)],
)
def test_the_step_lowers_for_gpu_and_tpu(name, precision, micro_batches):
    step, arguments = step_and_arguments(name, 1, precision=precision, micro_batches=micro_batches)
    traced = step.trace(*arguments)
    for platform in ("cuda", "tpu"):
        code = traced.lower(lowering_platforms=(platform,)).as_text()
        rounded = set(re.findall(r"stablehlo\.(\w+).*bf16", code))
        assert ("dot_general" in rounded) == (precision == "bfloat16")
        assert rounded <= {"convert", "dot_general", "reshape", "transpose", "while", "return"}


def precisions_of_products(traced):
    code = traced.lower(lowering_platforms=("cuda",)).as_text()
    products = re.findall(r"stablehlo\.dot_general.*", code)
    return {(re.findall(r"precision = \[(\w+)", line) or ["DEFAULT"])[0] for line in products}


@pytest.mark.parametrize("name", ALL_MODELS)
def test_float32_is_float32_on_an_accelerator(name):
    model = tiny(name)
    batch, _ = model.batch(make_scenes(3))
    assert precisions_of_products(model.apply.trace(model.variables, batch)) == {"HIGHEST"}


@pytest.mark.parametrize(
    ("precision", "wanted"), [("float32", "HIGHEST"), ("tensorfloat32", "HIGH")]
)
def test_a_step_has_the_precision_that_it_is_given(precision, wanted):
    step, arguments = step_and_arguments("mganet", 1, precision=precision)
    assert precisions_of_products(step.trace(*arguments)) == {wanted}


def test_cosine_schedule_warms_up_and_falls():
    recipe = tiny_config().train
    recipe.update(schedule="cosine", warmup_steps=3)
    rates = [float(make_schedule(recipe, 2.0, 100)(step)) for step in (0, 50, 99)]
    assert rates == pytest.approx([0.5, 1.0, 0.0], abs=1e-3)


def test_the_rate_is_cut_after_three_validations_without_a_better_score():
    progress, cuts = Progress(), []
    for score in (0.5, 0.4, 0.6, 0.6, 0.5, 0.5, 0.5):
        progress = after_validation(progress, score, patience=3)
        cuts.append(progress.rate_cuts)
    assert cuts == [0, 0, 0, 0, 0, 1, 1]
