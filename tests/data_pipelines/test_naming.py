import numpy as np

from data_pipelines.naming import plural, with_generated
from refexp_core.scene import Expression, Scene


def test_plurals():
    names = ("person", "couch", "strawberry", "tray", "shelf", "wine glass", "sheep", "giraffe")
    expected = "people, couches, strawberries, trays, shelves, wine glasses, sheep, giraffes"
    assert ", ".join(map(plural, names)) == expected


def test_generated_sentences_are_true():
    def scene(number):
        names = (("cup", "cup", "dog"), ("zebra", "dog", "dog"))[number % 2]
        said = (Expression("a", f"left {names[0]}", (0,)), Expression("b", "left one", (0,)))
        boxes = np.array([[0, 0, side, side] for side in (5, 9, 7)], np.float32)
        return Scene(str(number), 9, 9, boxes, said, tuple(zip(names)))

    texts = set()
    for each in with_generated([scene(number) for number in range(60)], 4):
        for expression in each.expressions[2:]:
            noun = expression.text.split()[-1]
            members = [i for i in (1, 2, 0) if each.labels[i][0] == noun.removesuffix("s")]
            assert list(expression.referents) == members[: None if noun.endswith("s") else 1]
            texts.add((expression.text, len(members)))
    assert {("the cups", 2), ("cup", 2), ("the zebra", 0), ("left zebra", 0)} <= texts
    assert ("left one", 0) not in texts


def test_a_bare_garment_no_longer_teaches_its_wearer():
    said = [("the hat", 0), ("hand", 0), ("red hat", 0), ("man", 0), ("tie", 0), ("tie", 1)]
    expressions = tuple(Expression(str(i), text, (x,)) for i, (text, x) in enumerate(said))
    scene = Scene("a", 9, 9, np.ones((2, 4), np.float32), expressions, (("person",), ("tie",)))
    [kept] = with_generated([scene], 1)
    assert [e.id for e in kept.expressions if e.id] == ["2", "3", "5"]
