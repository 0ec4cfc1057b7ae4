"""What each released format stored still opens, with the same scores."""

import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
from ml_collections import ConfigDict

import refexp
from refexp.run import FORMAT_VERSION, Run
from tests.released.store import read_scenes, scores

VERSIONS = [Path(__file__).parent / str(number + 1) for number in range(FORMAT_VERSION)]
STORED = [
    pytest.param(version / name, expected, id=f"{version.name}-{name}")
    for version in VERSIONS
    for name, expected in json.loads((version / "scores.json").read_text()).items()
]


@pytest.mark.parametrize(("folder", "expected"), STORED)
def test_it_gives_the_scores_that_it_gave(folder, expected, tmp_path):
    found = scores(folder, read_scenes(folder.parent / "scenes.json"), tmp_path / "answers.json")
    assert found.keys() == expected.keys()
    for key, values in expected.items():
        np.testing.assert_allclose(found[key], values, atol=1e-5)


@pytest.mark.parametrize("version", VERSIONS, ids=lambda version: version.name)
@pytest.mark.parametrize("name", ["run", "exp [1]"])
def test_its_training_goes_on(version, name, tmp_path):
    folder = shutil.copytree(version / "cnn", tmp_path / name)
    if "[" in name:  # under such a name, 0.1.0 wrote all but these files
        for manifest in list(folder.glob("checkpoints/*/*/manifest.ocdbt")):
            manifest.unlink()
            shutil.rmtree(manifest.with_name("d"))
        weights = (Run.open(run).variables() for run in (folder, version / "cnn"))
        jax.tree.map(np.testing.assert_array_equal, *weights)
    config = ConfigDict(json.loads((folder / "config.json").read_text()))
    config.train.steps += 1
    refexp.train(config, folder, scenes=read_scenes(version / "scenes.json"))
    assert [path.name for path in (folder / "checkpoints").iterdir()] == [str(config.train.steps)]
