"""The papers' detected setting: a detector's boxes are the candidates, judged by overlap."""

import collections
import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from data_pipelines.box_files import read_detections
from data_pipelines.boxes import pairwise_iou
from refexp_core.box_lists import Candidates
from refexp_core.errors import InputError
from refexp_core.pixel_boxes import check_boxes, clip_boxes
from refexp_core.scene import Expression, Scene

MIN_IOU = 0.5
UNCOVERED = "referents that no candidate covers, which count as misses"


def covering(targets: np.ndarray, candidates: np.ndarray) -> list[list[int]]:
    """For each target box, the candidates that count as finding it, best overlap first."""
    overlaps = pairwise_iou(targets, candidates)
    order = np.argsort(-overlaps, axis=1, kind="stable")
    counts = (overlaps >= MIN_IOU).sum(axis=1)
    return [row[:count].tolist() for row, count in zip(order, counts, strict=True)]


def among_candidates(expression: Expression, covers: list[list[int]]) -> Expression:
    """The expression with its answer given as candidates, from the `covering` of its referents."""
    return dataclasses.replace(
        expression,
        referents=tuple(cover[0] for cover in covers if cover),
        accepted=tuple(sorted({candidate for cover in covers for candidate in cover})),
        missed=expression.missed + covers.count([]),
    )


def among_boxes(
    expressions: Iterable[Expression],
    annotated: np.ndarray,
    candidates: np.ndarray,
    notes: collections.Counter[str],
) -> tuple[Expression, ...]:
    """Expressions about the `annotated` boxes, with their answers given as `candidates`."""
    covers = covering(annotated, candidates)
    moved = []
    for expression in expressions:
        moved.append(among_candidates(expression, [covers[i] for i in expression.referents]))
        notes[UNCOVERED] += moved[-1].missed - expression.missed
    return tuple(moved)


def with_detections(
    scenes: Iterable[Scene],
    path: Path,
    category_names: Mapping[str, str],
    notes: collections.Counter[str],
) -> Iterator[Scene]:
    """The scenes with the boxes in `path` for their own. Counts the unmatched in `notes`."""
    detections = read_detections(path, category_names)
    boxes, image_sizes = [], []
    scene = None
    for scene in scenes:
        candidates = detections.get(scene.id, Candidates())
        if candidates.labels:
            boxes.append(candidates.boxes)
            image_sizes.append((scene.width, scene.height))
        else:
            notes["images without any detection"] += 1
        yield _replace_boxes(scene, candidates, notes)

    if boxes:
        sizes = np.repeat(image_sizes, [len(each) for each in boxes], axis=0)
        notes.update(check_boxes(np.concatenate(boxes), sizes, path))
    elif scene:
        raise InputError(
            f"{path} has no detection for any image of this split: "
            f"its ids are like {next(iter(detections))!r}, and the split's like {scene.id!r}"
        )


def _replace_boxes(scene: Scene, candidates: Candidates, notes: collections.Counter[str]) -> Scene:
    boxes = clip_boxes(candidates.boxes, scene.width, scene.height)
    expressions = among_boxes(scene.expressions, scene.boxes, boxes, notes)
    return dataclasses.replace(
        scene, boxes=boxes, expressions=expressions, labels=candidates.scene_labels
    )
