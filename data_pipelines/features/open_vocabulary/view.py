"""From the towers' outputs for one picture to its candidates and their features."""

import functools
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from data_pipelines.boxes import pairwise_intersection, pairwise_iou
from data_pipelines.features.owlvit import Detections
from refexp_core import embeddings
from refexp_core.pixel_boxes import clip_boxes

_LISTS = tomllib.loads(Path(__file__).with_name("names.toml").read_text())
CLASSES, OTHERS, _DETAILS = ([x.strip() for x in text.split(",")] for text in _LISTS.values())
NAMES = CLASSES + OTHERS + _DETAILS

CANDIDATES = 16
_PER_PHRASE, _MOST_NOMINATED = 3, 9
_SAME_OBJECT = 0.5  # the IoU above which a box suppresses another
_SMALL = 0.03  # of the picture; smaller boxes lose half a logit for each factor of e
_SURE, _ABSENT = -2.0, -4.3  # OWL-ViT's best logit for a name, where it is taken at its word
# A multinomial regression on training photographs gave the weights of the two towers.
_OWLVIT_WEIGHT, _SIGLIP_WEIGHT, _NO_CLASS = 2.2, 38.0, -10.0


class TowerOutputs(NamedTuple):
    """SigLIP 2's patches, and the fields of OWL-ViT's `Detections`."""

    patches: np.ndarray
    boxes: np.ndarray
    embeddings: np.ndarray
    shift: np.ndarray
    scale: np.ndarray


class TowerView:
    """An `extractor.View` for which no tower runs again. `encoder` is an `OpenVocabulary`."""

    def __init__(self, encoder: Any, outputs: TowerOutputs, size: tuple[int, int]) -> None:
        self._encoder, self._size = encoder, size
        self._patches, *found = (each.astype(np.float32) for each in outputs)
        self._found = Detections(*found)
        self._boxes = clip_boxes(self._found.boxes * np.tile(size, 2), *size)
        self._logits = self._found.logits(encoder.listed.owlvit)
        self._objectness = self._logits[: len(CLASSES)].max(0)
        self._overlapping: dict[int, np.ndarray] = {}

    def candidates(self, phrases: Sequence[str] = ()) -> np.ndarray:
        """Each phrase's best boxes, then the likeliest objects, above all the first phrase's."""
        queries = embeddings.split_phrase(self._encoder.phrases.get(phrases)).owlvit
        logits = self._found.logits(queries)
        best = [self._suppressed(row, _PER_PHRASE) for row in logits]
        nominated = [box for rank in zip(*best, strict=False) for box in rank]
        scores = np.vstack([self._objectness, logits[:1] + 1]).max(0) + self._size_penalty
        # Nominated boxes get a place, but yield to a likelier box around the same object.
        least = scores[self._suppressed(scores, CANDIDATES - _MOST_NOMINATED)[-1]]
        np.maximum.at(scores, nominated[:_MOST_NOMINATED], least)
        # In the towers' order, which says nothing of why a box was chosen.
        return self._boxes[sorted(self._suppressed(scores, CANDIDATES))]

    def features(self, boxes: np.ndarray) -> np.ndarray:
        region = self._encoder.siglip.regions(self._patches, boxes, self._size).with_mlp
        # A box stands for a blend of OWL-ViT's boxes: those that match it and hold an object.
        overlap, found = pairwise_iou(boxes, self._boxes), self._found
        matches = overlap >= overlap.max(1, keepdims=True) / 2
        shares = softmax(np.where(matches, self._objectness + 10 * overlap, -np.inf))
        weights = (shares * found.scale).astype(np.float32)
        detection, bias = weights @ found.embeddings, weights @ found.shift[:, None]

        listed, count = self._encoder.listed, len(CLASSES)
        own = detection @ listed.owlvit.T + bias
        within = pairwise_intersection(boxes, self._boxes) > 0.8 * self._boxes[:, 2:].prod(1)
        within[np.arange(len(boxes)), overlap.argmax(1)] = True
        inside = np.reshape([self._logits[:, each].max(1) for each in within], own.shape) - own
        logits = _OWLVIT_WEIGHT * own[:, :count] + _SIGLIP_WEIGHT * region @ listed.siglip[:count].T
        classes = softmax(np.pad(logits, ((0, 0), (0, 1)), constant_values=_NO_CLASS))[:, :-1]
        return np.hstack([classes, region, detection, inside, bias], dtype=np.float32)

    def detected(self) -> dict[str, np.ndarray]:
        sure = {}
        for name, logits in zip(OTHERS, self._logits[len(CLASSES) :], strict=False):
            if not _ABSENT < logits.max() < _SURE:
                least = max(_SURE - 0.7, logits.max() - 1.2)
                count = min(int((logits > least).sum()), CANDIDATES)
                kept = [box for box in self._suppressed(logits, count) if logits[box] > least]
                sure[name] = self._boxes[kept]
        return sure

    @functools.cached_property
    def _size_penalty(self) -> np.ndarray:
        shares = self._boxes[:, 2:].prod(1) / np.prod(self._size)
        return np.log(np.clip(shares / _SMALL, 1e-6, 1)) / 2

    def _suppressed(self, scores: np.ndarray, count: int) -> list[int]:
        """The best boxes after non-maximum suppression."""
        scores, kept = scores.copy(), list[int]()
        while len(kept) < count and np.isfinite(scores[best := int(scores.argmax())]):
            if best not in self._overlapping:
                overlap = pairwise_iou(self._boxes[[best]], self._boxes)[0]
                self._overlapping[best] = np.append(np.flatnonzero(overlap > _SAME_OBJECT), best)
            scores[self._overlapping[best]] = -np.inf
            kept.append(best)
        return kept


def softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max(1, keepdims=True))
    return weights / weights.sum(1, keepdims=True)
