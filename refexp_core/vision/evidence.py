"""What the encoder says of the examples' phrases: their embeddings, and their fit to each box."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..batching.examples import Examples, Ragged
from ..embeddings import EVIDENCE
from ..errors import InputError
from ..text.phrasing import Phraser
from .encoder import Encoder, View


def embedded_phrases(examples: Examples, phraser: Phraser) -> dict[int, str]:
    """The distinct phrases that the encoder reads, by their numbers."""
    texts = examples.phrase_texts()
    return {i: texts[i] for i in np.unique(examples.described(phraser)).tolist() if i}


def embed_phrases(encoder: Encoder, examples: Examples, phraser: Phraser) -> np.ndarray:
    """A row for each of the examples' distinct phrases; zeros for those that are not read."""
    texts = embedded_phrases(examples, phraser)
    rows = np.asarray(encoder.embed_phrases(list(texts.values())), np.float32)
    if rows.ndim != 2 or len(rows) != len(texts) or not np.isfinite(rows).all():
        raise InputError(f"{encoder.name} must give one row of finite numbers for each phrase")
    table = np.zeros((len(examples.tokens.lengths), rows.shape[1]), np.float32)
    table[list(texts)] = rows
    return table


def gather_evidence(
    examples: Examples, phraser: Phraser, boxes: Sequence[np.ndarray], views: Iterable[View]
) -> Ragged:
    """`Examples.evidence`. `boxes` has each picture's, in the order of the examples' `rows`."""
    described, texts = examples.described(phraser), examples.phrase_texts()
    scene = np.repeat(examples.image, examples.phrases.lengths)  # of each slot for a phrase
    lengths = np.where(described, examples.boxes.lengths[scene], 0)
    evidence = Ragged(np.zeros((lengths.sum(), EVIDENCE), np.float32), lengths)

    slots, starts = np.flatnonzero(lengths), np.cumsum([0, *map(len, boxes)])
    first_rows = examples.rows[examples.boxes.starts[scene[slots]]]
    picture = np.searchsorted(starts, first_rows, "right") - 1
    counts = np.bincount(picture, minlength=len(boxes))
    by_picture = Ragged(slots[np.argsort(picture, kind="stable")], counts)
    for place, view in enumerate(views):
        if len(own := by_picture[place]):
            phrases, which = np.unique(described[own], return_inverse=True)
            table = view.evidence(boxes[place], [texts[i] for i in phrases])
            columns = examples.rows[examples.boxes.positions(scene[own])] - starts[place]
            evidence.values[evidence.positions(own)] = table[which.repeat(lengths[own]), columns]
    return evidence
