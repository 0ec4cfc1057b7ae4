import numpy as np
from ml_collections import ConfigDict

from data_pipelines.augment import augmented
from refexp_core.scene import Expression, Scene, with_rows

BOXES = [[0, 0, 10, 10], [20, 5, 30, 30], [60, 0, 20, 10]]


def added(said, classes=("cup", "cup", "dog"), **settings):
    """What is added for a scene whose objects have the rows 1 to 3."""
    expressions = tuple(Expression(text, text, targets) for text, targets in said.items())
    labels = tuple((name,) if name else () for name in classes)
    first = Scene("first", 9, 9, np.ones((1, 4), np.float32))
    scenes = with_rows([first, Scene("a", 100, 50, np.float32(BOXES), expressions, labels)])
    nothing = {"mirror": False, "hide_lookalikes": 0.0, "class_names": 0.0}
    result = augmented(scenes, ConfigDict(nothing | settings))
    assert result[:2] == scenes and scenes[1].boxes.tolist() == BOXES
    return result[2:]


def answers(scene):
    return {e.text: e.referents for e in scene.expressions}


def test_a_mirror_swaps_the_sides_of_boxes_and_words():
    said = {"Leftmost cup": (0,), "bright dog right of the leftovers": (2,), "cup at 9": (1,)}
    [scene] = added(said, mirror=True)
    assert answers(scene) == {"rightmost cup": (0,), "bright dog left of the leftovers": (2,)}
    assert scene.boxes.tolist() == [[90, 0, 10, 10], [50, 5, 30, 30], [20, 0, 20, 10]]
    assert scene.rows.tolist() == [1, 2, 3]


def test_lookalikes_are_hidden_where_one_target_has_any():
    [scene] = added({"big cup": (1,), "dog": (2,), "cups": (0, 1)}, hide_lookalikes=1.0)
    assert answers(scene) == {"big cup": (0,)}
    assert (scene.boxes.tolist(), scene.rows.tolist()) == (BOXES[1:], [2, 3])
    assert scene.labels == (("cup",), ("dog",))


def test_a_class_name_means_its_largest_object():
    scenes = added({"it": (0,)}, class_names=40.0)
    assert len(scenes) == 40
    named = {(e.text.split()[-1], e.referents) for scene in scenes for e in scene.expressions}
    assert named == {("cup", (1,)), ("dog", (2,))}
    assert all(s.rows.tolist() == [1, 2, 3] and s.boxes.tolist() == BOXES for s in scenes)
    assert list(map(answers, scenes)) == list(map(answers, added({"it": (0,)}, class_names=40.0)))


def test_nothing_is_added_unasked_or_without_two_classes():
    assert added({"left cup": (0,)}) == []
    for classes in (("cup", "cup", "cup"), ("cup", "cup", "")):
        assert added({"left cup": (0,)}, classes, hide_lookalikes=1.0, class_names=5.0) == []
