"""The bundled recipes reach their documented accuracy."""

import collections
import dataclasses
import json
import os
import subprocess
import sys

import pytest

import refexp
from data_pipelines.prepare import load_split
from data_pipelines.settings import DataSettings
from refexp_core.scene import Expression

pytestmark = pytest.mark.slow


def run(*arguments):
    """With XLA's optimisations on, as users have them and the other tests do not."""
    environment = {k: v for k, v in os.environ.items() if k != "JAX_DISABLE_MOST_OPTIMIZATIONS"}
    command = [sys.executable, "-m", *arguments]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def train(config, source, folder, seed=0):
    flags = [f"--config={config}", f"--config.data.source={source}", f"--workdir={folder}"]
    flags += ["--config.data.features=labels", f"--config.seed={seed}"]
    return run("refexp", "train", *flags)["best_validation_score"]


def test_the_demo_learns_every_construction(tmp_path):
    result = run("refexp.demo", tmp_path)
    assert result["set_accuracy"] >= 0.995
    # A category has about a hundred sentences, so one mistake costs it a point.
    assert min(each["set_accuracy"] for each in result["by_category"].values()) >= 0.98


def test_mganet_learns_clevr_ref(excerpts, tmp_path):
    # Its seeds differ by 6 points. With the recipe cut short by a third, none reaches the floor.
    source = excerpts / "clevr_ref"
    scores = (train("mganet:clevr_ref,small", source, tmp_path / str(s), s) for s in range(3))
    assert any(score >= 0.5 for score in scores)


@pytest.mark.parametrize(("model", "floor"), [("sgmn", 0.52), ("logic", 0.985)])
def test_the_graph_models_learn_clevr_ref(excerpts, tmp_path, model, floor):
    assert train(f"{model}:clevr_ref,small", excerpts / "clevr_ref", tmp_path) >= floor


def with_class_names(scene):
    """The scene with "the CLASS" for each of its classes, which any of that class answers."""
    members = collections.defaultdict(list)
    for index, labels in enumerate(scene.labels):
        members[labels[0]].append(index)
    expressions = (
        Expression(
            f"{scene.id} {name}",
            f"the {name}",
            (objects[0],),
            "alone" if len(objects) == 1 else "among others",
            accepted=tuple(objects),
        )
        for name, objects in members.items()
    )
    return dataclasses.replace(scene, expressions=tuple(expressions))


def test_logic_learns_refcoco_and_finds_the_only_object_of_a_class(excerpts, tmp_path):
    source = excerpts / "refcoco"
    assert train("logic:refcoco,small", source, tmp_path) >= 0.74
    scenes = load_split(DataSettings("refcoco", str(source)), "val")
    result = refexp.evaluate(tmp_path, scenes=list(map(with_class_names, scenes)))["by_category"]
    assert result["alone"]["accuracy"] >= 0.95
    assert result["among others"]["accuracy"] >= 0.95
