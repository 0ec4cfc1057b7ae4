"""An installed refexp works away from its source, beside a user's own `configs` package."""

import json
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]
MINE = """
import refexp
def get_config():
    config = refexp.get_config("logic:shapes,small")
    config.data.shapes.update(train_scenes=20, val_scenes=10)
    config.train.steps = 5
    return config
"""
DEMO = """
import sys, configs.mine, refexp.demo
assert refexp.__file__.startswith(sys.prefix)
refexp.demo.run_demo("run", configs.mine.get_config())
"""


def run(*command, cwd=None):
    result = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def install(folder, source, *options):
    """Makes an environment that holds the last commit."""
    environment = folder / "environment"
    run(sys.executable, "-m", "venv", environment)
    python, package = environment / "bin/python", f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(python, "-m", "pip", "wheel", "--no-deps", "-w", folder, package)
        [package] = folder.glob("*.whl")
    run(python, "-m", "pip", "install", *options, package)
    return environment


def test_find_runs_with_the_dependencies_that_a_plain_install_gets(tmp_path):
    """The extras bring more packages and hold others back, so nothing is borrowed here."""
    environment = install(tmp_path, "git", "--no-compile")
    command = [environment / "bin/refexp", "find", "the woman", ROOT / "docs/images/astronaut.jpg"]
    [line] = run(*command, "--figures=why", cwd=tmp_path).splitlines()
    assert json.loads(line)["boxes"]
    assert (tmp_path / "why/astronaut.why-1.png").stat().st_size > 10_000


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from_an_install_of_the_last_commit(tmp_path, source):
    environment, work = install(tmp_path, source, "--no-deps"), tmp_path / "work"
    python = environment / "bin/python"
    # The dependencies are borrowed from this environment, without its editable refexp.
    [site] = environment.glob("lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert not (site / "configs").exists()

    (work / "configs").mkdir(parents=True)
    (work / "configs/mine.py").write_text(MINE)
    assert json.loads(run(python, "-c", DEMO, cwd=work))["set_count"] == 100
    assert (work / "run/prediction.png").stat().st_size > 10_000
    command = [environment / "bin/refexp", "train", "--config=configs/mine.py", "--workdir=run"]
    assert json.loads(run(*command, cwd=work))["step"] == 5
