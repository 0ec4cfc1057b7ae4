"""Two real processes on the loopback interface, with two virtual devices each."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys

import jax
import numpy as np
import pytest

import refexp
from refexp import hosts
from refexp.cli.main import main
from refexp.run import Run
from tests.refexp.training.runs import adam_state, clock_that_signals, logged
from tests.scenes import make_scenes, tiny_config

SCRIPT = f"""
import json, runpy, sys
from refexp.cli.hosts import on_hosts
name, folder, flag = sys.argv[1:]
work = runpy.run_path({__file__!r})[name]
print(json.dumps(on_hosts(flag.removeprefix("--hosts="), lambda: work(folder))))
"""


def on_two_hosts(*arguments):
    """Each Python process's exit status, stdout and stderr."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    processes = [
        subprocess.Popen(
            [sys.executable, *map(str, arguments), f"--hosts={index}/2@127.0.0.1:{port}"],
            env=os.environ | {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        for index in range(2)
    ]
    try:
        printed = [process.communicate(timeout=240) for process in processes]
    finally:
        for process in processes:
            process.kill()
    return [(p.returncode, *output) for p, output in zip(processes, printed, strict=True)]


def train(folder, steps=6, **recipe):
    config = tiny_config("cnn")
    config.train.update(steps=steps, images_per_batch=7, schedule="constant", log_every=2, **recipe)
    return refexp.train(config, folder, scenes=make_scenes(10))


def evaluate(folder, name):
    scenes = make_scenes(300, seed=1)  # more than one batch
    return refexp.evaluate(folder, scenes=scenes, predictions=f"{folder}/{name}.json")


def train_and_evaluate(folder):
    assert jax.config.read("jax_cuda_visible_devices") == str(jax.process_index())
    train(folder)
    return evaluate(folder, f"host{jax.process_index()}")


def test_two_hosts_train_and_evaluate_like_one_device(tmp_path):
    two, one = tmp_path / "two", tmp_path / "one"
    results = on_two_hosts("-c", SCRIPT, "train_and_evaluate", two)
    assert [status for status, *_ in results] == [0, 0], results
    assert len(list((two / "tensorboard").iterdir())) == 1
    assert not (two / "host1.json").exists()

    alone = evaluate(two, "alone")
    assert alone["count"] == 900
    assert [json.loads(printed) for _, printed, _ in results] == [alone, None]
    answers = (json.loads((two / f"{name}.json").read_text()) for name in ("host0", "alone"))
    scores = [np.concatenate([a["scores"] for a in by_id.values()]) for by_id in answers]
    np.testing.assert_allclose(*scores, atol=1e-5)

    train(two, steps=8)  # the checkpoint of four devices goes on on one
    train(one, steps=8)
    np.testing.assert_allclose(logged(two, "train/loss"), logged(one, "train/loss"), atol=1e-4)
    spread = adam_state(one, 8, "nu")
    trees = (spread, *(Run.open(folder).variables()["params"] for folder in (one, two)))
    spread, wanted, weights = (np.hstack([*map(np.ravel, jax.tree.leaves(t))]) for t in trees)
    # Adam turns the rounding noise of a gradient that should be zero into whole steps.
    learning = spread > 1e-12
    assert learning.mean() > 0.8
    np.testing.assert_allclose(weights[learning], wanted[learning], atol=1e-4)


def stop_the_second_host(folder):
    from refexp.training import loop

    if jax.process_index() == 1:
        loop.Clock = clock_that_signals(9, signal.SIGTERM)
    train(folder, steps=50, micro_batches=2)


@pytest.mark.slow
def test_a_signal_to_one_host_saves_and_stops_both(tmp_path):
    train(tmp_path, micro_batches=2)  # the checkpoint of one device goes on on four
    results = on_two_hosts("-c", SCRIPT, "stop_the_second_host", tmp_path)
    assert [status for status, *_ in results] == [-signal.SIGTERM] * 2, results
    assert Run.open(tmp_path).checkpoints.steps() == [6, 10]


def fail_in_turn(folder):
    host = jax.process_index()
    with pytest.raises(refexp.InputError, match="different configs"):
        train(folder, learning_rate=0.1 + host)
    with pytest.raises(refexp.InputError, match="must share that folder"):
        train(f"{folder}/own{host}")
    with pytest.raises(refexp.InputError, match=r"own1 does not exist"):
        evaluate(f"{folder}/own{host}", "answers")
    with pytest.raises(refexp.InputError, match=r"holds config\.json but no run\.json"):
        train(f"{folder}/taken")


@pytest.mark.slow
def test_all_hosts_hear_of_a_mistake_on_one(tmp_path):
    train(tmp_path / "own0")
    (tmp_path / "taken").mkdir()
    shutil.copy(tmp_path / "own0/config.json", tmp_path / "taken")
    results = on_two_hosts("-c", SCRIPT, "fail_in_turn", tmp_path)
    assert [status for status, *_ in results] == [0, 0], results


@pytest.mark.slow
def test_the_command_line_prints_one_result(tmp_path):
    fields = ["data.shapes.train_scenes=12", "data.shapes.val_scenes=12", "train.steps=3"]
    flags = ["--config=logic:shapes,small", *(f"--config.{field}" for field in fields)]
    for command in (["train", *flags, f"--profile={tmp_path}/trace"], ["eval"]):
        first, second = on_two_hosts("-m", "refexp", *command, f"--workdir={tmp_path}")
        assert first[0] == 0, first
        assert json.loads(first[1])["step"] == 3
        assert second[:2] == (0, "")
        assert "training" not in second[2]
    assert json.loads(first[1])["set_count"] == 120
    assert len(list(tmp_path.rglob("*.xplane.pb"))) == 1


@pytest.mark.parametrize(
    ("address", "bound"),
    [("node1:9", None), ("10.0.0.5:9", None), ("127.0.0.1:9", "127.0.0.1:9")],
)
def test_only_a_loopback_address_narrows_where_host_0_listens(monkeypatch, address, bound):
    def initialize(*arguments, coordinator_bind_address, **options):
        raise RuntimeError(f"bound to {coordinator_bind_address}")

    monkeypatch.setattr(jax.distributed, "initialize", initialize)
    with pytest.raises(refexp.InputError, match=f"bound to {bound}$"):
        hosts.join(address, 2, 0)


@pytest.mark.parametrize("how", ["2", "2/2@127.0.0.1:1", "0/2@127.0.0.1"])
def test_a_malformed_hosts_flag_is_refused(capsys, tmp_path, how):
    with pytest.raises(SystemExit):
        main(["eval", f"--workdir={tmp_path}", f"--hosts={how}"])
    assert "INDEX/COUNT@ADDRESS:PORT" in capsys.readouterr().err
