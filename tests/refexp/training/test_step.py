import os
import subprocess
import sys

import jax
import numpy as np
import pytest

from refexp.checkpoints import Progress
from refexp.devices import Devices
from refexp.settings import TrainSettings
from refexp.training.loop import after_validation
from refexp.training.step import initial_state, learning_rate, make_train_step
from refexp_core.batching.shapes import least_shape
from refexp_core.batching.share import Group
from tests.scenes import make_scenes, tiny


def step_on(name, count):
    """Seven images, so that with eight devices one has nothing to do."""
    model, devices = tiny(name), Devices(jax.devices()[:count])
    batcher = model.run.batcher(count)
    shares = batcher.split([Group(scene, scene.expressions) for scene in make_scenes(7)])
    batch = devices.distribute(batcher.pad(shares, least_shape(shares)).batches)
    step = make_train_step(model.model, model.settings.train, devices)
    return jax.device_get(step(devices.replicate(initial_state(model.variables)), batch, 1e-3, 0))


def compare_eight_devices_with_one(name):
    assert jax.device_count() == 8
    (one, one_loss), (eight, eight_loss) = step_on(name, 1), step_on(name, 8)
    assert eight_loss == pytest.approx(one_loss, abs=1e-5)

    def assert_close(a, b):
        np.testing.assert_allclose(a, b, atol=2e-6, rtol=1e-4)

    def assert_same_update(a, b, moment):
        # Adam turns the rounding noise of a gradient that should be zero into a whole step.
        assert_close(a[abs(moment) > 1e-5], b[abs(moment) > 1e-5])

    moments = one.optimizer["mu"]
    assert sum((abs(moment) > 1e-5).sum() for moment in jax.tree.leaves(moments)) > 1000
    jax.tree.map(assert_close, eight.optimizer["mu"], moments)
    jax.tree.map(assert_close, eight.variables["batch_stats"], one.variables["batch_stats"])
    jax.tree.map(assert_same_update, eight.variables["params"], one.variables["params"], moments)


@pytest.mark.parametrize(
    "name", ["mganet", *(pytest.param(name, marks=pytest.mark.slow) for name in ("sgmn", "logic"))]
)
def test_a_step_on_eight_devices_equals_the_step_on_one(name):
    script = f"import runpy; runpy.run_path({__file__!r})['compare_eight_devices_with_one']({name!r})"
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "8", "JAX_PLATFORMS": "cpu"}
    result = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


def test_cosine_schedule_warms_up_and_falls():
    recipe = TrainSettings(learning_rate=2.0, schedule="cosine", warmup_steps=3)
    rates = [learning_rate(recipe, Progress(step), 100) for step in (0, 50, 99)]
    assert rates == pytest.approx([0.5, 1.0, 0.0], abs=1e-3)


def test_the_rate_is_cut_after_three_validations_without_a_better_score():
    recipe, progress, rates = TrainSettings(learning_rate=1.0, schedule="plateau"), Progress(), []
    for score in (0.5, 0.4, 0.6, 0.6, 0.5, 0.5, 0.5):
        progress = after_validation(progress, score, patience=3)
        rates.append(learning_rate(recipe, progress, 100))
    assert rates == pytest.approx([1, 1, 1, 1, 1, 0.1, 0.1])
