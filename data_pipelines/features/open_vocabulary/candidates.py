"""Choosing a sentence's candidates among OWL-ViT's boxes."""

import numpy as np

from data_pipelines.boxes import pairwise_iou

CANDIDATES = 16
_PER_PHRASE, _MOST_NOMINATED = 3, 9
_SAME_OBJECT, _SAME_BOX = 0.5, 0.75  # IoUs: above the first, a box suppresses another
_SMALL = 0.03  # of the picture; smaller boxes lose half a logit for each factor of e
_SURE, _ABSENT = -2.5, -4.6  # OWL-ViT's best logit for a name, where it is taken at its word


class Proposer:
    """`objectness` is each box's best logit for one of COCO's classes."""

    def __init__(self, boxes: np.ndarray, objectness: np.ndarray, size: tuple[int, int]) -> None:
        self._boxes, self._objectness = boxes, objectness
        shares = boxes[:, 2:].prod(1) / np.prod(size)
        self._size_penalty = np.log(np.clip(shares / _SMALL, 1e-6, 1)) / 2
        self._overlaps: dict[int, np.ndarray] = {}

    def choose(self, logits: np.ndarray) -> np.ndarray:
        """Each phrase's best boxes, then the likeliest objects, above all the first phrase's."""
        best = [self._suppressed(row, _PER_PHRASE) for row in logits]
        nominated = [box for rank in zip(*best, strict=False) for box in rank]
        scores = np.vstack([self._objectness, logits[:1] + 1]).max(0) + self._size_penalty
        # Nominated boxes get a place, but yield to a likelier box around the same object.
        least = scores[self._suppressed(scores, CANDIDATES - _MOST_NOMINATED)[-1]]
        np.maximum.at(scores, nominated[:_MOST_NOMINATED], least)
        kept = self._suppressed(scores, CANDIDATES)
        # The noun's best box yields only to its twin: a coat fills most of its wearer's box.
        if nominated and self._overlap(nominated[0])[kept].max() < _SAME_BOX:
            kept = [*kept[: CANDIDATES - 1], nominated[0]]
        # In the tower's order, which says nothing of why a box was chosen.
        return self._boxes[sorted(kept)]

    def detections(self, logits: np.ndarray) -> np.ndarray | None:
        """A name's boxes, best first; none if it is absent, and None if OWL-ViT is in doubt."""
        if _ABSENT < logits.max() < _SURE:
            return None
        least = max(_SURE - 0.5, logits.max() - 1.2)
        return self._boxes[self._suppressed(np.where(logits > least, logits, -np.inf), CANDIDATES)]

    def _suppressed(self, scores: np.ndarray, count: int) -> list[int]:
        """The best boxes after non-maximum suppression."""
        scores, kept = scores.copy(), list[int]()
        while len(kept) < count and np.isfinite(scores[best := int(scores.argmax())]):
            scores[best] = scores[self._overlap(best) > _SAME_OBJECT] = -np.inf
            kept.append(best)
        return kept

    def _overlap(self, box: int) -> np.ndarray:
        if box not in self._overlaps:
            self._overlaps[box] = pairwise_iou(self._boxes[[box]], self._boxes)[0]
        return self._overlaps[box]
