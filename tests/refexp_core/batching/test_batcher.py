import dataclasses
from collections import Counter

import numpy as np
import pytest

from refexp_core.batching.batcher import Batcher, Preprocessor, assign_lanes
from refexp_core.errors import MAX_TOKENS, InputError
from refexp_core.text.phrasing import Phraser
from refexp_core.text.tokens import LabelVocabulary, Vocabulary
from tests.scenes import examples_of, make_scene


def test_lanes_are_nearly_full_and_never_overlap():
    lengths = np.random.default_rng(0).integers(1, 59, 200)
    lane, offset, count = assign_lanes(lengths.tolist(), 58)
    slots = [(lane[i], offset[i] + t) for i, length in enumerate(lengths) for t in range(length)]
    assert len(set(slots)) == len(slots) > 0.9 * count * 58
    assert (offset + lengths).max() <= 58


def test_an_expression_past_the_limit_is_refused_by_id():
    scene = make_scene("long", 2, ["word " * (MAX_TOKENS + 1)])
    with pytest.raises(InputError, match=r"expression long\.0: .*513 tokens; the limit is 512"):
        examples_of([scene], Phraser("sentence"))


def test_labels_go_by_name_and_unknown_ones_add_nothing():
    labels = LabelVocabulary().grown(Counter(["red", "cube"]))
    scene = dataclasses.replace(
        make_scene("s", 2, ["it"]), labels=(("red", "cube"), ("sofa", "red"))
    )
    known = Preprocessor(Phraser("sentence"), Vocabulary(), labels, len(labels))
    [features] = Batcher(examples_of([scene], known.phraser), known, pairs=False).whole().features
    named = [[labels.names[i] for i in np.flatnonzero(row)] for row in features]
    assert named == [["cube", "red"], ["red"]]
