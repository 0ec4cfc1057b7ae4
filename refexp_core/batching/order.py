"""The order of the training examples: a pure function of the seed and a position."""

import functools
from collections.abc import Sequence

import numpy as np

from refexp_core.batching.share import Group
from refexp_core.scene import Scene


class Order:
    """An endless stream of groups, in which every epoch holds each expression once.

    Each epoch deals an image's expressions anew into groups of at most `group_size`, or into one
    group if that is 0, and shuffles the groups.
    """

    def __init__(self, scenes: Sequence[Scene], group_size: int, seed: int) -> None:
        self._scenes, self._seed = scenes, seed
        counts = np.array([len(scene.expressions) for scene in scenes])
        self._scene_of = np.repeat(np.arange(len(scenes)), counts)
        self._place = np.arange(counts.sum()) - (np.cumsum(counts) - counts)[self._scene_of]
        starts = np.flatnonzero(self._place % (group_size or counts.max()) == 0)
        self._bounds = np.append(starts, counts.sum())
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

    def _shuffle(self, epoch: int) -> tuple[np.ndarray, np.ndarray]:
        # NumPy promises that RandomState's streams never change; Generator's may.
        random = np.random.RandomState([self._seed, epoch])
        within_scenes = np.argsort(self._scene_of + random.random_sample(len(self._place)) / 2)
        return random.permutation(self.groups_per_epoch), self._place[within_scenes]
