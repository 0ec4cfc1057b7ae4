"""Trains SGMN-Logic on `shapes` from pixels, evaluates it, and draws one of its predictions.

python -m refexp.demo [FOLDER]
"""

import json
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from ml_collections import ConfigDict

import refexp
from data_pipelines.prepare import Split
from refexp.cli.process import print_lines, run_process
from refexp.data import Data
from refexp.run import Run
from refexp_core.errors import InputError, local_path
from refexp_core.scene import Expression, Scene
from refexp_core.text.parser import parse
from refexp_core.vision.patches import HUES

_FILES = ("scene.jpg", "boxes.json", "prediction.png")


def get_config() -> ConfigDict:
    """`logic:shapes,small` on everyday sentences, each of whose words it learns by itself."""
    config = refexp.get_config("logic:shapes,small")
    config.data.shapes.update(wording="everyday", train_scenes=1200, expressions_per_scene=25)
    config.data.features = "form_and_color"
    config.model.update(color_features=HUES, fine_geometry=True, direct_geometry=True)
    config.model.box_noise = 0.0
    config.train.update(steps=1250, validate_every=1250)
    config.train.update(expressions_per_image=6, learning_rate=7e-3)
    config.train.padding = 4.5  # one shape holds every batch: a second compilation would cost more
    return config


def run_demo(folder: str | Path = "runs/demo", config: ConfigDict | str | None = None) -> Path:
    """Returns the figure's file. The example's picture and boxes are written beside it."""
    folder = local_path(folder)
    for name in _FILES:
        if (folder / name).exists() and not Run.exists(folder):
            raise InputError(f"the demo would overwrite {folder / name}; name a new folder")
    refexp.train(config or get_config(), folder)
    print_lines([json.dumps(refexp.evaluate(folder), indent=2)])
    return draw_example(folder)


def draw_example(folder: Path) -> Path:
    predictor = refexp.load(folder)
    data = Data(predictor.run.config)
    scene, expression = choose_example(Split(data.reader, data.validation_split).annotations())
    image, boxes, figure = (folder / name for name in _FILES)
    image.write_bytes((data.reader.image_folder() / scene.image).read_bytes())
    boxes.write_text(json.dumps(scene.boxes.tolist()) + "\n")

    prediction = predictor.predict(image, expression.text, boxes)
    figure.unlink(missing_ok=True)  # the demo's own, whichever release drew it
    prediction.save_figure(figure)
    print(
        f"\n{expression.text}\n"
        f"answered {sorted(prediction.answer)}, annotated {sorted(expression.referents)}; "
        f"the reasoning is drawn in {figure}\n\nTry a sentence of your own:\n  refexp predict "
        + shlex.join([f"--workdir={folder}", f"--image={image}", f"--boxes={boxes}"])
        + ' --expression="the large things" --figure=why.png',
        file=sys.stderr,
    )
    return figure


def choose_example(scenes: Sequence[Scene]) -> tuple[Scene, Expression]:
    """A chain of two hops that makes a telling figure. The model's answers play no part."""

    def merits(example: tuple[Scene, Expression]) -> tuple[int, ...]:
        scene, expression = example
        nodes = parse(expression.text).nodes
        answer = {name for index in expression.referents for name in scene.labels[index]}
        return (
            expression.category == "two_hop",
            sum({"cyan", "sphere"} <= set(names) for names in scene.labels) == 1,  # as README asks
            len(expression.referents) == 1,
            not answer.issuperset(nodes[-1].text.split()),  # the chain ends at another object
            len(scene.boxes) >= 8,
            sum(node.ordinal is not None for node in nodes) == 1,
            sum(node.text != node.head for node in nodes),  # noun phrases with attributes
            -len(expression.text),
        )

    return max(((scene, e) for scene in scenes for e in scene.expressions), key=merits)


def main(arguments: Sequence[str]) -> None:
    if len(arguments) > 1 or any(argument.startswith("-") for argument in arguments):
        sys.exit(__doc__)
    run_process(lambda: run_demo(*arguments))


if __name__ == "__main__":
    main(sys.argv[1:])
