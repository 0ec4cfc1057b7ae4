"""Sentences of logic whose answers the annotated classes and boxes settle.

People seldom write a negation, a rank or a superlative, so a model needs more of them than RefCOCO
has. A sentence is made only where its objects are easy to see and no comparison is close.
"""

import dataclasses
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from data_pipelines.boxes import pairwise_iou
from data_pipelines.naming import by_class, plural
from refexp_core.scene import Expression, Scene

_T = TypeVar("_T")
_VISIBLE, _MOST_MEMBERS = 0.008, 6  # a class's least share of the picture, and its largest number
_MARGIN = 0.05  # of the picture's side; sizes are scaled so that it is a factor of 1.3
_SIZE_SCALE = _MARGIN / np.log(1.3)
_TRIES = 5  # for each sentence
_X, _Y, _AREA, _HEIGHT = range(4)
_RANKS, _NUMBERS = ("second", "third", "fourth"), ("two", "three")


class _Order(NamedTuple):
    """Objects by `sign` times one of their measures, lowest first, and the words for that."""

    measure: int
    sign: int
    first: str  # adjectives, which are separated by commas, like the next
    before: str  # relations
    start: str = ""


_ORDERS = (
    _Order(_X, 1, "leftmost,left-most,far left", "left of,to the left of,on the left of", "left"),
    _Order(_X, -1, "rightmost,far right", "right of,to the right of,on the right of", "right"),
    _Order(_Y, 1, "topmost,highest,uppermost,top", "above,higher than", "top"),
    _Order(_Y, -1, "lowest,bottommost,bottom", "below,lower than", "bottom"),
    _Order(_AREA, -1, "largest,biggest", "larger than,bigger than"),
    _Order(_AREA, 1, "smallest", "smaller than"),
    _Order(_HEIGHT, -1, "tallest", "taller than"),
    _Order(_HEIGHT, 1, "shortest", "shorter than"),
)
_HOW_OFTEN = np.array([4, 4, 1, 1, 2, 2, 0.5, 0.5]) / 15
_PERSON = "man|woman|guy|lady|girl|boy|kid|child|person|player"
_DETAIL = r"(?P<word>in|with|wearing|holding) (?!front|back|the )(?P<detail>\w+(?: \w+){0,2})"
_COLOURS = "red|orange|yellow|green|blue|purple|pink|brown|black|white|gray|grey|striped"


class Composed(NamedTuple):
    kind: str
    text: str
    referents: tuple[int, ...]
    landmark: int | None = None  # the object that a sentence of two hops passes through


def composed(scene: Scene, count: int, random: np.random.RandomState) -> Iterator[Composed]:
    """Up to `count` different sentences about a scene whose annotations are complete."""
    composer, texts = _Composer(scene, random), set()
    for _ in range(_TRIES * count if composer.groups else 0):
        sentence = composer.sentence()
        if sentence and sentence.text not in texts:
            texts.add(sentence.text)
            yield sentence
            if len(texts) == count:
                return


def with_composed(scenes: Sequence[Scene], count: int) -> list[Scene]:
    """Each labelled scene with up to `count` more sentences. The result is never random."""
    random = np.random.RandomState(0)

    def more(scene: Scene) -> Scene:
        added = (Expression("", x.text, x.referents) for x in composed(scene, count, random))
        return dataclasses.replace(scene, expressions=(*scene.expressions, *added))

    return [more(s) if count and s.labels and all(s.labels) else s for s in scenes]


