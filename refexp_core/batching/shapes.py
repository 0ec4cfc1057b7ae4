"""Choosing a few shapes for many batches: each costs a compilation, and padding costs time."""

import functools
import itertools
from collections.abc import Callable, Sequence

import numpy as np

from refexp_core.batching.share import Shape, Share

Shares = Sequence[Share]  # one batch, split over the devices


def least_shape(shares: Shares, length: int = 1) -> Shape:
    """The least shape that holds each of the shares, with at least the given phrase length."""
    length = max(length, *(share.longest for share in shares))
    return Shape(*map(max, zip(*(share.needs(length) for share in shares), strict=True)))


class ShapeLadder:
    """Shapes for random batches, from a sample of them.

    A rung lies a number of standard deviations above the sample's mean in every size, and each
    rung three times as many as the one before. Most batches fit the first, nearly all the second.
    """

    def __init__(
        self, sample: Sequence[Shares], *, first: float, limit: Callable[[Shape], Shape]
    ) -> None:
        """`limit` cuts a shape down to the sizes that no batch can pass."""
        self._sample, self._first, self._limit = sample, first, limit
        self.rung = functools.cache(self._rung)

    def shape_for(self, shares: Shares) -> Shape:
        shapes = map(self.rung, itertools.count())
        return next(shape for shape in shapes if shape.holds(least_shape(shares, shape.length)))

    def _rung(self, index: int) -> Shape:
        def above(sizes: Sequence) -> np.ndarray:
            mean = np.mean(sizes, axis=0)
            # A size that never varied in the sample must still grow from rung to rung.
            spread = np.maximum(np.std(sizes, axis=0), 0.03 * mean)
            return np.rint(mean + self._first * 3**index * spread).astype(int)

        length = int(above([max(share.longest for share in shares) for shares in self._sample]))
        sizes = above([least_shape(shares, length) for shares in self._sample])
        return self._limit(Shape(*sizes.tolist())._replace(length=length))
