"""Compares a run's `torch` and `onnx` exports with the run itself, on photographs.

    python -m benchmarks.exports PHOTOS EXPORT... [--run=RUN] [--images=20] [--boxes=given]

PHOTOS holds refcoco, refcoco+ and refcocog with their pictures. Each export runs in a process that
can import neither JAX nor refexp, nor for `onnx` PyTorch.
"""

import argparse
import json
import logging
import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import refexp
from data_pipelines.prepare import Split
from data_pipelines.readers import open_reader
from data_pipelines.settings import DataSettings
from refexp_core.box_geometry import pairwise_iou

Question = tuple[str, list[str], Any]  # a picture's file, sentences, and its boxes or None
_PER_IMAGE = 10
_ABSENT = ["jax", "jaxlib", "flax", "jaxtyping", "refexp", "refexp_core", "data_pipelines"]
_ABSENT_FOR_ONNX = ["torch", "transformers", "huggingface_hub", "safetensors", "onnx"]
_PROGRAM = """
import json, logging, sys, time
logging.disable(logging.WARNING)
absent, questions = json.load(sys.stdin)
sys.modules.update(dict.fromkeys(absent))  # which makes their imports fail
import refexp_portable

predictor, records, seconds = refexp_portable.load("."), [], []
for file, sentences, boxes in questions:
    start = time.process_time()
    records += [each.to_json() for each in predictor.predict(file, sentences, boxes)]
    seconds.append(time.process_time() - start)
print(json.dumps([records, seconds]))
"""


def exported_answers(export: Path, questions: Sequence[Question]) -> tuple[list[Any], list[float]]:
    """Each sentence's prediction in its JSON form, and each picture's CPU seconds."""
    is_onnx = (export / "model.onnx").exists()
    done = subprocess.run(
        [sys.executable, "-B", "-c", _PROGRAM],
        input=json.dumps([_ABSENT + _ABSENT_FOR_ONNX * is_onnx, questions]),
        stdout=subprocess.PIPE,
        cwd=export,
        text=True,
        check=True,
    )
    return json.loads(done.stdout)


def own_answers(predictor: Any, questions: Sequence[Question]) -> list[Any]:
    return [each.to_json() for question in questions for each in predictor.predict(*question)]


def agreement(found: Sequence[Any], wanted: Sequence[Any]) -> dict[str, Any]:
    """Counts of sentences. Two answers without a box are the same."""
    pairs = list(zip(found, wanted, strict=True))
    overlaps = np.array([_overlap(a["box"], b["box"]) for a, b in pairs])
    gaps = [_score_gap(a["ranking"], b["ranking"]) for a, b in pairs]
    return {
        "sentences": len(pairs),
        "with_a_box": sum(b["box"] is not None for b in wanted),
        **{f"same_box_at_iou_{x}": int((overlaps >= x).sum()) for x in (0.5, 0.9, 0.99)},
        "same_parse": sum(a["parse"] == b["parse"] for a, b in pairs),
        "same_candidates": sum(gap is not None for gap in gaps),
        "largest_score_difference": max((gap for gap in gaps if gap is not None), default=None),
    }


def _overlap(first: Any, second: Any) -> float:
    if first is None or second is None:
        return float(first is second)
    return float(pairwise_iou(np.array([first]), np.array([second]))[0, 0])


def _score_gap(*rankings: Any) -> float | None:
    """None where the candidates differ by over two pixels."""
    ordered = [sorted(ranking, key=lambda entry: entry["object"]) for ranking in rankings]
    boxes, scores = (
        [np.array([x[key] for x in each]) for each in ordered] for key in ("box", "score")
    )
    if boxes[0].shape != boxes[1].shape or not np.allclose(boxes[0], boxes[1], atol=2):
        return None
    return float(np.abs(scores[0] - scores[1]).max(initial=0))


def photo_questions(source: str, images: int, given: bool, predictor: Any) -> list[Question]:
    """Ten sentences of each picture, from all over its list, of those that the run takes."""

    def is_taken(text: str) -> bool:
        try:
            return bool(predictor.read([text]))
        except refexp.InputError:
            return False

    reader, questions = open_reader(DataSettings("refcoco_all", source)), list[Question]()
    for scene in Split(reader, "val").annotations():
        texts = list(filter(is_taken, dict.fromkeys(each.text for each in scene.expressions)))
        if len(texts) >= _PER_IMAGE and len(questions) < images:
            chosen = [texts[i * len(texts) // _PER_IMAGE] for i in range(_PER_IMAGE)]
            file = (reader.image_folder() / scene.image).absolute()
            questions.append((str(file), chosen, scene.boxes.tolist() if given else None))
    return questions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos")
    parser.add_argument("exports", nargs="+", type=Path)
    parser.add_argument("--run", default="bundled")
    parser.add_argument("--images", type=int, default=20)
    parser.add_argument("--boxes", choices=("proposed", "given"), default="proposed")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)  # of each sentence with an unknown word
    predictor, given = refexp.load(arguments.run), arguments.boxes == "given"
    questions = photo_questions(arguments.photos, arguments.images, given, predictor)
    wanted = own_answers(predictor, questions)
    for export in arguments.exports:
        found, seconds = exported_answers(export, questions)
        times = {"cpu_seconds_a_picture": round(statistics.median(seconds), 2)}
        print(json.dumps({"export": str(export)} | agreement(found, wanted) | times), flush=True)


if __name__ == "__main__":
    main()