class _Composer:
    """Each kind's method gives None where its random choices do not suit the scene."""

    def __init__(self, scene: Scene, random: np.random.RandomState) -> None:
        self.scene, self.random = scene, random
        boxes = scene.boxes / np.tile([scene.width, scene.height], 2)
        self.centres, area = scene.boxes[:, :2] + scene.boxes[:, 2:] / 2, boxes[:, 2:].prod(1)
        sizes = _SIZE_SCALE * np.log(np.stack([area, boxes[:, 3] ** 2], 1) + 1e-9)
        self.measures = np.hstack([boxes[:, :2] + boxes[:, 2:] / 2, sizes])
        self.groups = {
            name: np.array(members)
            for name, members in by_class(scene).items()
            if len(members) <= _MOST_MEMBERS
            and area[members].min() > _VISIBLE
            and plural(name) != name
            and (pairwise_iou(boxes[members], boxes[members]) > 0.5).sum() == len(members)
        }
        self.lone = {name: int(x[0]) for name, x in self.groups.items() if len(x) == 1}
        self.several = [name for name in self.groups if name not in self.lone]

    def sentence(self) -> Composed | None:
        kinds: list[Callable[[str], Composed | None]] = [self.union]
        if self.several:
            kinds += [self.superlative, self.ordinal, self.count, self.middle, self.exception]
            kinds += [
                self.anchor,
                *[self.denial, self.between] * 2,
                *[self.relation] * 7,
            ]  # harder to fit
        return self.pick(kinds)(self.pick(self.several or list(self.groups)))

    def superlative(self, name: str) -> Composed | None:
        order, ranked = self.ranked(name, 0, 1)
        texts = [f"the {word} {name}" for word in order.first.split(",")]
        if order.start:
            texts += [f"the {name} {x} to the {order.start}" for x in ("furthest", "closest")]
        return self.made("superlative", self.pick(texts), ranked[:1])

    def ordinal(self, name: str) -> Composed | None:
        rank = 1 + self.random.randint(min(len(self.groups[name]) - 1, len(_RANKS)))
        (order, ranked), word = self.ranked(name, rank, rank + 1), _RANKS[rank - 1]
        texts = [f"the {word} {self.word(order.first)} {name}"]
        if order.start:
            texts += [f"the {word} {name} from the {order.start}"] * 3
        return self.made("ordinal", self.pick(texts), ranked[rank : rank + 1])

    def count(self, name: str) -> Composed | None:
        number = self.pick([2, 2, 3])
        (order, ranked), word = self.ranked(name, 0, number), _NUMBERS[number - 2]
        text = f"the {word} {self.word(order.first)} {plural(name)}"
        return self.made("count", text, ranked[:number]) if len(ranked) > number else None

    def middle(self, name: str) -> Composed | None:
        half, odd = divmod(len(self.groups[name]), 2)
        _, ranked = self.ranked(name, half, half + 1, _ORDERS[0])
        text = self.pick([f"the middle {name}", f"the {name} in the middle"])
        return self.made("middle", text, ranked[half : half + 1]) if odd else None

    def exception(self, name: str) -> Composed | None:
        order, ranked = self.ranked(name, 0, 1)
        first = f"the {self.word(order.first)}{self.pick([' one', f' {name}'])}"
        texts = [f"{self.subject(name, len(ranked) - 1)} not {first}"] * 2
        if len(ranked) > 2:
            texts += [f"the {plural(name)} {x} {first}" for x in ("except", "other than")]
        return self.made("negation", self.pick(texts), ranked[1:])

    def denial(self, name: str) -> Composed | None:
        """What people said to tell one of two apart does not hold of the other."""
        noun, members = _PERSON if name == "person" else re.escape(name), self.groups[name]
        pattern = f"(?:the |an? )?(?:(?:{noun}) {_DETAIL}|(?P<colour>{_COLOURS}) {re.escape(name)})"
        said = [
            (found, e.referents[0])
            for e in self.scene.expressions
            if len(members) == 2 and len(e.referents) == 1 and e.referents[0] in members
            if (found := re.fullmatch(pattern, e.text)) and not re.search("left|right|no", e.text)
        ]
        if not said:
            return None
        found, target = self.pick(said)
        texts = [f"the {name} that is not {found['colour'] or ' '.join(found.groups()[:2])}"]
        if found["word"] == "with":
            texts = [f"the {name} without {found['detail']}"]
        elif found["word"]:
            texts += [f"the {name} not {found['word']} {found['detail']}"]
        return self.made("denial", self.pick(texts), members[members != target])

    def relation(self, name: str) -> Composed | None:
        (words, landmark), order, members = self.landmark(name), self.order(), self.groups[name]
        if landmark is None:
            return None
        members = members[members != landmark]
        lead = order.sign * (self.measures[landmark] - self.measures[members])[:, order.measure]
        negated = self.random.random_sample() < 0.4
        fitting = members[(lead > 0) != negated]
        if np.abs(lead).min() < 2 * _MARGIN or len(fitting) == len(members):
            return None
        if not len(fitting) and self.random.random_sample() < 0.8:
            return None
        start = f"the {name if len(fitting) < 2 else plural(name)}"
        if negated:
            start = self.pick([start, *[self.subject(name, len(fitting))] * 2]) + " not"
        text = f"{start} {self.word(order.before)} {words}"
        return Composed("negation" if negated else "relation", text, _ints(fitting), landmark)

    def anchor(self, name: str) -> Composed | None:
        (words, landmark), members = self.landmark(name), self.groups[name]
        if landmark is None or len(members := members[members != landmark]) < 2:
            return None
        sign = self.pick([1, 1, -1])
        key = sign * np.log1p(np.hypot(*(self.centres[members] - self.centres[landmark]).T))
        if np.diff(np.sort(key))[0] < np.log(1.4):
            return None
        near = "closest to,nearest to,nearest" if sign > 0 else "farthest from,furthest from"
        text = f"the {name} {self.word(near)} {words}"
        return Composed("anchor", text, _ints(members[[key.argmin()]]), landmark)

    def between(self, name: str) -> Composed | None:
        (first, a), (second, b), members = (
            self.landmark(name),
            self.landmark(name),
            self.groups[name],
        )
        if a is None or b is None or a == b:
            return None
        members = members[(members != a) & (members != b)]
        sides = self.measures[members, _X, None] - self.measures[[a, b], _X]
        fitting = members[sides.prod(1) < 0]
        if len(fitting) != 1 or np.abs(sides).min() < _MARGIN:
            return None
        return self.made("between", f"the {name} between {first} and {second}", fitting)

    def union(self, name: str) -> Composed | None:
        names = self.random.permutation([name, self.pick(list(self.groups))]).tolist()
        parts = (f"the {x if x in self.lone else plural(x)}" for x in names)
        members = np.concatenate([self.groups[x] for x in names])
        return self.made("union", " and ".join(parts), members) if len(set(names)) > 1 else None

    def landmark(self, subject: str) -> tuple[str, int | None]:
        """Words that name one object: the only one of its class, or the first in some order."""
        name = self.pick([*self.groups, *list(self.lone) * 3])
        if name in self.lone:
            return f"the {name}", self.lone[name]
        order, ranked = self.ranked(name, 0, 1)
        usable = len(ranked) > (2 if name == subject else 0)
        return f"the {self.word(order.first)} {name}", int(ranked[0]) if usable else None

    def ranked(
        self, name: str, first: int, end: int, order: _Order | None = None
    ) -> tuple[_Order, np.ndarray]:
        """The class in some order, or nothing unless these places stand clear of the others."""
        order, members = order or self.order(), self.groups[name]
        keys = order.sign * self.measures[members, order.measure]
        gaps = np.diff(np.sort(keys), prepend=-np.inf, append=np.inf)
        clear = end <= len(members) and gaps[[first, end]].min() > _MARGIN
        return order, members[np.argsort(keys)][: None if clear else 0]

    def subject(self, name: str, count: int) -> str:
        return f"the {name} that is" if count < 2 else f"the {plural(name)} that are"

    def order(self) -> _Order:
        return _ORDERS[self.random.choice(len(_ORDERS), p=_HOW_OFTEN)]

    def word(self, words: str) -> str:
        return self.pick(words.split(","))

    def pick(self, choices: Sequence[_T]) -> _T:
        return choices[self.random.randint(len(choices))]

    @staticmethod
    def made(kind: str, text: str, referents: np.ndarray) -> Composed | None:
        return Composed(kind, text, _ints(referents)) if len(referents) else None


def _ints(indices: np.ndarray) -> tuple[int, ...]:
    return tuple(indices.tolist())
