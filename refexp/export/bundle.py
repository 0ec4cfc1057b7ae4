"""What lies beside the weights in every export: settings, a description, and code for inputs."""

import shutil
from pathlib import Path

import refexp_core
from refexp import files, graphs, weights
from refexp.config import without_paths
from refexp.export import signature
from refexp.run import Run

PACKAGE = "refexp_portable"
# What the copy of refexp_core leaves out: the parts that need JAX, and compiled files.
_LEFT_OUT = ("layers", "model.py", "boxes.py", "__pycache__")

_README = """\
# {model} for {format}

A model that scores each object of an image against a referring expression, exported by refexp.
This runs it on the example, from within this folder:

```python
import json

import numpy as np
from {package}.inputs import InputMaker

with open("example.json") as file:
    inputs = InputMaker.open(".")(json.load(file))

{usage}

assert np.allclose(scores, np.load("example.npz")["scores"], atol=1e-4, rtol=1e-4)
```

- `example.json` has made-up images with their sentences. `example.npz` has the arrays that they
  become, and the outputs that JAX gives.
- `config.json` has the model's sizes, and under `data` how the objects' features were made.
- `{package}` is the code that makes the inputs. It needs Python 3.11 and NumPy, and is under the
  Apache License 2.0.

## Inputs

{inputs}

## Outputs

{outputs}
"""


def write_settings(run: Run, folder: Path, format: str, step: int) -> None:
    inputs, outputs = (
        {name: spec._asdict() for name, spec in specs.items()}
        for specs in (signature.input_specs(run), signature.OUTPUTS)
    )
    facts = run.facts() | {"format": format, "step": step, "inputs": inputs, "outputs": outputs}
    files.write_json(folder / weights.FACTS, facts)
    files.write_json(folder / "config.json", without_paths(run.config).to_dict())
    files.write_json(folder / "vocabulary.json", run.names())
    graphs.write_graphs(folder / weights.GRAPHS, run.preprocessor.phraser.graphs.values())


def write_readme(run: Run, folder: Path, format: str, usage: str) -> None:
    text = _README.format(
        model=type(run.model).__name__,
        format=format,
        package=PACKAGE,
        usage=usage.strip(),
        inputs=_table(signature.input_specs(run)),
        outputs=_table(signature.OUTPUTS),
    )
    files.write_text(folder / "README.md", text)


def _table(specs: dict[str, signature.Spec]) -> str:
    rows = [
        f"| `{name}` | {spec.dtype} | `[{spec.open_shape()}]` | {spec.meaning} |"
        for name, spec in specs.items()
    ]
    return "\n".join(["| name | type | shape | meaning |", "| --- | --- | --- | --- |", *rows])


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
