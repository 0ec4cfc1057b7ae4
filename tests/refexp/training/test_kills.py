"""Twenty kills of `train` and twenty of `prepare`, at random moments."""

import multiprocessing
import random
import shutil
import signal
import time

import numpy as np
import pytest

import refexp
from data_pipelines.prepare import load_split
from refexp.checkpoints import Checkpoints
from refexp.data import prepare
from tests.refexp.training.runs import adam_state, assert_same_weights, logged, train
from tests.scenes import tiny_config

pytestmark = pytest.mark.slow
KILLS = 20
RECIPE = {"steps": 130, "checkpoint_every": 2}


def start(function, *arguments, **named):
    """Forked from a process that has done the imports, so that no kill is spent on those."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["refexp.training.train", "data_pipelines.records"])
    process = context.Process(target=function, args=arguments, kwargs=named)
    process.start()
    return process


def wait(process, until, seconds=120):
    """Returns the time that it took for the condition to hold, or for the process to end."""
    started = time.monotonic()
    while process.is_alive() and not until() and time.monotonic() - started < seconds:
        time.sleep(0.002)
    return time.monotonic() - started


def kill(process):
    process.kill()
    process.join()
    return process.exitcode


def test_a_run_that_is_killed_twenty_times_ends_like_an_undisturbed_one(tmp_path):
    folder, chance = tmp_path / "killed", random.Random(0)
    train(tmp_path / "undisturbed", **RECIPE)  # also compiles for all that follow
    checkpoints = Checkpoints(folder)

    def latest():
        return max(checkpoints.steps(), default=0)

    def saving():
        return any(checkpoints.folder.glob("*.partial*"))

    seconds_to_save, killed_saving = 1.0, 0
    for attempt in range(KILLS):
        before, process = latest(), start(train, folder, **RECIPE)
        if attempt % 2:
            seconds_to_save = wait(process, lambda before=before: latest() > before and saving())
            seconds = chance.uniform(0, 0.1)
        else:
            seconds = chance.uniform(0, 1.2 * seconds_to_save)
        wait(process, lambda before=before: latest() > before + 4, seconds)
        reached = latest()
        assert kill(process) == -signal.SIGKILL
        killed_saving += attempt % 2 and saving()
        assert latest() >= reached >= before
        for step in checkpoints.steps():
            assert adam_state(folder, step, "count") == step
    assert killed_saving >= 3

    train(folder, **RECIPE)
    assert_same_weights(folder, tmp_path / "undisturbed")
    for name in ("train/loss", "validation/accuracy"):
        assert logged(folder, name) == logged(tmp_path / "undisturbed", name)
    assert all(path.name.isdecimal() for path in checkpoints.folder.iterdir())


def shapes(cache):
    config = tiny_config("cnn")
    config.data.cache_dir = str(cache)
    config.data.shapes.update(train_scenes=40, val_scenes=10)
    return config


def contents(data):
    scenes = [scene for split in ("train", "val") for scene in load_split(data, split)]
    return [(scene.id, scene.boxes, scene.expressions, scene.features) for scene in scenes]


def test_preparation_that_is_killed_twenty_times_ends_like_an_undisturbed_one(tmp_path):
    configs = {name: shapes(tmp_path / name) for name in ("undisturbed", "killed")}
    whole, killed = configs.values()
    seconds = wait(start(prepare, whole), lambda: False)
    chance, kills = random.Random(0), 0
    while kills < KILLS:
        process = start(prepare, killed)
        wait(process, lambda: False, chance.uniform(0, seconds))
        if (status := kill(process)) == -signal.SIGKILL:
            kills += 1
        else:  # it got to the end on what the killed ones left
            assert status == 0
            np.testing.assert_equal(contents(killed.data), contents(whole.data))
            shutil.rmtree(killed.data.cache_dir)

    for name, config in configs.items():
        refexp.train(config, tmp_path / f"{name} run")
    assert_same_weights(tmp_path / "killed run", tmp_path / "undisturbed run")
