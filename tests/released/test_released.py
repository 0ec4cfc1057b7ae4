"""What each released format stored still opens, with the same scores."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from flax.traverse_util import flatten_dict
from ml_collections import ConfigDict

import refexp
from refexp import migrations, weights
from refexp.checkpoints import Checkpoints
from refexp.config import flatten
from refexp.data import Data
from refexp.run import Run
from tests.refexp.training.runs import adam_state, assert_same_weights
from tests.released.store import read_scenes, scores
from tests.scenes import RANKING, tiny_config

FIRST = Path(__file__).parent / "1"
VERSIONS = sorted(FIRST.parent.glob("[0-9]*"))
STORED = [
    pytest.param(version / name, expected, id=f"{version.name}-{name}")
    for version in VERSIONS
    for name, expected in json.loads((version / "scores.json").read_text()).items()
]
RUNS = [file.parent for version in VERSIONS for file in sorted(version.glob("*/run.json"))]


def stored_config(folder):
    return ConfigDict(json.loads((folder / "config.json").read_text()))


def assert_scores(folder, version, expected, scratch):
    found = scores(folder, read_scenes(version / "scenes.json"), scratch / "answers.json")
    assert found.keys() == expected.keys()
    for key, values in expected.items():
        np.testing.assert_allclose(found[key], values, atol=1e-5)


@pytest.mark.parametrize(("folder", "expected"), STORED)
def test_it_gives_the_scores_that_it_gave(folder, expected, tmp_path):
    assert_scores(folder, folder.parent, expected, tmp_path)


@pytest.mark.parametrize("stored", RUNS, ids=lambda x: f"{x.parent.name}-{x.name}")
def test_its_training_goes_on_with_adams_moments(stored, tmp_path):
    folder, config = shutil.copytree(stored, tmp_path / "run"), stored_config(stored)
    step = config.train.steps = config.train.steps + 1
    refexp.train(config, folder, scenes=read_scenes(stored.parent / "scenes.json"))
    assert Checkpoints(folder).steps() == [step] == [adam_state(folder, step, "count")]

    def moments(run, step):
        trees = (flatten_dict(adam_state(run, step, field)) for field in ("mu", "nu"))
        return (np.hstack([np.ravel(tree[path]) for path in sorted(tree)]) for tree in trees)

    # Both moments must have moved by one and the same gradient.
    (mu, nu), (next_mu, next_nu) = moments(stored, step - 1), moments(folder, step)
    beta1, beta2 = config.train.beta1, config.train.beta2
    gradient = (next_mu - beta1 * mu) / (1 - beta1)
    assert (nu > 1e-9).mean() > 1 / 3
    np.testing.assert_allclose(next_nu, beta2 * nu + (1 - beta2) * gradient**2, 1e-3, 1e-12)


def test_a_new_run_starts_from_a_first_version_run(tmp_path):
    stored = FIRST / "logic_ranking"  # one of whose parts has another name now
    config = stored_config(stored)
    config.seed = 1
    config.train.update(init_from=str(stored), steps=1, learning_rate=1e-9)
    refexp.train(config, tmp_path, scenes=read_scenes(stored.parent / "scenes.json"))
    ours, theirs = (flatten_dict(Run.open(x).variables()["params"]) for x in (tmp_path, stored))
    assert ours.keys() == theirs.keys()
    for path, wanted in theirs.items():
        np.testing.assert_allclose(ours[path], wanted, atol=1e-6)


def test_a_run_under_a_name_with_brackets_goes_on(tmp_path):
    folder, config = (
        shutil.copytree(FIRST / "cnn", tmp_path / "exp [1]"),
        stored_config(FIRST / "cnn"),
    )
    # Under such a name, 0.1.0 wrote all but these files.
    for manifest in list(folder.glob("checkpoints/*/*/manifest.ocdbt")):
        manifest.unlink()
        shutil.rmtree(manifest.with_name("d"))
    assert_same_weights(folder, FIRST / "cnn")
    config.train.steps = 13
    refexp.train(config, folder, scenes=read_scenes(FIRST / "scenes.json"))
    assert [path.name for path in (folder / "checkpoints").iterdir()] == ["13"]


def test_a_first_version_run_keeps_its_recipe_under_the_bundled_config(tmp_path):
    folder = shutil.copytree(FIRST / "logic_ranking", tmp_path / "run")
    config = tiny_config("logic", **RANKING)
    config.train.keep_checkpoints = 1
    # As the recipes of other datasets have them now.
    config.text.update(min_count=4, require_glove=True)
    config.train.augment.update(mirror=True, hide_lookalikes=0.15, class_names=0.2)
    started = dict(flatten(Run.open(folder).config))
    assert all(config[name] != started[name] for name in migrations.CHANGED_RECIPE_FIELDS)
    for config.train.steps in (13, 14):
        refexp.train(config, folder, scenes=read_scenes(FIRST / "scenes.json"))
        run = Run.open(folder)
        assert run.checkpoints.steps() == [config.train.steps]
        assert dict(flatten(run.config)) == started | {"train.steps": config.train.steps}


def test_a_first_version_state_dict_is_imported_under_its_old_names(tmp_path):
    stored, export = FIRST / "logic_ranking", tmp_path / "export"
    shutil.copytree(FIRST / "export", export, ignore=shutil.ignore_patterns("model.*"))
    for name in ("config.json", "vocabulary.json"):
        shutil.copy(stored / name, export)
    tensors = weights.to_tensors(Checkpoints(stored).restore(12, "variables"))
    assert "scene.standing.noticed.linear_1.weight" in tensors
    torch.save({name: torch.tensor(x) for name, x in tensors.items()}, export / "model.pt")
    refexp.import_run(export / "model.pt", tmp_path / "run")
    expected = json.loads((FIRST / "scores.json").read_text())[stored.name]
    assert_scores(tmp_path / "run", FIRST, expected, tmp_path)


@pytest.mark.parametrize("use", [refexp.train, refexp.dataset])
def test_what_starts_from_a_first_version_run_gets_its_normalization(use, tmp_path, monkeypatch):
    def training(data, scenes=None):
        raise refexp.InputError(f"asked for {data.config.data.resnet.mganet_normalization}")

    monkeypatch.setattr(Data, "training", training)
    config = tiny_config("cnn")
    config.train.init_from = str(FIRST / "cnn")
    assert not config.data.resnet.mganet_normalization
    with pytest.raises(refexp.InputError, match="asked for True"):
        use(config, str(tmp_path))  # the workdir, or a split that is never reached
