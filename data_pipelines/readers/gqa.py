"""GQA: questions as expressions, with the object that the answer names as the target."""

import collections
import dataclasses
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from data_pipelines.detections import among_boxes
from data_pipelines.features.encoder import FeatureSource, ReadyFeatures
from data_pipelines.files import as_id, as_text, parsing, stream_mapping
from data_pipelines.readers.base import Reader
from data_pipelines.readers.object_files import ObjectFiles
from data_pipelines.scene_graphs import SceneGraph, read_scene_graphs
from refexp_core.errors import InputError
from refexp_core.scene import Expression, Scene, referent_boxes

_QUESTIONS = "_balanced_questions.json"
_GRAPHS = "_sceneGraphs.json"


class _Question(NamedTuple):
    id: str
    text: str
    category: str
    answers: list[str]  # object ids
    regions: list[str]


class GqaReader(Reader):
    @classmethod
    def defaults(cls, small: bool) -> dict[str, Any]:
        return super().defaults(small) if small else {"data.features": "release"}

    def splits(self) -> list[str]:
        """Those with questions and scene graphs; testdev has no graphs."""
        paths = [path for top in self._folders() for path in top.glob(f"[!.]*{_QUESTIONS}")]
        names = sorted({path.name.removesuffix(_QUESTIONS) for path in paths})
        splits = [name for name in names if self._find(name + _GRAPHS).exists()]
        if not splits:
            raise InputError(
                f"{self.source} has no train{_QUESTIONS} with a train{_GRAPHS}, nor another split's"
            )
        return splits

    def files(self, split: str) -> list[Path]:
        annotations = [self._find(split + _QUESTIONS), self._find(split + _GRAPHS)]
        return annotations + ([self._objects().info_file] if self.has_detected_boxes() else [])

    def identity(self, split: str) -> Any:
        return self._objects().stamps() if self.has_detected_boxes() else None

    def has_detected_boxes(self) -> bool:
        return isinstance(self.encoder, ReadyFeatures) and not self.encoder.file

    def scenes(self, split: str) -> Iterator[Scene]:
        scenes = self._annotated_scenes(split)
        if not self.has_detected_boxes():
            return scenes
        annotated = list(scenes)
        detected = self._objects().scenes([scene.id for scene in annotated])
        return map(self._among_detected, annotated, detected)

    def target_boxes(self, split: str) -> Mapping[str, np.ndarray]:
        return referent_boxes(self._annotated_scenes(split))

    def usual_image_folder(self) -> Path:
        return self.source / "images"

    def ready_features(self, split: str) -> FeatureSource:
        return self._objects()

    def _annotated_scenes(self, split: str) -> Iterator[Scene]:
        questions_file, graphs_file, *_ = self.files(split)
        by_image = collections.defaultdict(list)
        for name, entry in stream_mapping(questions_file):
            with parsing(f"question {name} of {questions_file}"):
                if entry.get("isBalanced", True):
                    by_image[as_id(entry["imageId"])].append(_question(name, entry))
                else:
                    self.notes["questions left out as not balanced"] += 1
        images = len(by_image)
        for graph in read_scene_graphs(graphs_file):
            if graph.id in by_image:
                yield self._scene(graph, by_image.pop(graph.id))
        if by_image and len(by_image) == images:
            raise InputError(f"{graphs_file} has none of the images of {questions_file}")
        unmatched = sum(map(len, by_image.values()))
        self.notes["questions left out because their image has no scene graph"] += unmatched

    def _scene(self, graph: SceneGraph, questions: list[_Question]) -> Scene:
        index_of = {name: index for index, name in enumerate(graph.object_ids)}

        def indices(names: list[str]) -> tuple[int, ...]:
            found = tuple(index_of[name] for name in names if name in index_of)
            self.notes["mentions of objects that the scene graph lacks"] += len(names) - len(found)
            return found

        expressions = tuple(
            Expression(q.id, q.text, indices(q.answers), q.category, regions=indices(q.regions))
            for q in questions
        )
        scene = graph.scene()
        return dataclasses.replace(scene, expressions=expressions, regions=scene.boxes)

    def _among_detected(self, annotated: Scene, detected: Scene) -> Scene:
        # The official score compares boxes as shares of the image, whichever size each file gives.
        scale = [detected.width / annotated.width, detected.height / annotated.height] * 2
        regions = (annotated.boxes * scale).astype(np.float32)
        expressions = among_boxes(annotated.expressions, regions, detected.boxes, self.notes)
        return dataclasses.replace(detected, expressions=expressions, regions=regions)

    def _folders(self) -> list[Path]:
        return [self.source / name for name in ("", "questions", "sceneGraphs", "objects")]

    def _find(self, name: str) -> Path:
        paths = [folder / name for folder in self._folders()]
        return next((path for path in paths if path.exists()), paths[0])

    def _objects(self) -> ObjectFiles:
        return ObjectFiles(self._find("gqa_objects_info.json").parent, "gqa_objects")


def _question(name: str, entry: dict[str, Any]) -> _Question:
    def objects(part: str) -> list[str]:
        return [as_id(value) for value in entry["annotations"][part].values()]

    category = as_text(entry.get("types", {}).get("structural", ""))
    answers = list(dict.fromkeys(objects("answer")))
    regions = objects("question") + objects("fullAnswer")
    return _Question(name, as_text(entry["question"]), category, answers, regions)
