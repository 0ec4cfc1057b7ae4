"""One image's expressions as batches of a few coarse shapes, since each costs a compilation."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from refexp_core.batch import Batch
from refexp_core.batching.batcher import Batcher
from refexp_core.batching.encoder import Encoder
from refexp_core.batching.share import Group, Shape, Share
from refexp_core.scene import Expression, Scene
from refexp_core.text.reader import Reader, Reading

# The least sizes, which hold most images and sentences. Each doubles until it is enough.
_OBJECTS, _STEPS, _RANKS, _LENGTH = 16, 8, 8, 64
_CHUNK_EXPRESSIONS = 16
_CHUNK_ENTRIES = 200_000  # of object pairs and tokens; it bounds a chunk's memory


def chunks(
    batcher: Batcher, scene: Scene, readings: Sequence[Reading]
) -> Iterator[tuple[list[int], Batch]]:
    """Batches that hold each reading once, with the places in `readings` of their rows."""
    batcher = dataclasses.replace(batcher, encoder=_ByPlace(batcher.encoder, readings))

    def share_of(places: list[int]) -> Share:
        expressions = [Expression(str(place), str(place)) for place in places]
        return batcher.split([Group(scene, expressions)])[0]

    # Like goes with like, so that one long sentence does not pad all the others.
    by_shape: dict[Shape, list[int]] = defaultdict(list)
    for place in range(len(readings)):
        by_shape[_coarse_shape(batcher, share_of([place]), 1)].append(place)
    for shape, places in by_shape.items():
        size = _capacity(shape) if len(places) > 1 else 1
        for start in range(0, len(places), size):
            chunk = places[start : start + size]
            share = share_of(chunk)
            yield chunk, share.pad(_coarse_shape(batcher, share, size), batcher.feature_size)


def _coarse_shape(batcher: Batcher, share: Share, expressions: int) -> Shape:
    reader, length = batcher.encoder.reader, _doubled(_LENGTH, share.longest)
    needs = share.needs(length)
    objects = _doubled(_OBJECTS, needs.objects)
    pairs = objects * (objects - 1) if batcher.pairs else 1
    steps = _doubled(_STEPS, needs.steps) if reader.follows_graphs else 1
    lanes = 2 if reader.follows_graphs else 1  # a graph's phrases repeat the sentence's words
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
        phrase_rows=expressions * steps * max(len(reader.roles), 1),
        lanes=_doubled(expressions * lanes, needs.lanes),
    )


def _capacity(alone: Shape) -> int:
    entries = alone.steps * max(alone.pair_rows, alone.objects) + alone.phrase_rows * alone.length
    return max(1, min(_CHUNK_EXPRESSIONS, _CHUNK_ENTRIES // entries))


def _doubled(least: int, needed: int) -> int:
    return least << (math.ceil(needed / least) - 1).bit_length()


class _ByPlace(Encoder):
    """A run's encoder for one call, in which an expression's text is its place among the readings.

    The run's own remembers every sentence for good, and knows only one graph for each.
    """

    def __init__(self, encoder: Encoder, readings: Sequence[Reading]) -> None:
        vars(self).update(vars(encoder))
        self.reader, self._encoded = _ReadAlready(encoder.reader.name, readings), {}


class _ReadAlready(Reader):
    def __init__(self, name: str, readings: Sequence[Reading]) -> None:
        super().__init__(name)
        self._readings = readings

    def read(self, text: str) -> Reading:
        return self._readings[int(text)]
