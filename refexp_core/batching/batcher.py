"""Batches for training, evaluation and prediction, split over the devices."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from refexp_core.batch import Batch
from refexp_core.batching.encoder import Encoder
from refexp_core.batching.order import Order, PairBudget
from refexp_core.batching.shapes import ShapeLadder, least_shape
from refexp_core.batching.share import Group, Shape, Share
from refexp_core.scene import Expression, Scene

_SAMPLE_BATCHES = 64
# An evaluation batch holds about this many expressions, or fewer where images are crowded.
_EVALUATION_EXPRESSIONS = 192
_EVALUATION_CANDIDATE_PAIRS = 100_000


class Padded(NamedTuple):
    """This host's batches, all of one shape, and the examples in the rows of all hosts' batches."""

    batches: list[Batch]
    examples: list[list[tuple[Scene, Expression]]]


@dataclasses.dataclass(frozen=True)
class Batcher:
    """Attributes:
    pairs: Whether the model looks at all pairs of objects.
    devices: The number of shares that a batch is split into.
    own: The shares that this host reads the features of; None: all.
    """

    encoder: Encoder
    feature_size: int
    pairs: bool
    devices: int = 1
    own: range | None = None

    def split(self, groups: Sequence[Group]) -> list[Share]:
        hands = _deal(groups, self.devices)
        return [Share(hand, self.encoder, pairs=self.pairs) for hand in hands]

    def pad(self, shares: Sequence[Share], shape: Shape) -> Padded:
        batches = [shares[i].pad(shape, self.feature_size) for i in self.own or range(len(shares))]
        return Padded(batches, [share.examples for share in shares])

    def once(self, scenes: Sequence[Scene]) -> "Pass":
        """Every expression of the scenes exactly once, in batches of one shape."""
        groups = [group for scene in scenes for group in self._cut(scene)]
        load = sum(len(group.expressions) / self._capacity(group.scene) for group in groups)
        hands = _deal(groups, math.ceil(load / self.devices))
        return Pass(self, [self.split(hand) for hand in hands if hand])

    def _capacity(self, scene: Scene) -> int:
        pairs = len(scene.boxes) ** 2 * self.pairs
        return max(1, min(_EVALUATION_EXPRESSIONS, _EVALUATION_CANDIDATE_PAIRS // max(pairs, 1)))

    def _cut(self, scene: Scene) -> Iterator[Group]:
        size = math.ceil(self._capacity(scene) / 4)
        for start in range(0, len(scene.expressions), size):
            yield Group(scene, scene.expressions[start : start + size])


class Pass:
    """A fixed list of batches, padded as they are asked for."""

    def __init__(self, batcher: Batcher, batches: list[list[Share]]) -> None:
        self._batcher, self._batches = batcher, batches
        if batches:
            self._shape = least_shape([share for shares in batches for share in shares])

    def __len__(self) -> int:
        return len(self._batches)

    def __iter__(self) -> Iterator[Padded]:
        return (self._batcher.pad(shares, self._shape) for shares in self._batches)


class TrainingBatches:
    """The batch of each step. Its examples and its shape depend on the seed and the step alone.

    `pairs` limits a batch's pairs of objects, counted once for each expression, if the model looks
    at them; 0 sets no limit.
    """

    def __init__(
        self,
        batcher: Batcher,
        scenes: Sequence[Scene],
        *,
        images: int,
        group_size: int,
        seed: int,
        pairs: int = 0,
    ) -> None:
        self._pairs = pairs if batcher.pairs else 0
        self._batcher = batcher
        self._order = Order(scenes, group_size, seed, self._pairs)
        self._groups = min(images, self._order.groups_per_epoch)
        self.steps_per_epoch = self._order.groups_per_epoch / self._groups
        self._budget = None
        if self._pairs:
            self._budget = PairBudget(self._order, self._groups, self._pairs)
            self.steps_per_epoch = self._budget.steps_in_first_epoch
        self._most_objects = max(1, *(len(scene.boxes) for scene in scenes))
        sample = [self._shares(step) for step in range(_SAMPLE_BATCHES)]
        self._ladder = ShapeLadder(sample, first=2.0, limit=self._limit)

    def __getitem__(self, step: int) -> Padded:
        shares = self._shares(step)
        return self._batcher.pad(shares, self._ladder.shape_for(shares))

    def _shares(self, step: int) -> list[Share]:
        span = self._budget.span(step) if self._budget else (step * self._groups, self._groups)
        return self._batcher.split(self._order.take(*span))

    def _limit(self, shape: Shape) -> Shape:
        if self._pairs:
            most = max(self._pairs, self._most_objects * (self._most_objects - 1))
            shape = shape._replace(
                pair_rows=min(shape.pair_rows, most),
                candidate_pair_rows=min(shape.candidate_pair_rows, most),
            )
        return shape._replace(
            images=min(shape.images, math.ceil(self._groups / self._batcher.devices)),
            objects=min(shape.objects, self._most_objects),
        )


def _deal(groups: Sequence[Group], count: int) -> list[list[Group]]:
    """`count` hands of about equal work: dealt by size, to and fro."""
    hands: list[list[Group]] = [[] for _ in range(count)]
    by_size = sorted(groups, key=lambda group: -len(group.expressions) * len(group.scene.boxes))
    for index, group in enumerate(by_size):
        turn, hand = divmod(index, count)
        hands[-1 - hand if turn % 2 else hand].append(group)
    return hands
