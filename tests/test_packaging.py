import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_pyproject_lists_every_package():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]
    tops = {path.parent for path in ROOT.glob("*/__init__.py")} - {
        ROOT / "tests",
        ROOT / "benchmarks",
    }
    found = {".".join(p.parent.relative_to(ROOT).parts) for top in tops for p in top.rglob("*.py")}
    assert set(project["setuptools"]["packages"]) == found | {"refexp.configs"}
