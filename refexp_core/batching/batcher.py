"""From some of the examples to a padded and packed `Batch`."""

import bisect
import dataclasses
import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..batch import STEP_RULES, Batch, Packing, Steps, pair_mask
from ..text.graph import LanguageGraph
from ..text.phrasing import Phraser
from ..text.tokens import LabelVocabulary, Vocabulary
from .examples import Examples, Ragged


class Shape(NamedTuple):
    """The sizes of a `Batch` and of its `Packing`. Each different one costs a compilation."""

    images: int
    objects: int
    expressions: int
    steps: int
    ranks: int
    length: int
    object_rows: int
    pair_rows: int
    candidate_rows: int
    candidate_pair_rows: int
    step_pair_rows: int
    phrase_rows: int
    lanes: int

    def holds(self, needed: "Shape") -> bool:
        return all(size >= need for size, need in zip(self, needed, strict=True))


@dataclasses.dataclass(frozen=True)
class Preprocessor:
    """What a run knows of its inputs.

    Attributes:
        labels: None unless labels are the objects' features.
        feature_size: The numbers that describe one object.
        phrase_size: Those of a phrase's embedding; 0 if the model reads none.
    """

    phraser: Phraser
    words: Vocabulary
    labels: LabelVocabulary | None
    feature_size: int
    phrase_size: int = 0

    @classmethod
    def from_json(
        cls,
        phrasing: str,
        graphs: Iterable[LanguageGraph],
        names: Mapping[str, Any],
        facts: Mapping[str, Any],
    ) -> "Preprocessor":
        """From a run's or an export's vocabulary.json and its run.json or export.json."""
        labels = None if names["labels"] is None else LabelVocabulary(names["labels"])
        sizes = (facts["feature_size"], facts.get("phrase_size", 0))
        phraser = Phraser(phrasing, graphs, facts.get("rules", ()))
        return cls(phraser, Vocabulary(names["words"]), labels, *sizes)

    @functools.cached_property
    def attendable(self) -> np.ndarray:
        """For each token id, whether it may get attention."""
        return np.array([False, *map(self.phraser.attends_to, self.words.names[1:])])


