"""Measures a run on photographs: RefCOCO's sentences, and what those sentences never ask.

    python -m benchmarks.photos PHOTOS [--run=RUN] [--split=val] [--gqa=FOLDER]

PHOTOS holds refcoco, refcoco+ and refcocog with their pictures. The GQA folder has scene graphs and
some of their images. A box is right at IoU 0.5 or more. Figures are percentages.
"""

import argparse
import collections
import json
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import refexp
from data_pipelines.boxes import pairwise_iou
from data_pipelines.composing import composed
from data_pipelines.detections import MIN_IOU
from data_pipelines.images import read_image
from data_pipelines.naming import plural
from data_pipelines.prepare import Split
from data_pipelines.readers import open_reader
from data_pipelines.scene_graphs import read_scene_graphs
from data_pipelines.settings import DataSettings
from refexp.prediction.predictor import Prediction, Predictor
from refexp.result import EncodedImage
from refexp_core.scene import Scene
from refexp_core.text.phrasing import noun_phrases
from refexp_core.vision.open_vocabulary.view import CLASSES, NAMES

_LARGE, _ABSENT_PER_IMAGE, _COMPOSED_PER_IMAGE = 0.01, 5, 4
_JOINTLY = ("negation", "denial", "ordinal", "superlative")
Outcomes = Iterator[tuple[str, Any]]


def sentences(run: str, source: str, split: str) -> Outcomes:
    """Each set's accuracy with either kind of boxes, and how far the probabilities hold."""
    for boxes in ("given", "proposed"):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "answers.json")
            summary = refexp.evaluate(
                run,
                dataset="refcoco_all",
                boxes=boxes,
                predictions=file,
                source=source,
                split=split,
            )
            answers = json.loads(file.read_text())
        for name, figures in summary["by_category"].items():
            yield f"{boxes} boxes: mean of the sets", figures["accuracy"]
            outcomes = (a["correct"] for key, a in answers.items() if key.startswith(f"{name}/"))
            yield from ((f"{boxes} boxes: {name}", outcome) for outcome in outcomes)
        for answer in (answer for answer in answers.values() if "set" in answer):
            yield f"{boxes} boxes: no box", not answer["set"]
            yield f"{boxes} boxes: several boxes", len(answer["set"]) > 1
            low = min(int(max(answer["scores"]) * 5), 4) / 5
            yield f"{boxes} boxes: right at probability {low}-{low + 0.2:.1f}", answer["correct"]
    yield "proposed boxes: recall", summary["recall"]


def encoded(predictor: Predictor, source: str, split: str) -> Iterator[tuple[Scene, EncodedImage]]:
    """From the encoder's cache, with its own boxes."""
    reader = open_reader(DataSettings("refcoco_all", source))
    scenes, encoder = Split(reader, split).annotations(), predictor.run.encoder
    views = encoder.views(reader.image_folder(), scenes)  # type: ignore[attr-defined]
    for scene, view in zip(scenes, views, strict=True):
        boxes = view.candidates()
        seen = Scene(scene.id, scene.width, scene.height, boxes, features=view.features(boxes))
        yield scene, EncodedImage(seen, view=view, proposed=True)


def class_names(predictor: Predictor, source: str, split: str) -> Outcomes:
    """Lone objects, plurals and absent classes, by their names."""
    random = np.random.default_rng(0)
    for scene, image in encoded(predictor, source, split):
        present = _by_name(scene)
        for name, members in present.items():
            large = members[members[:, 2:].prod(1) > _LARGE * scene.width * scene.height]
            if len(members) == len(large) == 1:
                found = predictor.predict(image, name)
                yield "lone class: found", _finds(found, members)
                yield "lone class: first of the ranking", _hits(_first(found), members)
            elif len(large) > 1 and plural(name) != name:
                found = predictor.predict(image, f"the {plural(name)}")
                matches = pairwise_iou(members, found.boxes[found.answer]) >= MIN_IOU
                covered = (pairwise_iou(large, found.boxes[found.answer]) >= MIN_IOU).any(1)
                yield "plural: all over 1% returned", covered.all()
                exact = matches.any(1).all() and len(found.answer) == len(members)
                yield "plural: exactly the annotated set", exact
                yield from (("plural: objects over 1% returned", each) for each in covered.flat)
                yield from (("plural: boxes that are right", each) for each in matches.any(0).flat)
        absent = [name for name in CLASSES if name not in present]
        for name in random.choice(absent, _ABSENT_PER_IMAGE, replace=False).tolist():
            yield "absent class: no box", not predictor.predict(image, name).answer


