"""CLEVR-Ref+ and its CoGenT variant, in their official layout."""

import collections
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from data_pipelines.boxes import as_box, stack_boxes
from data_pipelines.files import as_id, as_index, as_text, parsing, stream_list
from data_pipelines.readers.base import Reader
from refexp_core.errors import InputError
from refexp_core.scene import Expression, Scene

WIDTH, HEIGHT = 480, 320  # the files do not state it

_LABELS = ("shape", "size", "color", "material")


class ClevrReader(Reader):
    synthetic = True

    def splits(self) -> list[str]:
        paths = _find(self.source, "scenes") + _find(self.source, "refexps")
        if not paths:
            raise InputError(
                f"{self.source} is not in CLEVR-Ref+'s layout: it has no "
                "scenes/*_train_scenes.json or refexps/*_train_refexps.json, nor another split's"
            )
        return sorted({path.name.split("_")[-2] for path in paths})

    def files(self, split: str) -> list[Path]:
        return split_files(self.source, split)

    def scenes(self, split: str) -> Iterator[Scene]:
        return read_split(self.source, split, images=f"images/{split}")


class CogentReader(ClevrReader):
    default_splits = ("trainA", "valA")


def split_files(folder: Path, split: str) -> list[Path]:
    """The scenes file and the expressions file, found by their endings: releases differ before."""
    files = []
    for kind in ("scenes", "refexps"):
        found = [path for path in _find(folder, kind) if path.name.split("_")[-2] == split]
        if len(found) != 1:
            amount = "more than one file" if found else "no file"
            raise InputError(f"{folder / kind} has {amount} named *_{split}_{kind}.json")
        files += found
    return files


def read_split(folder: Path, split: str, images: str) -> Iterator[Scene]:
    """Streams a split's scenes, whose `image` lies under `images`."""
    scenes_file, expressions_file = split_files(folder, split)
    expressions = _expressions_by_image(expressions_file)
    for position, entry in enumerate(stream_list(scenes_file, "scenes")):
        with parsing(f"scene {position} of {scenes_file}"):
            name = as_text(entry["image_filename"])
            objects = entry["objects"]
            boxes = entry["obj_bbox"]
            if len(boxes) != len(objects):
                raise ValueError(f"it has {len(objects)} objects but {len(boxes)} boxes")
            scene = Scene(
                id=Path(name).stem,
                width=WIDTH,
                height=HEIGHT,
                boxes=stack_boxes([as_box(boxes[str(i + 1)]) for i in range(len(objects))]),
                expressions=tuple(expressions.pop(name, ())),
                labels=tuple(tuple(as_text(item[key]) for key in _LABELS) for item in objects),
                image=f"{images}/{name}",
            )
        yield scene
    for name, orphans in expressions.items():
        raise InputError(
            f"expression {orphans[0].id} of {expressions_file} is about {name}, "
            f"which {scenes_file.name} lacks"
        )


def _find(folder: Path, kind: str) -> list[Path]:
    return sorted((folder / kind).glob(f"[!.]*_{kind}.json"))


def _expressions_by_image(path: Path) -> dict[str, list[Expression]]:
    by_image = collections.defaultdict(list)
    for position, entry in enumerate(stream_list(path, "refexps")):
        with parsing(f"expression {position} of {path}"):
            by_image[as_text(entry["image_filename"])].append(_expression(entry))
    return by_image


def _expression(entry: dict[str, Any]) -> Expression:
    output = entry["program"][-1]["_output"]
    referents = output if isinstance(output, list) else [output]  # `unique` gives a bare index
    return Expression(
        id=as_id(entry["refexp_index"]),
        text=as_text(entry["refexp"]),
        referents=tuple(sorted(set(map(as_index, referents)))),
        category=sys.intern(entry["template_filename"].removesuffix(".json")),
    )