class Batcher:
    """Puts examples into a run's terms. `pairs` says whether its model looks at all pairs."""

    def __init__(self, examples: Examples, preprocessor: Preprocessor, *, pairs: bool) -> None:
        self.examples, self.preprocessor, self.uses_pairs = examples, preprocessor, pairs
        self.word_ids = np.array(preprocessor.words.ids(examples.words), np.int32)
        self.objects = examples.boxes.lengths.astype(int)  # of each image
        self.pairs = self.objects * (self.objects - 1) * pairs
        _, source, _, identity, _, rank, *_ = examples.steps.values.T
        self.comparing_steps = examples.steps.sums((source >= 0) & (identity == 0) | (rank > 0))
        if preprocessor.labels:
            self._label_ids = np.array(preprocessor.labels.ids(examples.label_names), int)

    def shard(self, expressions: Sequence[int] | np.ndarray) -> "Shard":
        return Shard(self, np.asarray(expressions, int))

    def whole(self) -> Batch:
        """All the examples as one batch, with no more padding than they need."""
        shard = self.shard(range(len(self.examples)))
        return shard.pad(shard.needs())

    def features(self, images: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """`[images, objects, size]`. With labels, a one for each that is known and no other."""
        examples, labels = self.examples, self.preprocessor.labels
        features = _aligned_zeros((*mask.shape, self.preprocessor.feature_size))
        objects = examples.boxes.positions(images)
        if labels:
            slots = np.repeat(np.flatnonzero(mask), examples.labels.lengths[objects])
            ids = self._label_ids[examples.labels.take(objects)]
            features.reshape(mask.size, -1)[slots, ids] = ids != labels.unknown
            return features
        assert examples.features is not None
        rows, start = examples.rows[objects], 0
        for padded, count in zip(features, self.objects[images].tolist(), strict=False):
            if count:
                padded[:count] = examples.features(rows[start : start + count])
            start += count
        return features


class Shard:
    """The expressions that one device takes at once. Those of an image stand together."""

    def __init__(self, batcher: Batcher, expressions: np.ndarray) -> None:
        self._batcher, self.expressions = batcher, expressions
        examples = batcher.examples
        self._image = examples.image[expressions]
        is_first = np.diff(self._image, prepend=-1) != 0
        self._images, self._image_index = self._image[is_first], np.cumsum(is_first) - 1
        self._phrases, self._steps = (
            x.take(expressions) for x in (examples.phrases, examples.steps)
        )
        self._lengths = examples.tokens.lengths[self._phrases[self._phrases > 0]]
        self._lanes: dict[int, tuple[np.ndarray, np.ndarray, int]] = {}
        self.longest = int(self._lengths.max(initial=1))

    def needs(self, length: int = 1) -> Shape:
        """The least shape that holds this shard, if phrases are padded to at least `length`."""
        batcher, length = self._batcher, max(length, self.longest)
        objects, pairs = batcher.objects, batcher.pairs
        sizes = Shape(
            images=len(self._images),
            objects=objects[self._images].max(initial=0),
            expressions=len(self.expressions),
            steps=batcher.examples.steps.lengths[self.expressions].max(initial=0),
            ranks=self._steps[:, -1].max(initial=0),
            length=length,
            object_rows=objects[self._images].sum(),
            pair_rows=pairs[self._images].sum(),
            candidate_rows=objects[self._image].sum(),
            candidate_pair_rows=pairs[self._image].sum(),
            step_pair_rows=pairs[self._image] @ batcher.comparing_steps[self.expressions],
            phrase_rows=len(self._lengths),
            lanes=self._assign_lanes(length)[2],
        )
        return Shape(*(max(int(size), 1) for size in sizes))

    def pad(self, shape: Shape) -> Batch:
        """`shape` must hold `needs(shape.length)`."""
        batcher, chosen = self._batcher, self.expressions
        examples, phraser = batcher.examples, batcher.preprocessor.phraser
        object_mask = _prefixes(batcher.objects[self._images], shape.images, shape.objects)
        slots = shape.steps * len(phraser.roles) or 1
        used = _prefixes(examples.phrases.lengths[chosen], shape.expressions, slots)
        phrases = _spread(self._phrases, used)
        token_mask = np.arange(shape.length) < examples.tokens.lengths[phrases][..., None]
        tokens = _spread(batcher.word_ids[examples.tokens.take(self._phrases)], token_mask)
        batch = Batch(
            features=batcher.features(self._images, object_mask),
            boxes=_spread(examples.boxes.take(self._images), object_mask),
            image_size=_filled(examples.image_size[self._images], shape.images, 1, np.float32),
            object_mask=object_mask,
            image_index=_filled(self._image_index, shape.expressions, 0),
            expression_mask=np.arange(shape.expressions) < len(chosen),
            tokens=tokens,
            attendable=batcher.preprocessor.attendable[tokens],
            referents=self._marked(examples.referents, shape),
            accepted=examples.accepted and self._marked(examples.accepted, shape),
            steps=self._padded_steps(shape) if phraser.follows_graphs else None,
        )
        if examples.phrase_embeddings is not None:
            embeddings = examples.phrase_embeddings[phrases].astype(np.float32, copy=False)
            batch = batch._replace(phrase_embeddings=embeddings, phrase_mask=phrases > 0)
        if examples.evidence is not None:
            entries = examples.phrases.positions(chosen)
            counts = _spread(examples.evidence.lengths[entries], used)
            rows = np.arange(shape.objects) < counts[..., None]
            batch = batch._replace(evidence=_spread(examples.evidence.take(entries), rows))
        return batch._replace(packing=self._packing(batch, shape))

    def _marked(self, objects: Ragged, shape: Shape) -> np.ndarray:
        marked, chosen = np.zeros((shape.expressions, shape.objects), bool), self.expressions
        marked[np.repeat(np.arange(len(chosen)), objects.lengths[chosen]), objects.take(chosen)] = 1
        return marked

    def _padded_steps(self, shape: Shape) -> Steps:
        counts = self._batcher.examples.steps.lengths[self.expressions]
        table = _spread(self._steps, _prefixes(counts, shape.expressions, shape.steps))
        *columns, last_rank = np.moveaxis(table.astype(np.int32), -1, 0)
        raw, places = Steps(*columns), np.arange(1, shape.ranks + 1)
        steps = Steps(*(column > 0 for column in columns))._replace(
            source=raw.source,
            rank=(raw.rank[..., None] <= places) & (places <= last_rank[..., None]),
            second=np.where(raw.mask, columns[-1], -1),
        )
        rules = self._batcher.preprocessor.phraser.rules
        unused: dict[str, Any] = {x: None for x, rule in STEP_RULES.items() if rule not in rules}
        return steps._replace(**unused)

    def _packing(self, batch: Batch, shape: Shape) -> Packing:
        objects = np.asarray(batch.object_mask)
        candidates = objects[batch.image_index] & batch.expression_mask[:, None]
        pairs = candidate_pairs = step_pairs = np.zeros(0, np.int32)
        if self._batcher.uses_pairs:
            pairs = _rows(pair_mask(objects), shape.pair_rows)
            candidate_pairs = _rows(pair_mask(candidates), shape.candidate_pair_rows)
        if self._batcher.uses_pairs and batch.steps:
            expression = candidate_pairs // shape.objects**2
            comparing = batch.steps.compares_objects()[expression[expression < shape.expressions]]
            step_pairs = _filled(
                np.flatnonzero(comparing), shape.step_pair_rows, len(expression) * shape.steps
            )
        lane, offset, _ = self._assign_lanes(shape.length)
        phrase, place = np.nonzero(np.arange(shape.length) < self._lengths[:, None])
        lanes = np.full((shape.length, shape.lanes), shape.phrase_rows * shape.length, np.int32)
        lanes[offset[phrase] + place, lane[phrase]] = phrase * shape.length + place
        return Packing(
            objects=_rows(objects, shape.object_rows),
            pairs=pairs,
            candidates=_rows(candidates, shape.candidate_rows),
            candidate_pairs=candidate_pairs,
            step_pairs=step_pairs,
            phrases=_rows(batch.tokens[..., 0] != 0, shape.phrase_rows),
            lanes=lanes,
        )

    def _assign_lanes(self, length: int) -> tuple[np.ndarray, np.ndarray, int]:
        if length not in self._lanes:
            self._lanes[length] = assign_lanes(self._lengths.tolist(), length)
        return self._lanes[length]


def least_shape(shards: Sequence[Shard], length: int = 1) -> Shape:
    """The least shape that holds each of the shards, with at least the given phrase length."""
    length = max(length, *(shard.longest for shard in shards))
    return Shape(*map(max, zip(*(shard.needs(length) for shard in shards), strict=True)))


def assign_lanes(lengths: Sequence[int], lane_length: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Each phrase's lane and its offset there, and the number of lanes: best fit, longest first."""
    lane_of, offset_of = [0] * len(lengths), [0] * len(lengths)
    free: list[tuple[int, int]] = []  # (room, lane), in order
    count = 0
    for phrase in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        tightest = bisect.bisect_left(free, (lengths[phrase], 0))
        if tightest < len(free):
            room, lane = free.pop(tightest)
        else:
            room, lane = lane_length, count
            count += 1
        lane_of[phrase], offset_of[phrase] = lane, lane_length - room
        if room > lengths[phrase]:
            bisect.insort(free, (room - lengths[phrase], lane))
    return np.array(lane_of, int), np.array(offset_of, int), count


def _aligned_zeros(shape: tuple[int, ...]) -> np.ndarray:
    """TensorFlow and JAX take over an array without a copy if it starts at a multiple of 64."""
    buffer = np.zeros(math.prod(shape) + 16, np.float32)
    start = -buffer.ctypes.data % 64 // 4
    return buffer[start : start + math.prod(shape)].reshape(shape)


def _prefixes(counts: np.ndarray, rows: int, size: int) -> np.ndarray:
    """`[rows, size]`, true in the first so many places of each row."""
    return np.arange(size) < _filled(counts, rows, 0)[:, None]


def _spread(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The values in the places where the mask is true, and zero elsewhere."""
    padded = np.zeros(mask.shape + values.shape[1:], values.dtype)
    padded[mask] = values
    return padded


def _filled(values: np.ndarray, size: int, filler: int, dtype: Any = np.int32) -> np.ndarray:
    padded = np.full((size, *values.shape[1:]), filler, dtype)
    padded[: len(values)] = values
    return padded


def _rows(mask: np.typing.ArrayLike, count: int) -> np.ndarray:
    return _filled(np.flatnonzero(mask), count, np.size(mask))
