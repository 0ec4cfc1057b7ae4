import dataclasses
import subprocess
import sys
from functools import partial
from pathlib import Path

import jax
import numpy as np
import pytest

from refexp.data import Data, training_plan
from refexp_core.batching.plans import EvaluationPlan
from refexp_core.scene import Expression, make_scene
from tests.data_pipelines.made_up import LEFT, config_of


def make_plan(model, shards):
    """Ten images of 2 to 11 objects, with 100 expressions each."""
    texts = [f"{'big ' * (n % 7)}cup{' on a table' * (n % 3)}" for n in range(100)]
    scenes = []
    for count in range(2, 12):
        features = np.random.default_rng(count).random((count, 3))
        scene = make_scene(str(count), (200, 100), [LEFT] * count, features=features)
        said = (Expression(f"{count}.{n}", text, (n % count,)) for n, text in enumerate(texts))
        scenes.append(dataclasses.replace(scene, expressions=tuple(said)))
    recipe = {"images_per_batch": 8, "expressions_per_image": 2}
    data = Data(config_of({"dataset": "custom", "features": "release"}, model, train=recipe))
    training = data.training(scenes)
    return training_plan(data.new_run(training), training, shards)


def assert_batches(dataset, plan, indices):
    for batch, index in zip(dataset.as_numpy_iterator(), indices, strict=True):
        jax.tree.map(partial(np.testing.assert_array_equal, strict=True), batch, plan.batch(index))


@pytest.mark.parametrize("model", ["mganet", "logic"])
def test_hosts_get_their_own_shards_of_the_plans_steps(model):
    from data_pipelines.pipeline import batches

    plan = make_plan(model, shards=4)
    assert_batches(batches(plan, 3).take(9), plan, range(12, 21))
    assert_batches(batches(plan, 3, hosts=2, host=0).take(5), plan, [12, 13, 16, 17, 20])
    assert_batches(batches(plan, 3, hosts=2, host=1).take(5), plan, [14, 15, 18, 19, 22])

    once = EvaluationPlan(plan.batcher, 2)
    assert_batches(batches(once), once, range(6))
    assert_batches(batches(once, hosts=2, host=1), once, [1, 3, 5])


def test_a_process_that_abandons_the_endless_dataset_exits_cleanly():
    program = """
import time
from data_pipelines.pipeline import batches
from tests.data_pipelines.test_pipeline import make_plan

plan = make_plan("logic", 1)
load = plan.batch
plan.batch = lambda index: time.sleep(0.2) or load(index)  # threads are at work at the exit
iterator = iter(batches(plan))
print(int(next(iterator).expression_mask.numpy().sum()))
"""
    options = {"capture_output": True, "text": True, "timeout": 120}
    done = subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parents[2], **options)
    assert (done.returncode, done.stdout) == (0, "16\n"), done.stderr
    assert "Traceback" not in done.stderr
