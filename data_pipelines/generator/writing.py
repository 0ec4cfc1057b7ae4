"""The generator's output: files in Ref-Reasoning's layout, and their statistics."""

import contextlib
import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from data_pipelines.generator.sampling import Cell
from refexp_core.scene import Scene

_IMAGES_PER_FILE = 1024
# These counts are printed even when they are zero.
_LEFT_OUT = (
    *("empty_scenes", "scenes_without_unique_referent", "relations_to_missing_objects"),
    *("self_relations", "objects_of_dropped_classes", "dropped_edges"),
)

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class ImageExpressions(NamedTuple):
    """An image's expressions as entries of a JSON object, with what the statistics count."""

    scene: Scene
    entries: list[str]
    cells: list[Cell]
    layouts: list[str]
    words: int


class Statistics:
    """The figures that `refexp generate` prints."""

    def __init__(self, splits: Sequence[str]) -> None:
        self.scenes = 0  # in the input
        self.supply: Counter[Cell] = Counter()  # the candidates before balancing
        self.left_out = Counter(dict.fromkeys(_LEFT_OUT, 0))
        self._splits = {split: {"images": 0, "expressions": 0} for split in splits}
        self._cells: Counter[Cell] = Counter()
        self._layouts: Counter[str] = Counter()
        self._words = 0

    def add(self, split: str, image: ImageExpressions) -> None:
        self._splits[split]["images"] += 1
        self._splits[split]["expressions"] += len(image.entries)
        self._cells.update(image.cells)
        self._layouts.update(image.layouts)
        self._words += image.words

    def to_json(self) -> dict[str, Any]:
        difficulties: Counter[int] = Counter()
        table: dict[str, dict[str, int]] = {}
        for (nodes, difficulty), count in sorted(self._cells.items()):
            table.setdefault(str(nodes), {})[str(difficulty)] = count
            difficulties[difficulty] += count
        return {
            "scenes": self.scenes,
            "candidates": self.supply.total(),
            "expressions": self._cells.total(),
            "mean_words": round(self._words / self._cells.total(), 1),
            "splits": self._splits,
            "by_nodes": {nodes: sum(row.values()) for nodes, row in table.items()},
            "by_difficulty": {str(level): difficulties[level] for level in sorted(difficulties)},
            "by_nodes_and_difficulty": table,
            "by_layout": dict(sorted(self._layouts.items())),
            "left_out": dict(self.left_out),
        }


def json_member(key: str, value: object) -> str:
    """One entry of a JSON object."""
    return f"{_encode(key)}:{_encode(value)}"


@contextlib.contextmanager
def dataset_writer(
    folder: Path, splits: Sequence[str]
) -> Iterator[Callable[[str, Scene, Sequence[str]], None]]:
    """Yields a function of a split, an image and its expressions, each a `json_member`."""
    objects = folder / "gt_objects"
    waiting: list[np.ndarray] = []
    file_number = 0

    def write_boxes() -> None:
        nonlocal file_number
        corners = np.zeros((len(waiting), max(map(len, waiting)), 4), np.float32)
        for row, boxes in zip(corners, waiting, strict=True):
            row[: len(boxes)] = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:] - 1])
        with h5py.File(objects / f"gt_objects_{file_number}.h5", "w") as file:
            file.create_dataset("bboxes", data=corners, track_times=False)
        waiting.clear()
        file_number += 1

    def write(split: str, scene: Scene, expressions: Sequence[str]) -> None:
        place = {"file": file_number, "idx": len(waiting), "objectsNum": len(scene.boxes)}
        image = {"width": scene.width, "height": scene.height, "labels": scene.labels}
        add_image(json_member(scene.id, place | image))
        for expression in expressions:
            add_expression[split](expression)
        waiting.append(scene.boxes)
        if len(waiting) == _IMAGES_PER_FILE:
            write_boxes()

    with contextlib.ExitStack() as files:
        add_image = files.enter_context(_json_object(objects / "gt_objects_info.json"))
        add_expression = {
            split: files.enter_context(_json_object(folder / f"refvg/{split}_expressions.json"))
            for split in splits
        }
        yield write
        if waiting:
            write_boxes()


@contextlib.contextmanager
def _json_object(path: Path) -> Iterator[Callable[[str], None]]:
    """Writes one entry per line. An error leaves invalid JSON, so no reader accepts the file."""
    path.parent.mkdir(exist_ok=True)
    with path.open("x", encoding="utf-8", newline="\n") as file:
        separator = "\n"

        def add(member: str) -> None:
            nonlocal separator
            file.write(separator + member)
            separator = ",\n"

        file.write("{")
        yield add
        file.write("\n}\n")
