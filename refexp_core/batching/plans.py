"""Which expressions go into which batch, and what shape it has.

Each new shape costs a compilation and padding costs time, so every plan keeps to a few shapes.
"""

import abc
import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ..batch import Batch
from .batcher import Batcher, Shape, Shard, least_shape
from .order import Order

_SAMPLE_STEPS = 64
# In evaluation a device takes about this many expressions, or fewer where images are crowded.
_EVALUATION_EXPRESSIONS, _EVALUATION_PAIRS = 192, 100_000
# The least sizes in prediction, which hold most images and sentences. Each doubles as needed.
_OBJECTS, _STEPS, _RANKS, _LENGTH = 16, 8, 8, 64
_PREDICTION_EXPRESSIONS = 16
_PREDICTION_ENTRIES = 200_000  # of object pairs and tokens; it bounds a batch's memory


class Plan(abc.ABC):
    """A sequence of steps, each split into `shards` batches of one shape.

    Attributes:
        steps: How many there are; None if they never end.
    """

    steps: int | None

    def __init__(self, batcher: Batcher, shards: int) -> None:
        self.batcher, self.shards = batcher, shards

    @abc.abstractmethod
    def __getitem__(self, step: int) -> tuple[Sequence[Shard], Shape]: ...

    def batch(self, index: int) -> Batch:
        """Batches are numbered through all steps, so a step's first is `step * shards`."""
        shards, shape = self[index // self.shards]
        return shards[index % self.shards].pad(shape)

    def _balanced(self, groups: Sequence[np.ndarray], count: int) -> list[Shard]:
        """`count` shards of about equal work. The expressions of a group are about one image."""
        images = self.batcher.examples.image[[group[0] for group in groups]]
        work = self.batcher.objects[images] * [len(group) for group in groups]
        members: list[list[np.ndarray]] = [[np.zeros(0, int)] for _ in range(count)]
        for rank, index in enumerate(np.argsort(-work, kind="stable").tolist()):
            lap, shard = divmod(rank, count)  # largest first, reversing the order in each lap
            members[-1 - shard if lap % 2 else shard].append(groups[index])
        return [self.batcher.shard(np.concatenate(each)) for each in members]


class TrainingPlan(Plan):
    """A step's expressions and its shape depend on the seed and the step alone.

    The shapes form a ladder. The first rung lies `padding` standard deviations above the mean of
    the first steps in every size, and each further one three times as many. A step takes the lowest
    rung that holds it, which is nearly always the first or the second.
    """

    steps = None

    def __init__(
        self,
        batcher: Batcher,
        shards: int,
        *,
        seed: int,
        images: int,
        group_size: int,
        pairs: int,
        padding: float = 2.0,
    ) -> None:
        super().__init__(batcher, shards)
        self.order = Order(
            batcher.examples.image,
            batcher.pairs,
            seed=seed,
            groups=images,
            group_size=group_size,
            most_pairs=pairs,
        )
        self._padding = padding
        self._most_pairs = max(pairs, int(batcher.pairs.max()), 1) if pairs else math.inf
        self._sample = [self._shards(step) for step in range(_SAMPLE_STEPS)]
        self._rung = functools.cache(self._rung_shape)
        self._planned = functools.lru_cache(maxsize=8)(self._plan)  # each shard asks for its step

    def __getitem__(self, step: int) -> tuple[Sequence[Shard], Shape]:
        return self._planned(step)

    def _plan(self, step: int) -> tuple[Sequence[Shard], Shape]:
        shards, rungs = self._shards(step), map(self._rung, itertools.count())
        return shards, next(rung for rung in rungs if rung.holds(least_shape(shards, rung.length)))

    def _shards(self, step: int) -> list[Shard]:
        expressions, by_image = self.order[step], defaultdict(list)
        images = self.batcher.examples.image[expressions].tolist()
        for image, expression in zip(images, expressions.tolist(), strict=True):
            by_image[image].append(expression)
        return self._balanced([np.array(group) for group in by_image.values()], self.shards)

    def _rung_shape(self, rung: int) -> Shape:
        def above(sizes: Sequence) -> np.ndarray:
            mean = np.mean(sizes, axis=0)
            # A size that never varied in the sample must still grow from rung to rung.
            spread = np.maximum(np.std(sizes, axis=0), 0.03 * mean)
            return np.rint(mean + self._padding * 3**rung * spread).astype(int)

        length = int(above([max(shard.longest for shard in shards) for shards in self._sample]))
        shape = Shape(*above([least_shape(shards, length) for shards in self._sample]).tolist())
        return shape._replace(  # no step can need more than these
            length=length,
            images=min(shape.images, math.ceil(self.order.groups_per_step / self.shards)),
            objects=min(shape.objects, max(1, int(self.batcher.objects.max()))),
            pair_rows=int(min(shape.pair_rows, self._most_pairs)),
            candidate_pair_rows=int(min(shape.candidate_pair_rows, self._most_pairs)),
        )


class EvaluationPlan(Plan):
    """Every expression exactly once, in batches of one shape."""

    steps: int

    def __init__(self, batcher: Batcher, shards: int) -> None:
        super().__init__(batcher, shards)
        image, pairs = batcher.examples.image, np.maximum(batcher.pairs, 1)
        capacity = np.clip(_EVALUATION_PAIRS // pairs, 1, _EVALUATION_EXPRESSIONS)[image]
        place_in_image = np.arange(len(image)) - np.searchsorted(image, image)
        starts = np.flatnonzero(place_in_image % np.ceil(capacity / 4) == 0)
        self.steps = math.ceil((1 / capacity).sum() / shards)
        groups = np.split(np.arange(len(image)), starts[1:])
        self._shards = self._balanced(groups, self.steps * shards)
        self._shape = least_shape(self._shards)

    def __getitem__(self, step: int) -> tuple[Sequence[Shard], Shape]:
        return self._shards[step * self.shards : (step + 1) * self.shards], self._shape


def prediction_batches(batcher: Batcher) -> Iterator[tuple[list[int], Batch]]:
    """One image's expressions in shapes so coarse that other images share them."""
    # Like goes with like, so that one long sentence does not pad all the others.
    by_shape = defaultdict(list)
    for expression in range(len(batcher.examples)):
        by_shape[_coarse_shape(batcher, batcher.shard([expression]), 1)].append(expression)
    for alone, expressions in by_shape.items():
        entries = alone.steps * max(alone.pair_rows, alone.objects)
        fitting = _PREDICTION_ENTRIES // (entries + alone.phrase_rows * alone.length)
        size = max(1, min(_PREDICTION_EXPRESSIONS, fitting)) if len(expressions) > 1 else 1
        for start in range(0, len(expressions), size):
            chosen = expressions[start : start + size]
            shard = batcher.shard(chosen)
            yield chosen, shard.pad(_coarse_shape(batcher, shard, size) if size > 1 else alone)


def _coarse_shape(batcher: Batcher, shard: Shard, expressions: int) -> Shape:
    phraser, length = batcher.preprocessor.phraser, _doubled(_LENGTH, shard.longest)
    needs = shard.needs(length)
    objects = _doubled(_OBJECTS, needs.objects)
    pairs = objects * (objects - 1) if batcher.uses_pairs else 1
    steps = _doubled(_STEPS, needs.steps) if phraser.follows_graphs else 1
    lanes = 2 if phraser.follows_graphs else 1  # a graph's phrases repeat the sentence's words
    return Shape(
        images=1,
        objects=objects,
        expressions=expressions,
        steps=steps,
        ranks=_doubled(_RANKS, needs.ranks),
        length=length,
        object_rows=objects,
        pair_rows=pairs,
        candidate_rows=expressions * objects,
        candidate_pair_rows=expressions * pairs,
        step_pair_rows=expressions * pairs * steps,
        phrase_rows=expressions * steps * max(len(phraser.roles), 1),
        lanes=_doubled(expressions * lanes, needs.lanes),
    )


def _doubled(least: int, needed: int) -> int:
    return least << (math.ceil(needed / least) - 1).bit_length()
