"""A run and its export read a user's boxes and labels alike."""

from collections import Counter

import numpy as np
import pytest

from refexp.prediction.objects import ObjectEncoder
from refexp_core.batching.batcher import Preprocessor
from refexp_core.errors import InputError
from refexp_core.inputs import InputMaker
from refexp_core.text.phrasing import Phraser
from refexp_core.text.tokens import LabelVocabulary, Vocabulary
from tests.refexp.prediction.runs import run_on

SIZE, MARKERS = (480, 320), Vocabulary().names


def exported(boxes, labels, known=("cup", "red")):
    vocabulary = LabelVocabulary((*MARKERS, *known))
    preprocessor = Preprocessor(Phraser("sentence"), Vocabulary(), vocabulary, len(vocabulary))
    image = {"size": SIZE, "boxes": boxes, "labels": labels, "expressions": ["the cup"]}
    return InputMaker(preprocessor)([image])


def predicted(boxes, labels):
    entries = [{"bbox": box, "labels": names} for box, names in zip(boxes, labels, strict=True)]
    return ObjectEncoder(run_on(6)).encode(SIZE, entries, None).scene


def test_both_clip_boxes():
    boxes, labels = [[-20, -10, 100, 100], [400, 250, 200, 200]], [["cup"]] * 2
    clipped = [[0, 0, 80, 90], [400, 250, 80, 70]]
    assert predicted(boxes, labels).boxes.tolist() == clipped
    assert exported(boxes, labels)["boxes"][0, :2].tolist() == clipped


@pytest.mark.parametrize("make", [exported, predicted])
@pytest.mark.parametrize(
    ("boxes", "labels", "cause"),
    [
        ([[0.1, 0.2, 0.3, 0.4]], [["cup"]], "fractions"),
        ([[10, 10, 50, 50]] * 30 + [[900, 700, 80, 80]], [["cup"]] * 31, "outside.*480 x 320"),
        ([[300, 200, 400, 300]], [["cup"]], "corners"),
        ([[10, 10, 50, 50]] * 2, [["cup"], []], "box 1 has none"),
        ([[10, 10, 50, 50], [1, 2]], [["cup"]] * 2, "numbers"),
    ],
)
def test_both_refuse_the_same(make, boxes, labels, cause):
    with pytest.raises(InputError, match=cause):
        make(boxes, labels)


@pytest.mark.parametrize(
    ("known", "given", "places"),
    [
        (("cup", "light red"), ["CUP", "Light  Red"], [4, 5]),
        (("Cup", "Red"), ["cup", "RED"], [4, 5]),
        (("Cup", "cup"), ["Cup"], [4]),
        (("Cup", "cup"), ["cup"], [5]),
    ],
)
def test_labels_match_in_any_case_and_stored_ones_keep_their_weights(known, given, places):
    features = exported([[10, 10, 300, 200]], [given], known)["features"]
    assert np.flatnonzero(features[0, 0]).tolist() == places


def test_spellings_of_a_label_are_learned_as_one():
    labels = LabelVocabulary((*MARKERS, "Dog")).grown(Counter(["Cup", "cup", "CUP", "dog"]))
    assert labels.names == (*MARKERS, "Dog", "cup")
    assert "cUp" in labels and "cat" not in labels
