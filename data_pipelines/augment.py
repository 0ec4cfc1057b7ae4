"""More training examples, made from the annotations.

People describe an object to tell it from others like it. In their sentences the target therefore
nearly always has a look-alike, and a model learns that an object without one is never meant.
"""

import dataclasses
import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from ml_collections import ConfigDict

from refexp_core.scene import Expression, Scene

_SIDE = re.compile(r"\b(?:(left)|right)(?=most|\b)", re.IGNORECASE)
_CLOCK_OR_NUMBER = re.compile(r"\d|clock", re.IGNORECASE)  # "at 3", which a mirror would falsify
_ARTICLES = ("the ", "the ", "a ", "")


def augmented(scenes: Sequence[Scene], settings: ConfigDict) -> list[Scene]:
    """The scenes, followed by those that `train.augment` asks for. The result is never random.

    The scenes have `rows`, by which new ones share their features.
    """
    random, scenes = np.random.RandomState(0), list(scenes)
    if settings.mirror:
        scenes += [image for image in map(_mirrored, scenes) if image.expressions]
    labelled = [scene for scene in scenes if scene.labels and all(scene.labels)]
    return [
        *scenes,
        *_without_lookalikes(labelled, settings.hide_lookalikes, random),
        *_with_class_names(labelled, settings.class_names, random),
    ]


def _mirrored(scene: Scene) -> Scene:
    """The boxes change sides, and so do the words left and right. The features stay as they are."""
    boxes = scene.boxes.copy()
    boxes[:, 0] = scene.width - boxes[:, 0] - boxes[:, 2]
    expressions = tuple(
        Expression(
            e.id, _SIDE.sub(lambda side: "right" if side[1] else "left", e.text), e.referents
        )
        for e in scene.expressions
        if not _CLOCK_OR_NUMBER.search(e.text)
    )
    return dataclasses.replace(scene, boxes=boxes, expressions=expressions)


def _without_lookalikes(
    scenes: Sequence[Scene], share: float, random: np.random.RandomState
) -> Iterator[Scene]:
    """For a share of the expressions, their scene without the target's others of its class."""
    for scene in scenes if share else ():
        assert scene.rows is not None
        for expression in scene.expressions:
            if random.random_sample() >= share or len(expression.referents) != 1:
                continue
            [target], classes = expression.referents, [names[0] for names in scene.labels]
            kept = [i for i, name in enumerate(classes) if i == target or name != classes[target]]
            if 1 < len(kept) < len(classes):
                yield dataclasses.replace(
                    scene,
                    boxes=scene.boxes[kept],
                    rows=scene.rows[kept],
                    labels=tuple(scene.labels[i] for i in kept),
                    expressions=(
                        Expression(expression.id, expression.text, (kept.index(target),)),
                    ),
                )


def _with_class_names(
    scenes: Sequence[Scene], share: float, random: np.random.RandomState
) -> Iterator[Scene]:
    """Bare names such as "the dog" for the largest object of a class, rare classes above all."""
    classes = [sorted({names[0] for names in scene.labels}) for scene in scenes if share]
    frequency = Counter(name for names in classes for name in names)
    choices = [
        (scene, name)
        for scene, names in zip(scenes, classes, strict=False)
        for name in names
        if len(names) > 1 and name
    ]
    if not choices:
        return
    weights = np.array([frequency[name] for _, name in choices]) ** -0.5
    count = round(share * sum(len(scene.expressions) for scene in scenes))
    for choice in random.choice(len(choices), count, count > len(choices), weights / weights.sum()):
        scene, name = choices[choice]
        members = [i for i, names in enumerate(scene.labels) if names[0] == name]
        largest = members[scene.boxes[members, 2:].prod(1).argmax()]
        text = _ARTICLES[random.randint(len(_ARTICLES))] + name
        yield dataclasses.replace(scene, expressions=(Expression(text, text, (largest,)),))
