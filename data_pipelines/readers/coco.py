"""COCO's annotation format: images, their boxes and the boxes' classes."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from data_pipelines.boxes import Box, as_box, stack_boxes, upright
from data_pipelines.files import (
    as_attributes,
    as_id,
    as_index,
    as_label,
    as_text,
    parsing,
    read_json,
)
from refexp_core.errors import InputError
from refexp_core.scene import Expression, Scene


@dataclasses.dataclass
class CocoImage:
    """An image with its annotations in the file's order; `rows` finds each by its id."""

    id: str
    file_name: str
    width: int
    height: int
    rows: dict[str, int] = dataclasses.field(default_factory=dict)
    boxes: list[Box] = dataclasses.field(default_factory=list)
    labels: list[tuple[str, ...]] = dataclasses.field(default_factory=list)

    def scene(self, expressions: Iterable[Expression]) -> Scene:
        return Scene(
            id=self.id,
            width=self.width,
            height=self.height,
            boxes=stack_boxes(self.boxes),
            expressions=tuple(expressions),
            labels=tuple(self.labels) if any(self.labels) else (),
            image=self.file_name,
        )


class CocoFile:
    """A COCO JSON file.

    Attributes:
        images: By id.
        category_names: By id.
    """

    def __init__(self, path: Path) -> None:
        content = read_json(path, object_hook=_without_outline)
        images, annotations = (_list(content, key, path) for key in ("images", "annotations"))
        with parsing(f"a category of {path}"):
            self.category_names = {
                as_id(entry["id"]): as_label(entry["name"])
                for entry in content.get("categories", ())
            }
        self.images: dict[str, CocoImage] = {}
        for position, entry in enumerate(images):
            with parsing(f"image {position} of {path}"):
                self._add_image(entry)
        for position, entry in enumerate(annotations):
            with parsing(f"annotation {position} of {path}"):
                self._add_annotation(entry)

    def _add_image(self, entry: dict[str, Any]) -> None:
        image = coco_image(entry)
        if self.images.setdefault(image.id, image) != image:
            raise ValueError(f"another image has the id {image.id} too")

    def _add_annotation(self, entry: dict[str, Any]) -> None:
        name, image_id = as_id(entry["id"]), as_id(entry["image_id"])
        if image_id not in self.images:
            raise ValueError(f"no image has the id {image_id}")
        image = self.images[image_id]
        if name in image.rows:
            raise ValueError(f"another annotation of image {image_id} has the id {name} too")
        image.rows[name] = len(image.boxes)
        image.boxes.append(upright(as_box(entry["bbox"]), entry))
        image.labels.append(self._labels(entry))

    def _labels(self, entry: dict[str, Any]) -> tuple[str, ...]:
        if entry.get("category_id") is None:
            return ()
        category = as_id(entry["category_id"])
        words = as_attributes(entry.get("attributes"))
        return (self.category_names.get(category, category), *words)


def coco_image(entry: dict[str, Any]) -> CocoImage:
    """One of a file's `images`, without its boxes. For use under `parsing`."""
    return CocoImage(
        id=as_id(entry["id"]),
        file_name=with_forward_slashes(as_text(entry["file_name"])),
        width=as_index(entry["width"]),
        height=as_index(entry["height"]),
    )


def _list(content: Any, key: str, path: Path) -> list[Any]:
    if isinstance(content, dict) and isinstance(content.get(key), list):
        return content[key]
    first = content[0] if isinstance(content, list) and content else None
    if isinstance(first, dict) and ("data" in first or "annotation_id" in first):
        raise InputError(f"{path} looks like Label Studio's own JSON, not COCO; export it as COCO")
    raise InputError(
        f"{path} is not COCO JSON, which is an object with the lists images and annotations: "
        f"it has no list {key!r}"
    )


def with_forward_slashes(file_name: str) -> str:
    """A relative path that may have been written on Windows."""
    return file_name.replace("\\", "/")


def _without_outline(entry: dict[str, Any]) -> dict[str, Any]:
    entry.pop("segmentation", None)  # most of the file, and of no use here
    return entry
