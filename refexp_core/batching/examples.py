"""Scenes and their expressions as flat arrays, from which any batch can be gathered."""

import array
import dataclasses
import functools
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..batch import Steps
from ..errors import InputError
from ..scene import Expression, Scene, with_rows
from ..text.graph import Edge, Ordinal
from ..text.phrasing import Phraser, Reading

Features = Callable[[np.ndarray], np.ndarray]  # from the rows of one image's objects to theirs
_NO_EDGE, _NO_ORDINAL = Edge(-1, -1, ""), Ordinal(0, "")


class Ragged:
    """A list of arrays of different lengths, held end to end."""

    def __init__(self, values: np.ndarray, lengths: np.ndarray) -> None:
        self.values, self.lengths = values, lengths
        self.starts = np.cumsum(lengths) - lengths

    @classmethod
    def of(cls, lists: Sequence[Sequence[int]]) -> "Ragged":
        values = np.fromiter(itertools.chain.from_iterable(lists), np.int32)
        return cls(values, np.fromiter(map(len, lists), np.int32))

    def __getitem__(self, index: int) -> np.ndarray:
        return self.values[self.starts[index] : self.starts[index] + self.lengths[index]]

    def positions(self, indices: np.ndarray) -> np.ndarray:
        """Where the values of these arrays lie."""
        lengths = self.lengths[indices]
        shifts = self.starts[indices] - (np.cumsum(lengths) - lengths)
        return np.repeat(shifts, lengths) + np.arange(lengths.sum())

    def take(self, indices: np.ndarray) -> np.ndarray:
        """These arrays, end to end."""
        return self.values[self.positions(indices)]

    def sums(self, per_value: np.ndarray) -> np.ndarray:
        """For each array, the sum of one number for each of its values."""
        total = np.concatenate([[0], np.cumsum(per_value)])
        return total[self.starts + self.lengths] - total[self.starts]


@dataclasses.dataclass(eq=False)
class Examples:
    """Expressions are numbered in the order of their scenes.

    Words and labels are numbered as they occur, so examples belong to no run's vocabulary.
    """

    image_size: np.ndarray  # [images, 2]
    boxes: Ragged  # for each image, [objects, 4]
    rows: np.ndarray  # [objects], what `features` knows each object by
    labels: Ragged  # for each object, places in `label_names`
    label_names: list[str]

    image: np.ndarray  # [expressions]
    referents: Ragged  # for each expression, places among its image's objects
    steps: Ragged  # for each expression, [steps, the fields of `Steps` and the last rank]
    phrases: Ragged  # for each expression, places in `tokens`
    tokens: Ragged  # for each distinct phrase, places in `words`. Phrase 0 is the empty one
    words: list[str]
    word_counts: np.ndarray  # [words], the number of expressions that have each
    unstructured: int  # the expressions of which the parser could make only one node
    executed: list[str]  # the constructions that occur, and that the phraser has rules for
    lacking: dict[str, int]  # the expressions with each construction that it has none for

    accepted: Ragged | None = None  # like `referents`; None if no expression has others
    features: Features | None = None  # None where the labels are the features
    phrase_embeddings: np.ndarray | None = None  # [distinct phrases, size]
    evidence: Ragged | None = None  # for each entry of `phrases`, [objects, kinds] or no rows

    def __len__(self) -> int:
        return len(self.image)

    def described(self, phraser: Phraser) -> np.ndarray:
        """`phrases.values`, with the empty phrase in the roles that no encoder reads."""
        return self.phrases.values * np.resize(phraser.visual or True, len(self.phrases.values))

    def phrase_texts(self) -> list[str]:
        """Each distinct phrase, for a text encoder."""
        phrases = (self.tokens[i].tolist() for i in range(len(self.tokens.lengths)))
        return [Phraser.as_text(self.words[word] for word in phrase) for phrase in phrases]


class FlatReading(NamedTuple):
    """What `Examples` keeps of a `Reading`. It is quick to send between processes."""

    phrases: list[str]
    step_fields: list[int]
    unstructured: bool
    executed: frozenset[str]
    lacking: frozenset[str]

    @classmethod
    def of(cls, reading: Reading) -> "FlatReading":
        phrases, steps = list(map(" ".join, reading.phrases)), list(_step_fields(reading))
        lacking = reading.lacking | {"negation"} if reading.stray_negation else reading.lacking
        return cls(phrases, steps, reading.unstructured, reading.executed, lacking)


class ExpressionReader:
    """Reads an expression from its id and its text. An error names the expression."""

    def __init__(self, phraser: Phraser) -> None:
        self._phraser = phraser
        self._read = functools.lru_cache(1 << 14)(phraser.read)  # people repeat short sentences

    def __reduce__(self) -> tuple:
        return type(self), (self._phraser,)

    def __call__(self, name: str, text: str) -> Reading:
        try:
            return self._read(text)
        except InputError as error:
            raise InputError(f"expression {name}: {error}") from None

    def flat(self, named: tuple[str, str]) -> FlatReading:
        return FlatReading.of(self(*named))


