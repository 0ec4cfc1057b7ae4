"""Training sentences for what people's leave out: bare names, plurals, and things that are absent.

RefCOCO's targets are large, always there, always one, and always of one of COCO's classes.
"""

import dataclasses
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from refexp_core.scene import Expression, Scene
from refexp_core.text.parser import lexicon

_IRREGULAR = {"person": "people", "man": "men", "woman": "women", "child": "children"}
_IRREGULAR |= {"mouse": "mice", "knife": "knives", "tomato": "tomatoes", "bus": "buses"}
_IRREGULAR |= {"foot": "feet", "potato": "potatoes"}
_ENDINGS = {"(?<=[^aeiou])y": "ies", "(?<=[alr])f": "ves", "(s|x|ch|sh)": r"\1es"}
_UNCHANGED = {"sheep", "broccoli", "skis", "scissors", "glasses", "jeans", "pants", "shorts"}
_UNCHANGED |= {"bread", "cheese", "grass", "hair", "meat", "rice", "sand", "sky", "snow", "water"}
_PARTS = (lexicon.WORN | lexicon.BODY_PARTS) - {"top"}  # which is a place as well
# How often a generated sentence is a name that fits, a name that does not, or a borrowed sentence.
_KINDS = (0.68, 0.22, 0.1)


def plural(name: str) -> str:
    if name in _IRREGULAR or name in _UNCHANGED:
        return _IRREGULAR.get(name, name)
    for ending, new in _ENDINGS.items():
        if re.search(f"{ending}$", name):
            return re.sub(f"{ending}$", new, name)
    return f"{name}s"


def with_generated(scenes: Sequence[Scene], count: int) -> list[Scene]:
    """Each labelled scene with up to `count` more sentences. The result is never random.

    The annotations must be complete: a class without a box is taken to be absent.
    """
    if not count:
        return list(scenes)
    random, scenes = np.random.RandomState(0), list(map(_without_parts_for_people, scenes))
    labelled = [scene for scene in scenes if scene.labels and all(scene.labels)]
    frequency = Counter(name for scene in labelled for name in sorted(by_class(scene)))
    telling, classes = _telling_sentences(labelled), sorted(frequency)
    weights = np.array([frequency[name] for name in classes]) ** 0.5

    def generated(scene: Scene) -> Iterator[Expression]:
        members = by_class(scene)
        fitting, absent, borrowed = random.multinomial(count, _KINDS)
        for name in random.permutation(sorted(members))[:fitting].tolist():
            yield _named(name, members[name], random)
        lacking = weights * [name not in members for name in classes]
        if not lacking.any():
            return
        for place in random.choice(len(classes), absent + borrowed, p=lacking / lacking.sum()):
            sentences = telling.get(classes[place]) if (borrowed := borrowed - 1) >= 0 else None
            if sentences:
                yield Expression("", sentences[random.randint(len(sentences))])
            else:
                yield _named(classes[place], [], random)

    more = {scene.id: tuple(generated(scene)) for scene in labelled}
    return [dataclasses.replace(s, expressions=s.expressions + more.get(s.id, ())) for s in scenes]


def _without_parts_for_people(scene: Scene) -> Scene:
    """In RefCOCO, a bare "hat" or "hand" means its owner. A user who types that wants the hat."""

    def stands_for_a_person(expression: Expression) -> bool:
        if not (scene.labels and expression.referents):
            return False
        noun = re.sub("^(the|an?) ", "", expression.text)
        return noun in _PARTS and scene.labels[expression.referents[0]][:1] == ("person",)

    kept = itertools.filterfalse(stands_for_a_person, scene.expressions)
    return dataclasses.replace(scene, expressions=tuple(kept))


def of_detected(
    scene: Scene,
    detected: Iterable[tuple[str, np.ndarray]],
    count: int,
    random: np.random.RandomState,
) -> Iterator[Scene]:
    """A scene for each of up to `count` names, with a detector's boxes, best first, as truth."""
    wanted = {True: count - count // 4, False: count // 4}  # present and absent
    for name, boxes in itertools.takewhile(lambda _: any(wanted.values()), detected):
        if wanted[len(boxes) > 0]:
            wanted[len(boxes) > 0] -= 1
            expression = _named(name, range(len(boxes)), random)
            yield dataclasses.replace(scene, boxes=boxes, labels=(), expressions=(expression,))


def _named(name: str, members: Sequence[int], random: np.random.RandomState) -> Expression:
    """A plural asks for all the members. A singular asks for the first, but any will do."""
    if plural(name) != name and random.random_sample() < (0.6 if len(members) > 1 else 0.15):
        return Expression(
            "", ("", "the ", "the ")[random.randint(3)] + plural(name), tuple(members)
        )
    text = ("", "the ")[random.randint(2)] + name
    return Expression("", text, tuple(members[:1]), accepted=tuple(members))


def by_class(scene: Scene) -> dict[str, list[int]]:
    """Each class's objects, largest first."""
    members = defaultdict(list)
    for index in np.argsort(-scene.boxes[:, 2:].prod(1), kind="stable").tolist():
        members[scene.labels[index][0]].append(index)
    return members


def _telling_sentences(scenes: Sequence[Scene]) -> dict[str, list[str]]:
    """By class, the sentences that cannot fit a picture without it: "left zebra", not "left one".

    They have a word that nearly always goes with that class.
    """
    said = [
        (e.text, s.labels[e.referents[0]][0])
        for s in scenes
        for e in s.expressions
        if e.id and e.referents
    ]
    pairs = Counter((word, name) for text, name in said for word in set(text.split()))
    totals = Counter(word for text, _ in said for word in set(text.split()))
    telling = {pair for pair, n in pairs.items() if n >= max(8, 0.9 * totals[pair[0]])}
    sentences = defaultdict(list)
    for text, name in said:
        if any((word, name) in telling for word in text.split()):
            sentences[name].append(text)
    return sentences
