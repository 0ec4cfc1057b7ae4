"""Ref-Reasoning: expressions generated from GQA's scene graphs, with ready features."""

import collections
import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from data_pipelines.boxes import Box, as_box, pairwise_iou, stack_boxes
from data_pipelines.detections import UNCOVERED
from data_pipelines.features.encoder import FeatureSource
from data_pipelines.files import as_id, as_index, as_text, parsing, stream_mapping
from data_pipelines.readers.base import Reader
from data_pipelines.readers.object_files import ObjectFiles
from refexp_core.errors import MAX_NODES, InputError
from refexp_core.scene import Expression, Scene
from refexp_core.text.parser import parse

_ENDING = "_expressions.json"
_NODE_COUNT_KEYS = ("num_nodes", "num_objects", "num_objs")  # the release's is not documented
_NODE_CATEGORIES = ("1 node", "2 nodes", "3 nodes", "4+ nodes")

# An expression, and its referent's box where the file gives no index.
_Entry = tuple[Expression, Box | None]


def node_category(nodes: int) -> str:
    """The paper's group for an expression that describes this many objects."""
    return _NODE_CATEGORIES[min(max(nodes, 1), len(_NODE_CATEGORIES)) - 1]


class RefReasoningReader(Reader):
    @classmethod
    def defaults(cls, small: bool) -> dict[str, Any]:
        return {"data.features": "release"}

    def splits(self) -> list[str]:
        paths = sorted(self.source.glob(f"refvg/[!.]*{_ENDING}"))
        if not paths:
            raise InputError(f"{self.source} has no refvg/train{_ENDING}, nor another split's")
        return [path.name.removesuffix(_ENDING) for path in paths]

    def files(self, split: str) -> list[Path]:
        return [self._expressions_file(split), self._objects().info_file]

    def identity(self, split: str) -> Any:
        return self._objects().stamps()

    def scenes(self, split: str) -> Iterator[Scene]:
        path = self._expressions_file(split)
        by_image = collections.defaultdict(list)
        for name, entry in stream_mapping(path):
            with parsing(f"expression {name} of {path}"):
                by_image[as_id(entry["image_id"])].append(_entry(name, entry))
        for scene in self._objects().scenes(list(by_image)):
            expressions = self._with_referents(by_image.pop(scene.id), scene)
            yield dataclasses.replace(scene, expressions=tuple(expressions))

    def categorized(self, scenes: list[Scene]) -> list[Scene]:
        """Where the file gives no count of nodes, the parser's stands in."""
        return [
            dataclasses.replace(scene, expressions=tuple(map(_categorized, scene.expressions)))
            for scene in scenes
        ]

    def usual_image_folder(self) -> Path:
        return self.source / "images"

    def ready_features(self, split: str) -> FeatureSource:
        return self._objects()

    def _with_referents(self, entries: list[_Entry], scene: Scene) -> Iterator[Expression]:
        targets = stack_boxes([box for _, box in entries if box])
        overlaps_of_targets = iter(pairwise_iou(targets, scene.boxes))
        for expression, box in entries:
            if box is None:
                yield expression
            elif (overlaps := next(overlaps_of_targets)).any():
                yield dataclasses.replace(expression, referents=(int(overlaps.argmax()),))
            else:
                self.notes[UNCOVERED] += 1
                yield dataclasses.replace(expression, missed=1)

    def _expressions_file(self, split: str) -> Path:
        return self.source / "refvg" / f"{split}{_ENDING}"

    def _objects(self) -> ObjectFiles:
        return ObjectFiles(self.source / "gt_objects", "gt_objects")


def _categorized(expression: Expression) -> Expression:
    if expression.category:
        return expression
    try:
        nodes = len(parse(expression.text).nodes)
    except InputError:  # past a limit, which matters only to a model that reads this parse
        nodes = MAX_NODES
    return dataclasses.replace(expression, category=node_category(nodes))


def _entry(name: str, entry: dict[str, Any]) -> _Entry:
    text = as_text(entry["expression"])
    nodes = [as_index(entry[key]) for key in _NODE_COUNT_KEYS if key in entry]
    category = node_category(nodes[0]) if nodes else ""
    difficulty = as_index(entry.get("difficulty", 0))
    has_index = "target_index" in entry  # two objects can share a box, so an index says more
    referents = (as_index(entry["target_index"]),) if has_index else ()
    expression = Expression(name, text, referents, category, difficulty=difficulty)
    return expression, None if has_index else as_box(entry["bbox"])
