"""A split among the boxes that the encoder proposes, which depend on the sentence.

Each sentence becomes a scene of its own. The scenes of an image share its pool of distinct boxes,
whose features are stored once.
"""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from data_pipelines import cache, naming
from data_pipelines.boxes import pairwise_iou
from data_pipelines.detections import MIN_IOU, among_candidates, covering
from data_pipelines.features.extractor import PixelFeatures
from data_pipelines.features.store import stored_features
from data_pipelines.files import progress_bar
from data_pipelines.prepare import Split
from refexp_core.errors import InputError
from refexp_core.scene import Expression, Scene
from refexp_core.text.phrasing import noun_phrases
from refexp_core.vision.encoder import View


@dataclasses.dataclass
class Proposals:
    """Prepared in the cache when they are first asked for.

    Attributes:
        key: Whatever decides the annotated scenes, in a form that JSON can hold.
        annotated: Gives those scenes.
        keep_given: Whether each scene also stays as it is, among its annotated boxes.
        detected_names: How many sentences to add to each image about what the encoder detects.
    """

    split: Split
    key: Any
    annotated: Callable[[], list[Scene]]
    keep_given: bool = False
    detected_names: int = 0

    def __post_init__(self) -> None:
        source, settings = self.split.source, self.split.reader.settings
        if not isinstance(source, PixelFeatures) or settings.detections:
            cause = "data.detections is set" if settings.detections else "it reads no pixels"
            raise InputError(f"{self.split.reader.encoder.name} cannot propose boxes: {cause}")
        self._source, self._images = source, self.split.images()
        self.identity = [self.key, self.keep_given, self.detected_names]
        self.identity += [source.identity(self._images), *cache.user_source_hash(source.extractor)]
        self.identity += cache.source_hash(__file__, naming.__file__)

    def scenes(self) -> list[Scene]:
        """With `rows` in `features`. A candidate has the labels of the object that it covers."""
        boxes, scenes = self._stored["boxes"], []
        for image, rows, labels, regions, expressions in self._stored["scenes"]:
            scenes.append(
                dataclasses.replace(
                    self._images[image],
                    boxes=boxes[rows],
                    rows=np.array(rows, int),
                    labels=tuple(map(tuple, labels)),
                    regions=np.array(regions, np.float32) if regions else None,
                    expressions=tuple(Expression(*map(_frozen, e)) for e in expressions),
                )
            )
        return scenes

    def images(self) -> list[Scene]:
        """Each with its pool of boxes."""
        pools = np.split(self._stored["boxes"], np.cumsum(self._stored["counts"])[:-1])
        return [dataclasses.replace(s, boxes=b) for s, b in zip(self._images, pools, strict=True)]

    @functools.cached_property
    def features(self) -> np.ndarray:
        stores = self.split.cache / "features"
        return stored_features(self.images(), self._source, stores, self.split.name)

    @functools.cached_property
    def _stored(self) -> dict[str, Any]:
        name = cache.entry_name(self.split.name, self.identity)
        return cache.cached_arrays(self.split.cache / "proposals" / name, self._propose)

    def _propose(self) -> dict[str, Any]:
        annotated, extractor = self.annotated(), self._source.extractor
        self._source.check_sizes(annotated)
        read = functools.cache(noun_phrases)
        extractor.store_phrases([p for s in annotated for e in s.expressions for p in read(e.text)])
        places = {image.id: place for place, image in enumerate(self._images)}
        pools: dict[int, list[np.ndarray]] = defaultdict(list)
        entries, total, random = [], 0, np.random.RandomState(0)
        views = extractor.views(self._source.image_folder, annotated)
        bar = progress_bar("proposing boxes", len(annotated), "image", iterable=views)
        for whole, view in zip(annotated, bar, strict=True):
            named = list(
                naming.of_detected(whole, view.detected(random), self.detected_names, random)
            )
            extractor.store_phrases([p for s in named for p in read(s.expressions[0].text)])
            proposed = [new for s in (whole, *named) for new in self._among(s, view, read)]
            regions = None if whole.regions is None else whole.regions.tolist()
            row_of: dict[bytes, int] = {}
            for scene in [_thinned(whole)] * self.keep_given + proposed:
                rows = [total + row_of.setdefault(x.tobytes(), len(row_of)) for x in scene.boxes]
                fields = [[getattr(e, name) for name in e.__slots__] for e in scene.expressions]
                entries.append([places[whole.id], rows, scene.labels, regions, fields])
            pools[places[whole.id]] = [np.frombuffer(box, np.float32) for box in row_of]
            total += len(row_of)
        boxes = np.array([box for pool in pools.values() for box in pool], np.float32)
        counts = [len(pools[place]) for place in range(len(self._images))]
        return {"boxes": boxes.reshape(-1, 4), "counts": counts, "scenes": entries}

    def _among(self, scene: Scene, view: View, read: Callable[[str], list[str]]) -> Iterator[Scene]:
        for expression in scene.expressions:
            boxes = view.candidates(read(expression.text))
            if boxes is None:
                raise InputError(f"{self._source.extractor.name} proposes no boxes")
            covers = covering(scene.boxes, boxes)
            moved = among_candidates(expression, [covers[i] for i in expression.referents])
            if expression.accepted:
                accepted = {box for i in expression.accepted for box in covers[i]}
                moved = dataclasses.replace(moved, accepted=tuple(sorted(accepted)))
            if not expression.id and moved.referents:  # a generated plural teaches what it can
                moved = dataclasses.replace(moved, missed=0)
            labels = _labels(scene, boxes)
            yield dataclasses.replace(scene, boxes=boxes, labels=labels, expressions=(moved,))


def _thinned(scene: Scene) -> Scene:
    """With a third of its generated sentences, which are easy among the annotated boxes."""
    kept = (e for place, e in enumerate(scene.expressions) if e.id or place % 3 == 0)
    return dataclasses.replace(scene, expressions=tuple(kept))


def _labels(scene: Scene, boxes: np.ndarray) -> tuple[tuple[str, ...], ...]:
    if not scene.labels:
        return ()
    overlaps = pairwise_iou(boxes, scene.boxes)
    return tuple(scene.labels[x.argmax()] if x.max() >= MIN_IOU else ("",) for x in overlaps)


def _frozen(field: Any) -> Any:
    return tuple(field) if isinstance(field, list) else field
