"""Scene graphs in GQA's layout, which the `gqa` dataset and the generator both read."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from data_pipelines.boxes import Box, as_box, stack_boxes
from data_pipelines.files import as_id, as_index, as_labels, as_text, parsing, stream_mapping
from refexp_core.errors import MAX_OBJECTS, InputError
from refexp_core.scene import Scene


class SceneGraph(NamedTuple):
    """One image. Objects are counted in the file's order.

    Attributes:
        labels: Each object's class, then its attributes.
        relations: The subject's index, the relation's name and the object's id, which the
            image may lack.
    """

    id: str
    width: int
    height: int
    object_ids: list[str]
    boxes: list[Box]
    labels: list[tuple[str, ...]]
    relations: list[tuple[int, str, str]]

    def scene(self) -> Scene:
        """The image with its objects as the candidates, and no expressions yet."""
        boxes, labels = stack_boxes(self.boxes), tuple(self.labels)
        return Scene(self.id, self.width, self.height, boxes, (), labels, f"{self.id}.jpg")


def read_scene_graphs(path: Path) -> Iterator[SceneGraph]:
    """The file's images, one at a time."""
    for image, entry in stream_mapping(path):
        where = f"image {image} of {path}"
        with parsing(where):
            width, height = as_index(entry["width"]), as_index(entry["height"])
            objects = (entry["objects"] or {}).items()
        if min(width, height) <= 0:
            raise InputError(f"{where} has the size {width} x {height}")
        if len(objects) > MAX_OBJECTS:
            raise InputError(f"{where} has {len(objects)} objects; the limit is {MAX_OBJECTS}")
        graph = SceneGraph(image, width, height, [], [], [], [])
        for name, fields in objects:
            with parsing(f"object {name} of {where}"):
                _add_object(graph, name, fields)
        yield graph


@functools.lru_cache(maxsize=1 << 14)
def plain_name(name: str) -> str:
    """Names that differ only in letter case or spacing are one name. For use under `parsing`."""
    words = as_text(name).lower().split()
    if not words:
        raise ValueError("a class or a relation has no name")
    return " ".join(words)


def _add_object(graph: SceneGraph, name: str, fields: dict[str, Any]) -> None:
    index = len(graph.object_ids)
    attributes = filter(None, as_labels(fields.get("attributes") or []))
    graph.object_ids.append(name)
    graph.boxes.append(as_box([fields["x"], fields["y"], fields["w"], fields["h"]]))
    graph.labels.append((plain_name(fields["name"]), *dict.fromkeys(map(plain_name, attributes))))
    graph.relations.extend(
        (index, plain_name(relation["name"]), as_id(relation["object"]))
        for relation in fields.get("relations") or ()
    )
