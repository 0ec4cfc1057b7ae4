import re

import numpy as np

from data_pipelines.composing import composed, with_composed
from refexp_core.scene import Expression, Scene

# From the left: a small cup, a dog, a large cup, a cat, and a cup of middle size.
BOXES = [[0, 40, 10, 10], [20, 0, 12, 12], [38, 60, 24, 24], [68, 80, 12, 12], [84, 20, 16, 16]]
NAMES = ("cup", "dog", "cup", "cat", "cup")
SCENE = Scene("a", 100, 100, np.array(BOXES, np.float32), labels=tuple(zip(NAMES)))


def sentences(scene, draws=400):
    random = np.random.RandomState(0)
    return {x.text: x for _ in range(draws) for x in composed(scene, 20, random)}


def test_composed_sentences_are_true():
    found = sentences(SCENE)
    expected = {
        "the leftmost cup": {0},
        "the highest cup": {4},
        "the second cup from the right": {2},
        "the second largest cup": {4},
        "the two rightmost cups": {2, 4},
        "the middle cup": {2},
        "the cups except the biggest one": {0, 4},
        "the cup left of the dog": {0},
        "the cups that are not left of the dog": {2, 4},
        "the cup that is not left of the cat": {4},
        "the cup closest to the cat": {2},
        "the cup between the dog and the cat": {2},
        "the cat and the cups": {0, 2, 3, 4},
    }
    assert {text: set(found[text].referents) for text in expected} == expected
    assert found["the cup left of the dog"].landmark == 1


def test_close_calls_and_small_objects_give_no_sentence():
    boxes = np.array([[10, 0, 20, 20], [12, 60, 21, 21], [50, 50, 2, 2]], np.float32)
    found = sentences(Scene("a", 100, 100, boxes, labels=(("cup",), ("cup",), ("dog",))), 40)
    assert found["the highest cup"].referents == (0,)
    assert not [text for text in found if re.search("left|right|large|small|dog", text)]


def test_what_people_said_of_one_is_denied_of_the_other():
    said = (Expression("1", "man with hat", (0,)), Expression("2", "man in front", (0,)))
    scene = Scene("a", 100, 100, SCENE.boxes[:2], said, (("person",),) * 2)
    denials = {x.text: x.referents for x in sentences(scene, 20).values() if x.kind == "denial"}
    assert denials == {"the person without hat": (1,)}
    [grown] = with_composed([scene], 2)
    assert grown.expressions[:2] == said and len(grown.expressions) == 4
