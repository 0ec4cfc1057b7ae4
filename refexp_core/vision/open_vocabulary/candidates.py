"""Choosing a sentence's candidates among OWL-ViT's boxes."""

import numpy as np

from ...box_geometry import pairwise_iou

CANDIDATES = 16
_PER_PHRASE, _MOST_NOMINATED = 3, 9
_SAME_OBJECT, _SAME_BOX = 0.5, 0.75  # IoUs: above the first, a box suppresses another
_SMALL, _PENALTY = 0.08, 0.7  # below this share of the picture, a box loses logits by its log
_NOUN_BONUS = 2.5  # logits
_EVEN, _SLOPE = -4.2, 1.6  # OWL-ViT's best logit at which a name is as likely there as not


class Proposer:
    """`objectness` is each box's best logit for one of COCO's classes."""

    def __init__(self, boxes: np.ndarray, objectness: np.ndarray, size: tuple[int, int]) -> None:
        self._boxes, self._objectness = boxes, objectness
        shares = boxes[:, 2:].prod(1) / np.prod(size)
        self._size_penalty = _PENALTY * np.log(np.clip(shares / _SMALL, 1e-6, 1))
        self._overlaps: dict[int, np.ndarray] = {}

    def choose(self, logits: np.ndarray) -> np.ndarray:
        """Each phrase's best boxes, then the likeliest objects, above all the first phrase's."""
        best = [self._suppressed(row, _PER_PHRASE) for row in logits]
        nominated = [box for rank in zip(*best, strict=False) for box in rank]
        scores = np.vstack([self._objectness, logits[:1] + _NOUN_BONUS]).max(0) + self._size_penalty
        # Nominated boxes get a place, but yield to a likelier box around the same object.
        least = scores[self._suppressed(scores, CANDIDATES - _MOST_NOMINATED)[-1]]
        np.maximum.at(scores, nominated[:_MOST_NOMINATED], least)
        kept = self._suppressed(scores, CANDIDATES)
        # The noun's best box yields only to its twin: a coat fills most of its wearer's box.
        if nominated and self._overlap(nominated[0])[kept].max() < _SAME_BOX:
            kept = [*kept[: CANDIDATES - 1], nominated[0]]
        # In the tower's order, which says nothing of why a box was chosen.
        return self._boxes[sorted(kept)]

    def detections(self, logits: np.ndarray, random: np.random.RandomState) -> np.ndarray:
        """A name's boxes, best first. The less sure OWL-ViT is, the more often there are none."""
        is_there = logits.max() > random.logistic(_EVEN, 1 / _SLOPE)
        least = logits.max() - 0.8 if is_there else np.inf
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
