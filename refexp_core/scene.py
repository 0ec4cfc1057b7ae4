"""One image with its objects and expressions: what every reader yields."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .errors import MAX_OBJECTS, InputError
from .pixel_boxes import check_boxes, clip_boxes


@dataclasses.dataclass(frozen=True, slots=True)
class Expression:
    """A sentence about an image, with its answer.

    Attributes:
        id: Unique within a split.
        text: The sentence as written.
        referents: Indices of the objects that it names: one, several or none. Among detected
            boxes, the best-overlapping candidate of each annotated referent that one covers.
        category: The group under which evaluation reports it, if any.
        accepted: Among detected boxes, every candidate at IoU >= 0.5 with an annotated referent.
            None means that only the referents are right.
        missed: How many annotated referents no candidate covers.
        difficulty: The nodes in its shortest sub-expression that finds the referent; 0 if unknown.
        regions: For a question that is scored by grounding, an index into `Scene.regions` for
            each time that it or its full answer names one. None for any other expression.
    """

    id: str
    text: str
    referents: tuple[int, ...] = ()
    category: str = ""
    accepted: tuple[int, ...] | None = None
    missed: int = 0
    difficulty: int = 0
    regions: tuple[int, ...] | None = None

    @property
    def size(self) -> int:
        """How many referents were annotated."""
        return len(self.referents) + self.missed

    @property
    def has_target(self) -> bool:
        """False for a question whose answer is no object, which is not the answer "none"."""
        return self.regions is None or bool(self.referents or self.missed)


@dataclasses.dataclass(frozen=True, slots=True, eq=False)
class Scene:
    """An image's candidate objects and the expressions about them.

    Attributes:
        id: Unique within a split.
        width: In pixels.
        height: In pixels.
        boxes: `[objects, 4]` float32, as `(x, y, w, h)` in pixels.
        expressions: Any number, none included.
        labels: Each object's annotated class and attributes, class first; empty if not annotated.
        image: The picture's path relative to the dataset's folder; empty if there is none.
        features: `[objects, size]` float32. Readers leave it out; a feature source adds it.
        regions: `[regions, 4]` float32, the annotated boxes that questions name, if any do.
        rows: `[objects]`, the objects' places among those of a whole split. Readers leave it out.
    """

    id: str
    width: int
    height: int
    boxes: np.ndarray
    expressions: tuple[Expression, ...] = ()
    labels: tuple[tuple[str, ...], ...] = ()
    image: str = ""
    features: np.ndarray | None = None
    regions: np.ndarray | None = None
    rows: np.ndarray | None = None


def with_rows(scenes: Sequence[Scene]) -> list[Scene]:
    """The scenes with their objects numbered through all of them."""
    ends = np.cumsum([len(scene.boxes) for scene in scenes], dtype=int).tolist()
    rows = np.arange(ends[-1] if ends else 0)
    return [
        dataclasses.replace(scene, rows=rows[end - len(scene.boxes) : end])
        for scene, end in zip(scenes, ends, strict=True)
    ]


def referent_boxes(scenes: Iterable[Scene]) -> dict[str, np.ndarray]:
    """Each expression's, by its id."""
    return {e.id: scene.boxes[list(e.referents)] for scene in scenes for e in scene.expressions}


def make_scene(
    name: str,
    size: Any,
    boxes: Any,
    labels: Sequence[Sequence[str]] = (),
    features: Any = None,
    texts: Sequence[str] = (),
) -> Scene:
    """A checked scene with clipped boxes, from what a user gives a run or an export."""
    where = f"image {name}"
    if any(isinstance(names, str) for names in (texts, *labels)):
        raise InputError(f"{where}: expressions, and each object's labels, must be lists")
    sides, boxes = _numbers(size, f"the size of {where}"), _numbers(boxes, f"the boxes of {where}")
    if sides.shape != (2,) or not np.isfinite(sides).all() or (sides % 1).any():
        raise InputError(f"the size {size!r:.60} is not (width, height) in whole pixels")
    width, height = map(int, sides)
    scene = Scene(
        name,
        width,
        height,
        np.atleast_2d(boxes) if boxes.size else boxes.reshape(0, 4),
        tuple(Expression(f"{name}.{number}", text) for number, text in enumerate(texts)),
        tuple(map(tuple, labels)),
        features=None if features is None else _numbers(features, f"the features of {where}"),
    )
    check_scene(scene)
    check_boxes(scene.boxes, (width, height), where, strays=0)
    return dataclasses.replace(scene, boxes=clip_boxes(scene.boxes, width, height))


def _numbers(values: Any, what: str) -> np.ndarray:
    try:
        return np.asarray(values, np.float32).copy()
    except (TypeError, ValueError) as error:
        raise InputError(f"{what}: {values!r:.60} is no array of numbers") from error


def check_scene(scene: Scene) -> None:
    """Refuses a scene whose annotations do not fit together."""
    count = len(scene.boxes)
    where = f"image {scene.id}"
    if not (scene.width > 0 and scene.height > 0):
        raise InputError(f"{where} has the size {scene.width} x {scene.height}")
    if scene.boxes.shape != (count, 4) or not np.isfinite(scene.boxes).all():
        raise InputError(f"{where} has a box that is not four finite numbers")
    if (scene.boxes[:, 2:] < 0).any():
        raise InputError(f"{where} has a box with a negative width or height")
    if count > MAX_OBJECTS:
        raise InputError(f"{where} has {count} objects; the limit is {MAX_OBJECTS}")
    if scene.labels and len(scene.labels) != count:
        raise InputError(f"{where} has {count} boxes but labels for {len(scene.labels)} objects")
    for expression in scene.expressions:
        if not expression.text.strip():
            raise InputError(f"expression {expression.id} of {where} is empty")
        for referent in expression.referents + (expression.accepted or ()):
            if not 0 <= referent < count:
                raise InputError(
                    f"expression {expression.id} refers to object {referent}, "
                    f"but {where} has {count} objects, counted from 0"
                )
        for region in expression.regions or ():
            if scene.regions is None or not 0 <= region < len(scene.regions):
                raise InputError(f"expression {expression.id} names a region that {where} lacks")


def check_labels(scene: Scene) -> None:
    """Refuses a scene that a model of labels could not see all of."""
    for index in range(len(scene.boxes)):
        if not (scene.labels and scene.labels[index]):
            raise InputError(
                f"the run's features are labels, but in image {scene.id} box {index} has none: "
                'give each box its "labels", as [CLASS, ATTRIBUTE, ...]'
            )


def check_features(scene: Scene, features: np.ndarray, size: int) -> None:
    """Refuses features that are not one finite row of `size` numbers for each object."""
    if features.shape != (len(scene.boxes), size):
        raise InputError(
            f"the features of image {scene.id} have the shape {features.shape}, "
            f"not {(len(scene.boxes), size)}"
        )
    finite = np.isfinite(features).all(axis=1)
    if not finite.all():
        raise InputError(
            f"object {np.argmin(finite)} of image {scene.id} has a NaN or infinite feature"
        )
