"""The order of the training examples: a pure function of the seed and the step."""

import bisect
import functools
import threading

import numpy as np

from .examples import Ragged


class Order:
    """An endless stream of groups of expressions, in which every epoch holds each one once.

    Each epoch shuffles an image's expressions, cuts them into groups, and shuffles the groups. A
    step takes the next groups of the stream.

    Args:
        image: Each expression's image, in rising order.
        pairs: Each image's number of pairs of objects, or 0 if the model looks at none.
        groups: The most groups in a step.
        group_size: The most expressions in a group; 0 for all that the image has.
        most_pairs: The most pairs in a step, counted once for each expression; 0 for any number.
            An expression that has more is a step by itself.
    """

    def __init__(
        self,
        image: np.ndarray,
        pairs: np.ndarray,
        *,
        seed: int,
        groups: int,
        group_size: int,
        most_pairs: int = 0,
    ) -> None:
        self._image, self._seed = image, seed
        self._most_pairs = most_pairs if pairs.any() else 0
        sizes = np.full(len(pairs), group_size or len(image))
        if self._most_pairs:
            sizes = np.clip(most_pairs // np.maximum(pairs, 1), 1, sizes)
        place_in_image = np.arange(len(image)) - np.searchsorted(image, image)
        starts = np.flatnonzero(place_in_image % sizes[image] == 0)
        self._group_sizes = np.diff(starts, append=len(image))
        self._group_pairs = self._group_sizes * pairs[image[starts]]
        self.groups_per_epoch = len(starts)
        self.groups_per_step = min(groups, self.groups_per_epoch)
        self._epoch = functools.lru_cache(maxsize=3)(self._shuffle)
        self._starts, self._lock = [0], threading.Lock()  # each step's first position so far

    def __getitem__(self, step: int) -> np.ndarray:
        """The step's expressions."""
        with self._lock:  # tf.data asks from several threads
            parts = self._parts(self._start(step), self._start(step + 1))
            return np.concatenate([members.take(groups) for members, groups in parts])

    @functools.cached_property
    def steps_per_epoch(self) -> float:
        if not self._most_pairs:
            return self.groups_per_epoch / self.groups_per_step
        while self._starts[-1] < self.groups_per_epoch:
            self._start(len(self._starts))
        step = bisect.bisect_left(self._starts, self.groups_per_epoch) - 1
        first, end = self._starts[step : step + 2]
        return (step * (end - first) + self.groups_per_epoch - first) / (end - first)

    def _start(self, step: int) -> int:
        """The position in the stream of the step's first group."""
        if not self._most_pairs:
            return step * self.groups_per_step
        while len(self._starts) <= step:
            first = self._starts[-1]
            parts = self._parts(first, first + self.groups_per_step)
            pairs = np.concatenate([self._group_pairs[groups] for _, groups in parts])
            self._starts.append(first + max(1, int((pairs.cumsum() <= self._most_pairs).sum())))
        return self._starts[step]

    def _parts(self, start: int, end: int) -> list[tuple[Ragged, np.ndarray]]:
        """For each epoch that the span meets, all groups' members and the groups in the span."""
        parts, size = [], self.groups_per_epoch
        for epoch in range(start // size, (end - 1) // size + 1):
            members, groups = self._epoch(epoch)
            parts.append((members, groups[max(start - epoch * size, 0) : end - epoch * size]))
        return parts

    def _shuffle(self, epoch: int) -> tuple[Ragged, np.ndarray]:
        # NumPy promises that RandomState's streams never change; Generator's may.
        random = np.random.RandomState([self._seed, epoch])
        within_images = np.argsort(self._image + random.random_sample(len(self._image)) / 2)
        return Ragged(within_images, self._group_sizes), random.permutation(self.groups_per_epoch)
