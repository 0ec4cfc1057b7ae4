"""What lies beside the weights in every export: its settings, and the code for its inputs."""

import shutil
from pathlib import Path
from typing import Any

import refexp_core
from refexp import files, graphs, weights
from refexp.config import without_paths
from refexp.export import signature
from refexp.run import Run

PACKAGE = "refexp_portable"
# What the copy of refexp_core leaves out: the parts that need JAX, and compiled files.
_LEFT_OUT = ("layers", "model.py", "boxes.py", "__pycache__")


def write_settings(run: Run, folder: Path, format: str, step: int, more: dict[str, Any]) -> None:
    inputs, outputs = (
        {name: spec._asdict() for name, spec in specs.items()}
        for specs in (signature.input_specs(run), signature.OUTPUTS)
    )
    facts = run.facts() | {"format": format, "step": step, "inputs": inputs, "outputs": outputs}
    files.write_json(folder / weights.FACTS, facts | more)
    files.write_json(folder / "config.json", without_paths(run.config).to_dict())
    files.write_json(folder / "vocabulary.json", run.names())
    graphs.write_graphs(folder / weights.GRAPHS, run.preprocessor.phraser.graphs.values())


def copy_code(folder: Path, format: str) -> None:
    """A copy keeps the tokeniser and the parser as they were when the weights left.

    Its imports are relative, so it works under a name that never shadows an installed refexp.
    """
    source = Path(refexp_core.__path__[0])
    left_out = {*_LEFT_OUT} if format == "torch" else {*_LEFT_OUT, "pytorch"}
    for file in source.rglob("*"):
        name = file.relative_to(source)
        if file.is_file() and left_out.isdisjoint(name.parts):
            (folder / PACKAGE / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, folder / PACKAGE / name)
