"""Words and labels as numbers."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from refexp_core.batch import Steps
from refexp_core.errors import InputError
from refexp_core.scene import Expression, Scene
from refexp_core.text.reader import Reader, Reading
from refexp_core.text.vocabulary import LabelVocabulary, Vocabulary


class Encoded(NamedTuple):
    """An expression as numbers."""

    tokens: np.ndarray  # the phrases' ids, end to end
    lengths: tuple[int, ...]  # of the phrases
    steps: np.ndarray  # [steps, the fields of batch.Steps]
    highest_rank: int
    comparing_steps: int  # as `Steps.compares_objects` counts them


class Encoder:
    """All that a run knows of its inputs. `labels` is None where the features come from pixels."""

    def __init__(self, reader: Reader, words: Vocabulary, labels: Vocabulary | None = None) -> None:
        self.reader, self.words = reader, words
        self.labels = None if labels is None else LabelVocabulary(labels.names)
        self.attendable = np.array([False, *map(reader.attends_to, words.names[1:])])
        self._encoded: dict[str, tuple[Any, ...]] = {}

    def encode(self, expression: Expression) -> Encoded:
        if expression.text not in self._encoded:
            self._encoded[expression.text] = self._as_bytes(expression)
        tokens, lengths, steps, *counts = self._encoded[expression.text]
        rows = np.frombuffer(steps, np.int16).reshape(-1, len(Steps._fields))
        return Encoded(np.frombuffer(tokens, np.int32), lengths, rows, *counts)

    def _as_bytes(self, expression: Expression) -> tuple[Any, ...]:
        """Kept as arrays, these would be strewn between the batches' buffers and split the heap."""
        reading = read(self.reader, expression)
        tokens = np.array(self.words.ids(itertools.chain(*reading.phrases)), np.int32).tobytes()
        lengths, steps = tuple(map(len, reading.phrases)), _step_rows(reading)
        highest_rank = max((step[-1] for step in steps), default=0)
        comparing = sum(
            (source >= 0 and not identity) or rank > 0 for _, source, _, identity, _, rank in steps
        )
        return tokens, lengths, np.array(steps, np.int16).tobytes(), highest_rank, comparing

    def feature_size(self, scene: Scene) -> int:
        return self.features(scene).shape[1]

    def features(self, scene: Scene) -> np.ndarray:
        """`[objects, size]`. With labels, a one for each that is known and no other."""
        if self.labels is None:
            if scene.features is None:
                raise InputError(f"image {scene.id} has no features")
            return scene.features
        if len(scene.labels) != len(scene.boxes):
            raise InputError(f"the run's features are labels, but image {scene.id} has none")
        return self._multi_hot(self.labels, scene.labels)

    @staticmethod
    def _multi_hot(labels: Vocabulary, objects: Sequence[Sequence[str]]) -> np.ndarray:
        features = np.zeros((len(objects), len(labels)), np.float32)
        rows = [row for row, names in enumerate(objects) for _ in names]
        features[rows, labels.ids(itertools.chain(*objects))] = 1
        features[:, labels.unknown] = 0  # its weights were never trained
        return features


def read(reader: Reader, expression: Expression) -> Reading:
    try:
        return reader.read(expression.text)
    except InputError as error:
        raise InputError(f"expression {expression.id}: {error}") from None


def _step_rows(reading: Reading) -> list[tuple[int, ...]]:
    rows: list[tuple[int, ...]] = []
    for step in reading.steps:
        assert reading.graph is not None
        node = reading.graph.nodes[step.node]
        identity = step.edge is not None and step.edge.identity
        rank = node.ordinal.rank if node.ordinal else 0
        rows.append((True, step.source, step.continues, identity, node.combine == "or", rank))
    return rows
