"""One device's examples: what room they need, and their padding into a `Batch`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from refexp_core.batch import Batch, Packing, Steps, pair_mask
from refexp_core.batching.encoder import Encoder
from refexp_core.batching.lanes import assign_lanes
from refexp_core.scene import Expression, Scene


class Group(NamedTuple):
    """An image with some of its expressions."""

    scene: Scene
    expressions: Sequence[Expression]


class Shape(NamedTuple):
    """The sizes of a `Batch` and of its `Packing`. Each different one costs a compilation."""

    images: int
    objects: int
    expressions: int
    steps: int
    ranks: int
    length: int
    object_rows: int
    pair_rows: int
    candidate_rows: int
    candidate_pair_rows: int
    step_pair_rows: int
    phrase_rows: int
    lanes: int

    def holds(self, needed: "Shape") -> bool:
        return all(size >= need for size, need in zip(self, needed, strict=True))


class Share:
    """Groups on their way into a batch. `pairs` says whether the model looks at all pairs."""

    def __init__(self, groups: Sequence[Group], encoder: Encoder, *, pairs: bool) -> None:
        self.groups, self._encoder, self._pairs = groups, encoder, pairs
        self.examples = [(group.scene, e) for group in groups for e in group.expressions]
        self._encoded = [encoder.encode(expression) for _, expression in self.examples]
        self._objects = np.array([len(group.scene.boxes) for group in groups], int)
        self._expressions = np.array([len(group.expressions) for group in groups], int)
        self._lengths = [length for e in self._encoded for length in e.lengths if length]
        self._lanes: dict[int, tuple[np.ndarray, np.ndarray, int]] = {}
        self.longest = max(self._lengths, default=1)

    def needs(self, length: int) -> Shape:
        """The least shape that holds this share, if phrases are padded to `length`."""
        length = max(length, self.longest)
        pairs = self._objects * (self._objects - 1) * self._pairs
        comparing = np.array([e.comparing_steps for e in self._encoded], int)
        sizes = Shape(
            images=len(self.groups),
            objects=self._objects.max(initial=0),
            expressions=len(self.examples),
            steps=max((len(e.steps) for e in self._encoded), default=0),
            ranks=max((e.highest_rank for e in self._encoded), default=0),
            length=length,
            object_rows=self._objects.sum(),
            pair_rows=pairs.sum(),
            candidate_rows=self._objects @ self._expressions,
            candidate_pair_rows=pairs @ self._expressions,
            step_pair_rows=np.repeat(pairs, self._expressions) @ comparing,
            phrase_rows=len(self._lengths),
            lanes=self._assign_lanes(length)[2],
        )
        return Shape(*(max(int(size), 1) for size in sizes))

    def pad(self, shape: Shape, feature_size: int) -> Batch:
        """`shape` must hold `needs(shape.length)`."""
        features = np.zeros((shape.images, shape.objects, feature_size), np.float32)
        boxes = np.zeros((shape.images, shape.objects, 4), np.float32)
        image_size = np.ones((shape.images, 2), np.float32)
        for image, (scene, _) in enumerate(self.groups):
            features[image, : len(scene.boxes)] = self._encoder.features(scene)
            boxes[image, : len(scene.boxes)] = scene.boxes
            image_size[image] = scene.width, scene.height

        referents = np.zeros((shape.expressions, shape.objects), bool)
        phrases = shape.steps * len(self._encoder.reader.roles) or 1
        lengths = np.zeros((shape.expressions, phrases), int)
        for row, (_, expression) in enumerate(self.examples):
            for referent in expression.referents:
                referents[row, referent] = True
            lengths[row, : len(self._encoded[row].lengths)] = self._encoded[row].lengths
        tokens = np.zeros((*lengths.shape, shape.length), np.int32)
        if self._encoded:
            tokens[_prefixes(lengths, shape.length)] = np.concatenate(
                [encoded.tokens for encoded in self._encoded]
            )

        image_index = np.repeat(np.arange(len(self.groups)), self._expressions)
        batch = Batch(
            features=features,
            boxes=boxes,
            image_size=image_size,
            object_mask=_prefixes(_filled(self._objects, shape.images, 0), shape.objects),
            image_index=_filled(image_index, shape.expressions, 0),
            expression_mask=np.arange(shape.expressions) < len(self.examples),
            tokens=tokens,
            attendable=self._encoder.attendable[tokens],
            referents=referents,
            steps=self._steps(shape) if self._encoder.reader.follows_graphs else None,
        )
        return batch._replace(packing=self._packing(batch, shape))

    def _steps(self, shape: Shape) -> Steps:
        table = np.zeros((shape.expressions, shape.steps, len(Steps._fields)), np.int32)
        for row, encoded in enumerate(self._encoded):
            table[row, : len(encoded.steps)] = encoded.steps
        mask, source, continues, identity, either, rank = np.moveaxis(table, -1, 0)
        one_hot = rank[..., None] == np.arange(1, shape.ranks + 1)
        return Steps(mask > 0, source, continues > 0, identity > 0, either > 0, one_hot)

    def _packing(self, batch: Batch, shape: Shape) -> Packing:
        objects = np.asarray(batch.object_mask)
        candidates = objects[batch.image_index] & batch.expression_mask[:, None]
        pairs = candidate_pairs = step_pairs = np.zeros(0, np.int32)
        if self._pairs:
            pairs = _rows(pair_mask(objects), shape.pair_rows)
            candidate_pairs = _rows(pair_mask(candidates), shape.candidate_pair_rows)
        if self._pairs and batch.steps:
            expression = candidate_pairs // shape.objects**2
            comparing = batch.steps.compares_objects()[expression[expression < shape.expressions]]
            step_pairs = _filled(
                np.flatnonzero(comparing), shape.step_pair_rows, len(expression) * shape.steps
            )

        lane, offset, _ = self._assign_lanes(shape.length)
        phrase, place = np.nonzero(_prefixes(np.array(self._lengths, int), shape.length))
        lanes = np.full((shape.length, shape.lanes), shape.phrase_rows * shape.length, np.int32)
        lanes[offset[phrase] + place, lane[phrase]] = phrase * shape.length + place
        return Packing(
            objects=_rows(objects, shape.object_rows),
            pairs=pairs,
            candidates=_rows(candidates, shape.candidate_rows),
            candidate_pairs=candidate_pairs,
            step_pairs=step_pairs,
            phrases=_rows(batch.tokens[..., 0] != 0, shape.phrase_rows),
            lanes=lanes,
        )

    def _assign_lanes(self, length: int) -> tuple[np.ndarray, np.ndarray, int]:
        if length not in self._lanes:
            self._lanes[length] = assign_lanes(self._lengths, length)
        return self._lanes[length]


def _prefixes(counts: np.ndarray, size: int) -> np.ndarray:
    return np.arange(size) < counts[..., None]


def _filled(values: np.ndarray, size: int, filler: int) -> np.ndarray:
    return np.concatenate([values, np.full(size - len(values), filler)], dtype=np.int32)


def _rows(mask: np.typing.ArrayLike, count: int) -> np.ndarray:
    return _filled(np.flatnonzero(mask), count, np.size(mask))