def logic(predictor: Predictor, source: str, split: str) -> Outcomes:
    """Composed sentences. One is right if the answer is the annotated set, box for box."""
    random = np.random.RandomState(0)
    for scene, image in encoded(predictor, source, split):
        sentences = list(composed(scene, _COMPOSED_PER_IMAGE, random))
        predictor.run.encoder.store_phrases([p for x in sentences for p in noun_phrases(x.text)])
        for kind, text, referents, landmark in sentences:
            found, truth = predictor.predict(image, text), scene.boxes[list(referents)]
            matches = pairwise_iou(truth, found.boxes[found.answer]) >= MIN_IOU
            exact = matches.any(1).all() and len(found.answer) == len(truth)
            groups = [kind, *["negation, ordinal and superlative"] * (kind in _JOINTLY)]
            for group in groups if len(truth) == 1 else ():
                yield f"logic, one referent: {group}", exact
                alone = _owlvit_alone(image, text)
                yield f"logic, one referent: {group}, OWL-ViT alone", _hits(alone, truth)
            yield from ((f"logic, any set: {group}", exact) for group in groups)
            if landmark is not None and found.graph and found.node_maps is not None:
                [node] = [e.object for e in found.graph.edges if e.subject == found.graph.referent]
                best = found.boxes[found.node_maps[node].argmax()]
                yield "logic: the landmark's node", _hits(best, scene.boxes[[landmark]])


def other_nouns(predictor: Predictor, folder: Path) -> Outcomes:
    """GQA's names outside COCO's classes, beside OWL-ViT's best box. Any such object counts."""
    for graph in (
        g for f in sorted(folder.glob("*_sceneGraphs.json")) for g in read_scene_graphs(f)
    ):
        scene = graph.scene()
        if not (file := folder / "images" / f"{scene.id}.jpg").exists():
            continue
        image = predictor.encode(read_image(file, (scene.width, scene.height)))
        for name, members in _by_name(scene).items():
            if name in CLASSES:
                continue
            prediction = predictor.predict(image, name)
            for group in ["other nouns", *["unlisted nouns"] * (name not in NAMES)]:
                yield f"{group}: first of the ranking", _hits(_first(prediction), members)
                yield f"{group}: found", _finds(prediction, members)
                yield f"{group}: OWL-ViT alone", _hits(_owlvit_alone(image, name), members)


def _by_name(scene: Scene) -> dict[str, np.ndarray]:
    names = np.array([labels[0] for labels in scene.labels])
    return {name: scene.boxes[names == name] for name in sorted(set(names.tolist()))}


def _owlvit_alone(image: EncodedImage, text: str) -> list[float]:
    """The best of all its boxes for the whole text."""
    return image.view.boxes[image.view.logits([text]).argmax()].tolist()


def _first(prediction: Prediction) -> list[float]:
    return prediction.boxes[prediction.ranking[0]].tolist()


def _finds(prediction: Prediction, members: np.ndarray) -> bool:
    return prediction.box is not None and _hits(prediction.box, members)


def _hits(box: Sequence[float], members: np.ndarray) -> bool:
    return bool(pairwise_iou(np.array([box]), members).max() >= MIN_IOU)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("--run", default="bundled")
    parser.add_argument("--split", default="val")
    parser.add_argument("--gqa", type=Path)
    flags = parser.parse_args()
    predictor, outcomes = refexp.load(flags.run), collections.defaultdict(list)
    parts = [sentences(flags.run, flags.source, flags.split)]
    parts += [part(predictor, flags.source, flags.split) for part in (class_names, logic)]
    parts += [other_nouns(predictor, flags.gqa)] if flags.gqa else []
    for name, outcome in (each for part in parts for each in part):
        outcomes[name].append(outcome)
    for name, values in sorted(outcomes.items()):
        print(f"{name:52} {100 * np.mean(values):5.1f}  of {len(values)}")


if __name__ == "__main__":
    main()
