"""Runs that stop and go on."""

import dataclasses
import logging
import shutil
import signal
import subprocess
import sys

import filelock
import jax
import numpy as np
import pytest

import refexp
from refexp import InputError
from refexp.checkpoints import Progress
from refexp.run import Run
from refexp.training import loop
from refexp.training.step import Clock
from tests.refexp.training.runs import assert_same_weights, config, logged, train
from tests.scenes import make_scene, make_scenes


def train_until_signal(folder, number):
    """Trains in a process without TensorFlow, which gets the signal during step 10."""
    script = f"""
import sys
sys.modules["tensorflow"] = None
from refexp.training import loop
from tests.refexp.training.runs import clock_that_signals, train
loop.Clock = clock_that_signals(10, {int(number)})
train({str(folder)!r})
"""
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    train(folder)
    return folder


@pytest.fixture
def copy(undisturbed, tmp_path):
    return shutil.copytree(undisturbed, tmp_path / "moved")


@pytest.mark.parametrize(("number", "saved"), [(signal.SIGKILL, 8), (signal.SIGTERM, 10)])
def test_a_stopped_run_ends_like_an_undisturbed_one(undisturbed, tmp_path, number, saved):
    stopped = train_until_signal(tmp_path, number)
    assert stopped.returncode == -number, stopped.stderr
    assert Run.open(tmp_path).checkpoints.find("latest") == saved
    train(tmp_path)
    assert_same_weights(tmp_path, undisturbed)
    for name in ("train/loss", "validation/accuracy"):
        assert logged(tmp_path, name) == logged(undisturbed, name)


def test_keeps_the_best_and_the_latest_checkpoints(undisturbed):
    checkpoints = Run.open(undisturbed).checkpoints
    best = max(logged(undisturbed, "validation/accuracy"), key=lambda line: line[::-1])[0]
    assert checkpoints.find("best") == best
    assert checkpoints.steps() == sorted({best, 8, 12})
    assert any((undisturbed / "tensorboard").glob("events.out.tfevents.*"))


def test_plateau_cuts_the_rate_after_each_validation_without_a_better_score(tmp_path):
    train(tmp_path, validate_every=2)
    scores = [score for _, score in logged(tmp_path, "validation/accuracy")]
    stale = [score <= max(scores[:i], default=-1) for i, score in enumerate(scores)]
    wanted = 0.005 * 0.1 ** np.cumsum([0, *stale[:-1]])
    assert wanted[-1] < 0.005
    np.testing.assert_allclose(
        [x for _, x in logged(tmp_path, "train/learning_rate")], wanted, 1e-5
    )


def test_a_moved_run_trains_longer_as_if_planned_so(copy, tmp_path):
    assert train(copy, steps=18)["step"] == 18
    train(tmp_path / "planned", steps=18)
    assert_same_weights(copy, tmp_path / "planned")


def test_a_profiler_trace_is_written(copy, tmp_path):
    refexp.train(config(steps=16), copy, scenes=make_scenes(10), profile=tmp_path / "trace")
    [trace] = (tmp_path / "trace").rglob("*.xplane.pb")
    planes = jax.profiler.ProfileData.from_file(str(trace)).planes
    events = (event for plane in planes for line in plane.lines for event in line.events)
    assert sorted(dict(e.stats)["step_num"] for e in events if e.name == "train") == [15, 16]


def test_a_finished_run_is_left_alone(copy, undisturbed):
    assert train(copy)["step"] == 12
    assert_same_weights(copy, undisturbed)


def test_a_changed_config_is_refused_by_field(copy):
    before = (copy / "config.json").read_text()
    with pytest.raises(
        InputError, match=r"train\.beta1 .*, train\.learning_rate \(0.005, now 0.5\)"
    ):
        train(copy, learning_rate=0.5, beta1=0.5, steps=20)
    with pytest.raises(InputError, match="started for 12 steps"):
        train(copy, steps=11)
    with pytest.raises(InputError, match="other training data"):
        refexp.train(config(), copy, scenes=make_scenes(11))
    assert (copy / "config.json").read_text() == before


def test_a_non_finite_loss_leaves_the_last_good_checkpoint(copy, monkeypatch):
    def clock(step, total, rate, seed):
        return Clock(step, total, np.nan if step == 16 else rate, seed)

    monkeypatch.setattr(loop, "Clock", clock)
    with pytest.raises(InputError, match=r"loss is nan at step 18.*checkpoint is step 16"):
        train(copy, steps=30)
    weights = Run.open(copy).variables("latest")
    assert all(np.isfinite(array).all() for array in jax.tree.leaves(weights))


def test_a_damaged_checkpoint_is_reported_and_kept(copy):
    for file in (copy / "checkpoints/12/variables").rglob("*"):
        if file.is_file():
            file.write_bytes(file.read_bytes()[:10])
    with pytest.raises(InputError, match=r"checkpoints/12 is damaged"):
        train(copy, steps=18)
    assert Run.open(copy).checkpoints.find("latest") == 12


