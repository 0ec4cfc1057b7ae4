"""The subcommands that write a new folder: `export`, `import` and `generate`."""

from typing import Any

import refexp
from refexp.cli.flags import CHECKPOINT, CODE, MODEL, Command, Flag, UsageError
from refexp_core.errors import local_path


def export_run(**flags: Any) -> dict[str, Any]:
    """Write a run's model for another framework, or to share it.

    The result is run in that framework, and kept only if it gives JAX's scores.

    Example:
      refexp export --workdir=runs/first --format=torch --output=exports/first
    """
    return refexp.export_run(**flags)


def import_run(pool_length: str = "", **flags: Any) -> dict[str, Any]:
    """Make a run from PyTorch's weights.

    Example:
      refexp import --checkpoint=best.pth --vocabulary=vocab.json --workdir=runs/authors
    """
    if pool_length and not pool_length.isdecimal():
        raise UsageError(f"--pool_length must be a whole number above 0, not {pool_length!r}")
    return refexp.import_run(**flags, pool_length=int(pool_length) if pool_length else None)


EXPORT = Command(
    export_run,
    [
        MODEL,
        CHECKPOINT,
        Flag(
            "format", "NAME", "safetensors, torch, onnx, stablehlo or saved_model.", required=True
        ),
        Flag("output", "DIR", "A new folder.", required=True),
        Flag(
            "start",
            "INPUT",
            "What torch and onnx start from: picture (the usual), boxes (they hold no detector) "
            "or features (nor an encoder).",
        ),
        CODE,
    ],
)
IMPORT = Command(
    import_run,
    [
        Flag(
            "checkpoint",
            "FILE",
            "The best.pth of MGA-Net's authors, or a state dict of an exported PyTorch module.",
            required=True,
        ),
        Flag(
            "vocabulary",
            "FILE",
            "The authors' vocab.json, or the vocabulary.json in the module's export. By default it "
            "is looked for beside the checkpoint.",
        ),
        Flag("pool_length", "N", "What MGA-Net divides its word vectors' sum by; 55 by default."),
        Flag("workdir", "RUN", "A new folder.", required=True),
        CODE,
    ],
)


def generate(scene_graphs: list[str], output: str, **options: str) -> dict[str, Any]:
    """Make a dataset of referring expressions from scene graphs.

    Example:
      refexp generate --scene_graphs=train_sceneGraphs.json --output=generated
    """
    from data_pipelines import generator
    from refexp.files import new_folder

    values = {}
    for name, text in options.items():
        kind = type(getattr(generator.GeneratorSettings, name))
        try:
            values[name] = kind(text)
        except ValueError:
            raise UsageError(f"--{name} must be of type {kind.__name__}, not {text!r}") from None
    settings = generator.GeneratorSettings(**values)
    sources = [local_path(name) for name in scene_graphs]
    with new_folder(local_path(output)) as folder:
        return generator.generate(sources, folder, settings)


GENERATE = Command(
    generate,
    [
        Flag(
            "scene_graphs",
            "FILE",
            "In GQA's layout; or a folder of *sceneGraphs.json. Repeat the flag for several.",
            required=True,
            repeated=True,
        ),
        Flag("output", "DIR", "A new folder, which gets Ref-Reasoning's layout.", required=True),
        Flag("per_image", "N", "Expressions to aim for, on average over the images; 10."),
        Flag("val_share", "SHARE", "The share of the images that go to val; 0.05."),
        Flag("test_share", "SHARE", "The same for test; 0.05."),
        Flag("lists", "FILE.toml", "Word lists that replace the bundled ones of the same names."),
        Flag("seed", "N", "0 by default."),
        Flag("workers", "N", "Processes; by default one a core. The output is the same."),
    ],
)