def encode(scenes: Sequence[Scene], readings: Iterable[FlatReading]) -> Examples:
    """The scenes have `rows`. `readings` has one for each of their expressions, in order."""
    counts = np.array([len(scene.boxes) for scene in scenes], np.int32)
    label_ids: dict[str, int] = {}
    labels = [
        [label_ids.setdefault(name, len(label_ids)) for name in names]
        for scene in scenes
        for names in scene.labels or [()] * len(scene.boxes)
    ]
    expressions = [expression for scene in scenes for expression in scene.expressions]
    overlapping = any(expression.accepted for expression in expressions)
    return Examples(
        image_size=np.array([(scene.width, scene.height) for scene in scenes], np.float32),
        boxes=Ragged(np.concatenate([scene.boxes for scene in scenes], dtype=np.float32), counts),
        rows=np.concatenate([np.asarray(scene.rows) for scene in scenes]),
        labels=Ragged.of(labels),
        label_names=list(label_ids),
        image=np.repeat(np.arange(len(scenes)), [len(scene.expressions) for scene in scenes]),
        referents=Ragged.of([e.referents for e in expressions]),
        accepted=Ragged.of([e.accepted or e.referents for e in expressions])
        if overlapping
        else None,
        **_encode_text(readings),
    )


def encode_in_memory(scenes: Sequence[Scene], readings: Iterable[Reading]) -> Examples:
    """`encode`, for scenes that hold their own features."""
    examples = encode(with_rows(scenes), map(FlatReading.of, readings))
    examples.features = features_in_memory(scenes)
    return examples


def read_all(phraser: Phraser, expressions: Iterable[Expression]) -> Iterable[Reading]:
    read = ExpressionReader(phraser)
    return (read(expression.id, expression.text) for expression in expressions)


def features_in_memory(scenes: Sequence[Scene]) -> Features:
    """The scenes' own arrays, by the rows that `with_rows` gives them. Nothing is copied."""
    starts = np.cumsum([0, *(len(scene.boxes) for scene in scenes)])
    arrays: list[Any] = [scene.features for scene in scenes]

    def features(rows: np.ndarray) -> np.ndarray:
        scene = np.searchsorted(starts, rows[0], "right") - 1
        return arrays[scene][rows - starts[scene]]

    return features


def _encode_text(readings: Iterable[FlatReading]) -> dict[str, Any]:
    # Millions of small lists would take ten times the memory of these.
    phrases, phrase_counts, steps, step_counts = (array.array("i") for _ in range(4))
    phrase_ids, unstructured, fields = {"": 0}, 0, len(Steps._fields) + 1
    word_counts: dict[str, int] = {}
    executed, lacking = set[str](), Counter[str]()
    for reading in readings:
        phrases.extend([phrase_ids.setdefault(p, len(phrase_ids)) for p in reading.phrases])
        phrase_counts.append(len(reading.phrases))
        steps.fromlist(reading.step_fields)
        step_counts.append(len(reading.step_fields) // fields)
        unstructured += reading.unstructured
        executed |= reading.executed
        if reading.lacking:
            lacking.update(reading.lacking)
        for word in dict.fromkeys(" ".join(reading.phrases).split()):
            word_counts[word] = word_counts.get(word, 0) + 1
    word_ids = {word: index for index, word in enumerate(word_counts)}
    tokens = np.fromiter((word_ids[w] for text in phrase_ids for w in text.split()), np.int32)
    lengths = np.fromiter((len(text.split()) for text in phrase_ids), np.int32)
    step_table = np.array(steps, np.int16).reshape(-1, fields)
    return {
        "steps": Ragged(step_table, np.array(step_counts, np.int32)),
        "phrases": Ragged(np.array(phrases, np.int32), np.array(phrase_counts, np.int32)),
        "tokens": Ragged(tokens, lengths),
        "words": list(word_ids),
        "word_counts": np.array(list(word_counts.values()), np.int32),
        "unstructured": unstructured,
        "executed": sorted(executed),
        "lacking": dict(sorted(lacking.items())),
    }


def _step_fields(reading: Reading) -> Iterable[int]:
    for step in reading.steps:
        assert reading.graph is not None
        node = reading.graph.nodes[step.node]
        edge, ordinal = step.edge or _NO_EDGE, node.ordinal or _NO_ORDINAL
        either = node.combine == "or" and not edge.anchor
        yield from (True, step.source, step.continues, edge.identity, either, ordinal.rank)
        yield from (edge.negated, edge.anchor, ordinal.middle and step.completes, step.second)
        yield ordinal.rank + ordinal.count - 1
