"""Writing a split in CLEVR-Ref+'s layout, one scene at a time."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from random import Random
from typing import Any

from tqdm import tqdm

from data_pipelines.shapes.drawing import draw
from data_pipelines.shapes.expressions import sample_expressions
from data_pipelines.shapes.settings import SplitSettings
from data_pipelines.shapes.world import PALETTES, Thing, sample_things

Record = dict[str, Any]

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def write_split(folder: Path, split: str, settings: SplitSettings) -> None:
    """Writes the split's pictures, scenes and expressions under `folder`."""
    images = folder / "images" / split
    images.mkdir(parents=True, exist_ok=True)
    info = {"dataset": "shapes", "split": split, **asdict(settings)}
    with (
        _record_file(folder, split, "scenes", info) as write_scene,
        _record_file(folder, split, "refexps", info) as write_expression,
    ):
        for index in tqdm(range(settings.scenes), desc=f"Drawing shapes {split}", unit="scene"):
            rng = Random(f"{settings.seed}/{split}/{index}")
            count = rng.randint(settings.min_objects, settings.max_objects)
            things = sample_things(rng, count, PALETTES[settings.condition])
            filename = f"shapes_{split}_{index:06d}.jpg"
            draw(things).save(images / filename, quality=93, subsampling="4:4:4")

            image = {"split": split, "image_index": index, "image_filename": filename}
            write_scene(image | _annotations(things))
            expressions = sample_expressions(rng, things, settings)
            first = index * settings.expressions_per_scene
            for number, (category, text, program) in enumerate(expressions, first):
                write_expression(
                    {
                        **image,
                        "refexp_index": number,
                        "refexp": text,
                        "template_filename": f"{category}.json",
                        "program": program,
                    }
                )


def _annotations(things: list[Thing]) -> Record:
    numbered = list(enumerate(things, 1))
    return {
        "objects": [{"idx": number, **thing.look._asdict()} for number, thing in numbered],
        "obj_bbox": {str(number): thing.box for number, thing in numbered},
    }


@contextmanager
def _record_file(
    folder: Path, split: str, name: str, info: Record
) -> Iterator[Callable[[Record], None]]:
    """Streams `{"info": ..., name: [...]}`. After an error the list stays open, so no reader
    takes the file for whole."""
    path = folder / name / f"shapes_{split}_{name}.json"
    path.parent.mkdir(exist_ok=True)
    with path.open("w", encoding="utf-8", newline="\n") as file:
        separator = "\n"

        def write(record: Record) -> None:
            nonlocal separator
            file.write(separator + _encode(record))
            separator = ",\n"

        file.write(f'{{"info":{_encode(info)},"{name}":[')
        yield write
        file.write("\n]}\n")
