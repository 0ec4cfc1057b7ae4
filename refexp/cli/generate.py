"""`refexp generate`."""

from typing import Any

from refexp.cli.command import Command, Flag, UsageError
from refexp_core.errors import local_path


def generate(scene_graphs: list[str], output: str, **options: str) -> dict[str, Any]:
    """Make a dataset of referring expressions from scene graphs.

    Example:
      refexp generate --scene_graphs=train_sceneGraphs.json --output=generated
    """
    from data_pipelines import generator
    from refexp.export.staging import new_folder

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
