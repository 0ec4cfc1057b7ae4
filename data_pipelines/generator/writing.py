"""Writing Ref-Reasoning's layout, one image at a time."""

import contextlib
import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import h5py
import numpy as np

from refexp_core.scene import Scene

_IMAGES_PER_FILE = 1024

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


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
    """Streams an entry a line. After an error the object stays open, so none takes it for whole."""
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
