"""GQA's grounding score: how much attention falls on the regions that a question names."""

import numpy as np

from data_pipelines.boxes import pairwise_intersection


def attention_inside(logits: np.ndarray, boxes: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """For each region, the sum over the boxes of attention times the box's share inside it.

    Attention is the softmax of `logits`. A box without area lies inside nothing.
    """
    weights = np.exp(logits.astype(np.float64) - logits.max(initial=-np.inf))
    areas = boxes[:, 2:].astype(np.float64).prod(axis=1)
    density = np.divide(weights / weights.sum(), areas, out=np.zeros_like(areas), where=areas > 0)
    return density @ pairwise_intersection(boxes, regions)
