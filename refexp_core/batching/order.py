"""The order of the training examples: a pure function of the seed and a position."""

import bisect
import functools
from collections.abc import Sequence

import numpy as np

from refexp_core.batching.share import Group
from refexp_core.scene import Scene


class Order:
    """An endless stream of groups, in which every epoch holds each expression once.

    Each epoch deals an image's expressions anew into groups of at most `group_size`, or into one
    group if that is 0, and shuffles the groups. With `most_pairs`, a group is also cut to that
    many pairs of objects, counted once for each expression, but never below one expression.
    """

    def __init__(
        self, scenes: Sequence[Scene], group_size: int, seed: int, most_pairs: int = 0
    ) -> None:
        self._scenes, self._seed = scenes, seed
        counts = np.array([len(scene.expressions) for scene in scenes])
        self._scene_of = np.repeat(np.arange(len(scenes)), counts)
        self._place = np.arange(counts.sum()) - (np.cumsum(counts) - counts)[self._scene_of]
        pairs = np.array([len(scene.boxes) * (len(scene.boxes) - 1) for scene in scenes])
        sizes = np.full(len(scenes), group_size or counts.max())
        if most_pairs:
            sizes = np.clip(most_pairs // np.maximum(pairs, 1), 1, sizes)
        starts = np.flatnonzero(self._place % sizes[self._scene_of] == 0)
        self._bounds = np.append(starts, counts.sum())
        self._pairs = np.diff(self._bounds) * pairs[self._scene_of[starts]]
        self.groups_per_epoch = len(starts)
        self._epoch = functools.lru_cache(maxsize=2)(self._shuffle)

    def take(self, position: int, count: int) -> list[Group]:
        """`count` groups from `position` on. Those of the same image are joined."""
        chosen: dict[int, list[int]] = {}
        for index in range(position, position + count):
            epoch, place = divmod(index, self.groups_per_epoch)
            groups, expressions = self._epoch(epoch)
            start, end = self._bounds[groups[place] : groups[place] + 2]
            chosen.setdefault(self._scene_of[start], []).extend(expressions[start:end])
        return [
            Group(self._scenes[scene], [self._scenes[scene].expressions[i] for i in indices])
            for scene, indices in chosen.items()
        ]

    def pairs(self, epoch: int) -> np.ndarray:
        """The pairs of objects that each group of the epoch brings, in order."""
        return self._pairs[self._epoch(epoch)[0]]

    def _shuffle(self, epoch: int) -> tuple[np.ndarray, np.ndarray]:
        # NumPy promises that RandomState's streams never change; Generator's may.
        random = np.random.RandomState([self._seed, epoch])
        within_scenes = np.argsort(self._scene_of + random.random_sample(len(self._place)) / 2)
        return random.permutation(self.groups_per_epoch), self._place[within_scenes]


class PairBudget:
    """Cuts each epoch into batches of at most `groups` groups and `pairs` pairs of objects.

    A group that passes the limit by itself is a batch by itself.
    """

    def __init__(self, order: Order, groups: int, pairs: int) -> None:
        self._order, self._groups, self._pairs = order, groups, pairs
        self._cuts = functools.lru_cache(maxsize=2)(self._cut)
        self._first_steps = [0]  # of each epoch that has been asked for, and of the next
        self.steps_in_first_epoch = len(self._cuts(0)) - 1

    def span(self, step: int) -> tuple[int, int]:
        """The position of the step's first group, and its number of groups."""
        firsts = self._first_steps
        while firsts[-1] <= step:
            firsts.append(firsts[-1] + len(self._cuts(len(firsts) - 1)) - 1)
        epoch = bisect.bisect_right(firsts, step) - 1
        place = step - firsts[epoch]
        start, end = self._cuts(epoch)[place : place + 2]
        return epoch * self._order.groups_per_epoch + start, end - start

    def _cut(self, epoch: int) -> list[int]:
        before = [0, *np.cumsum(self._order.pairs(epoch)).tolist()]
        cuts = [0]
        while (start := cuts[-1]) < self._order.groups_per_epoch:
            fitting = bisect.bisect_right(before, before[start] + self._pairs) - 1
            cuts.append(max(start + 1, min(fitting, start + self._groups)))
        return cuts