def test_a_newer_format_is_refused(copy):
    (copy / "run.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="format version 99"):
        Run.open(copy)


def test_two_trainers_cannot_share_a_folder(tmp_path):
    with filelock.FileLock(tmp_path / ".lock"), pytest.raises(InputError, match="another process"):
        train(tmp_path)


@pytest.mark.parametrize(
    "names", ["config.json", "run.json", "run.json metrics.jsonl", "tensorboard", ".lock"]
)
@pytest.mark.parametrize("text", ["mine", '{"format_version": 1}'])
def test_other_files_are_not_overwritten(tmp_path, names, text):
    theirs = dict.fromkeys(names.split(), text)
    for name in theirs:
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"holds {names.split()[0]} but no run.json"):
        train(tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == theirs


@pytest.mark.parametrize("steps", [12, 13], ids=["complete", "longer"])
@pytest.mark.parametrize("change", ["referents", "features"])
def test_the_best_is_chosen_again_on_changed_validation_data(copy, change, steps):
    def changed(scene):
        if change == "features":
            return dataclasses.replace(scene, features=np.roll(scene.features, 1, axis=0))
        expressions = (dataclasses.replace(e, referents=(0,)) for e in scene.expressions)
        return dataclasses.replace(scene, expressions=tuple(expressions))

    old, validation = train(copy), [changed(scene) for scene in make_scenes(6, seed=1)]
    new = refexp.train(
        config(steps=steps), copy, scenes=make_scenes(10), validation_scenes=validation
    )
    checkpoints = Run.open(copy).checkpoints
    score, step = max(
        (refexp.evaluate(copy, checkpoint=step, scenes=validation)["accuracy"], step)
        for step in checkpoints.steps()
    )
    assert new["best_validation_score"] == score != old["best_validation_score"]
    assert new["best_step"] == checkpoints.find("best") == step


def test_the_best_is_always_a_checkpoint_that_exists(copy):
    checkpoints = Run.open(copy).checkpoints
    state = [checkpoints.restore(12, item) for item in ("variables", "optimizer")]
    for step, best in ((13, 12), (14, 14)):
        checkpoints.save(Progress(step, best, 2.0), *state, keep=2)
    shutil.move(copy / "checkpoints/14", copy / "aside")
    assert checkpoints.steps() == [checkpoints.find("best")] == [13]
    result = train(copy, steps=14)
    assert result["best_step"] in checkpoints.steps()
    assert result["best_validation_score"] <= 1


def test_damaged_lines_of_metrics_cost_no_other_line(copy, undisturbed, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("refexp"), "propagate", True)
    caplog.set_level(logging.INFO, "refexp")
    first, *rest = (copy / "metrics.jsonl").read_bytes().splitlines()
    damage = [b"", b'{"step": 3, "tr', b"\xff\xfe\x00", b"[]", b"{}"]
    (copy / "metrics.jsonl").write_bytes(b"\r\n".join([b"\xef\xbb\xbf" + first, *damage, *rest]))
    train(copy, steps=14)
    for name in ("train/loss", "validation/accuracy"):
        assert logged(copy, name)[:-1] == logged(undisturbed, name)
    assert "line 3 is damaged" in caplog.text
    chance = np.mean([1 / len(s.boxes) for s in make_scenes(6, seed=1) for _ in s.expressions])
    assert f"% (chance {chance:.2%})" in caplog.text


def test_a_nan_feature_in_memory_is_named(tmp_path):
    scene = make_scene("bad", 3, ["the red cube"])
    scene.features[2, 0] = np.nan
    with pytest.raises(InputError, match="object 2 of image bad has a NaN"):
        refexp.train(config(), tmp_path, scenes=[scene])


def test_a_write_that_fails_leaves_the_earlier_checkpoint(copy, undisturbed):
    """A limit on a file's size fails writes as a full disk does, and needs no privileges."""
    script = f"""
import resource, sys
from refexp import InputError, checkpoints
from tests.refexp.training.runs import train
save = checkpoints.Checkpoints.save
def save_without_room(*arguments, **named):
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
    save(*arguments, **named)
checkpoints.Checkpoints.save = save_without_room
try:
    train({str(copy)!r}, steps=16)
except InputError as error:
    print(error)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "checkpoints/16 could not be saved" in result.stdout, result.stderr
    assert_same_weights(copy, undisturbed)
    assert train(copy, steps=16)["step"] == 16


def test_truncated_weights_end_in_one_line(copy):
    for file in (copy / "checkpoints").glob("*/variables/**/d/*"):
        file.write_bytes(file.read_bytes()[:10])
    command = [sys.executable, "-m", "refexp", "eval", f"--workdir={copy}"]
    [line] = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    assert "is damaged" in line
