"""A split as a model gets it: its usable expressions, parsed once and kept as arrays."""

import dataclasses
import functools
import hashlib
import logging
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from ml_collections import ConfigDict

import refexp_core.batching
import refexp_core.text
from data_pipelines import augment, cache, composing, naming
from data_pipelines.features.encoder import Encoder
from data_pipelines.features.extractor import PixelFeatures
from data_pipelines.files import progress_bar
from data_pipelines.prepare import Split
from data_pipelines.proposals import Proposals
from data_pipelines.workers import ordered_map, preparing_workers
from refexp_core.batching.examples import (
    Examples,
    ExpressionReader,
    Ragged,
    encode,
    features_in_memory,
)
from refexp_core.errors import InputError
from refexp_core.model import Model
from refexp_core.scene import (
    Expression,
    Scene,
    check_features,
    check_labels,
    check_scene,
    with_rows,
)
from refexp_core.text.phrasing import Phraser, key_of
from refexp_core.vision import evidence
from refexp_core.vision.encoder import NO_EVIDENCE

logger = logging.getLogger(__name__)

_WORTH_WORKERS = 20_000  # expressions to parse


class NoExamples(InputError):
    """The model can use none of a split's expressions."""


@dataclasses.dataclass
class Selection:
    """The examples of a split, and what is known about them.

    Attributes:
        facts: The `images` and `expressions` that were selected, those `left_out` by reason, how
            many are `with_target` or have `given_graphs`, and a `digest` of their annotations.
        load_scenes: Gives the selected scenes. In evaluation, `examples` has just these.
        in_memory: Whether the user gave the scenes, so that TensorFlow may be missing.
        mixed: The other datasets that training takes its steps on in turn.
    """

    examples: Examples
    facts: dict[str, Any]
    load_scenes: Callable[[], list[Scene]]
    in_memory: bool = False
    mixed: Sequence["Selection"] = ()

    @functools.cached_property
    def scenes(self) -> list[Scene]:
        return self.load_scenes()

    def fingerprint(self) -> dict[str, Any]:
        """By which a resumed run knows its data again."""
        examples, images, means = self.examples, self.facts["images"], []
        for image in range(0, images, max(1, images // 16)) if examples.features else ():
            rows = examples.rows[examples.boxes.positions(np.array([image]))]
            means.append(float(np.abs(examples.features(rows)).mean()))  # type: ignore[misc]
        digest = "".join(each.facts["digest"] for each in (self, *self.mixed))
        return {"annotations": digest, "feature_sample": means}


@dataclasses.dataclass(frozen=True)
class Selector:
    """Chooses and encodes examples for a model. With `augment` they are for training."""

    model: Model
    phraser: Phraser
    augment: ConfigDict | None = None
    most_objects: int = 0  # crowded scenes cost the most; 0 keeps them all
    most_words: int = 0  # a long sentence pads its whole batch
    one_referent: bool = False  # even for a model that answers with sets
    without_pictures: bool = False  # for `train.mix_labels`, whose phrases are not embedded

    @property
    def _keeps_sets(self) -> bool:
        return self.model.answers_with_sets and not self.one_referent

    def of_split(self, split: Split) -> Selection:
        """From the cache, where they are first prepared if need be."""
        encoder, proposals = split.reader.encoder, self._proposals(split)

        def annotations() -> list[Scene]:
            return proposals.scenes() if proposals else self._generated(split.annotations())

        def make() -> dict[str, Any]:
            examples, facts = self._encode(annotations())
            return _as_arrays(examples) | {"facts": facts}

        def scenes() -> list[Scene]:
            if proposals:  # a copy of the features for each sentence would fill the memory
                return [dataclasses.replace(scene, labels=()) for scene in annotations()]
            return split.scenes()

        ingredients = [
            [split.records.name, split.skipped, encoder.needs == "labels"],
            [self._keeps_sets, self.augment and self.augment.to_dict()],
            [
                self.most_objects,
                self.most_words,
                self.without_pictures,
                proposals and proposals.identity,
            ],
            [self.phraser.name, [graph.to_json() for graph in self.phraser.graphs.values()]],
            sorted(self.phraser.rules),
            cache.source_hash(
                __file__,
                augment.__file__,
                composing.__file__,
                naming.__file__,
                *refexp_core.batching.__path__,
                *refexp_core.text.__path__,
            ),
        ]
        name = cache.entry_name(split.name, ingredients)
        arrays = cache.cached_arrays(split.cache / "examples" / name, make)
        facts, examples = arrays.pop("facts"), _from_arrays(arrays)
        if (features := (proposals or split).features) is not None:
            examples.features = features.__getitem__
        if self.model.reads_embeddings and not self.without_pictures:
            ingredients = [name, encoder.fingerprint, cache.user_source_hash(encoder)]
            ingredients += cache.source_hash(evidence.__file__)
            if self.phraser.visual and split.source:
                ingredients += [split.source.identity(split.images())]
            folder = split.cache / "phrases" / cache.entry_name(split.name, ingredients)
            stored = cache.cached_arrays(folder, lambda: self._looked(examples, split, proposals))
            examples.phrase_embeddings = stored["rows"]
            if self.phraser.visual:
                examples.evidence = Ragged(stored["evidence"], stored["lengths"])
        return Selection(
            examples, facts, lambda: split.reader.categorized(self._select(scenes())[0])
        )

    def _looked(self, examples: Examples, split: Split, proposals: Proposals | None) -> dict:
        """The phrases' embeddings, and their evidence if the model reads any."""
        encoder, source = split.reader.encoder, split.source
        encoder.store_phrases(list(evidence.embedded_phrases(examples, self.phraser).values()))
        arrays = {"rows": evidence.embed_phrases(encoder, examples, self.phraser)}
        if not self.phraser.visual:
            return arrays
        if not isinstance(source, PixelFeatures):
            raise InputError(NO_EVIDENCE)
        images = (proposals or split).images()
        views = source.extractor.views(source.image_folder, images)
        bar = progress_bar("looking for the phrases", len(images), "image", iterable=views)
        found = evidence.gather_evidence(examples, self.phraser, [s.boxes for s in images], bar)
        return arrays | {"evidence": found.values, "lengths": found.lengths}

    def _proposals(self, split: Split) -> Proposals | None:
        boxes, more = split.reader.settings.boxes, self.augment
        if boxes == "given":
            return None
        key = [split.records.name, split.skipped, more and [more.generated, more.composed]]
        key += cache.source_hash(composing.__file__, *refexp_core.text.__path__)
        training = (boxes == "both", more.detected_names) if more else ()
        return Proposals(split, key, lambda: self._generated(split.annotations()), *training)

    def _generated(self, scenes: list[Scene]) -> list[Scene]:
        if not self.augment:
            return scenes
        # Names are easy where the classes are given, and people's sentences teach more.
        names = self.augment.generated // (3 if self.without_pictures else 1)
        return naming.with_generated(composing.with_composed(scenes, self.augment.composed), names)

    def of_scenes(self, scenes: Sequence[Scene], encoder: Encoder) -> Selection:
        """From scenes that the user built, with the checks that preparation makes."""
        if self.phraser.visual:
            raise InputError(f"{NO_EVIDENCE}; give it a dataset, not scenes in memory")
        _check_in_memory(scenes, labels=encoder.needs == "labels")
        examples, facts = self._encode(self._generated(with_rows(scenes)))
        if encoder.needs != "labels":
            examples.features = features_in_memory(scenes)
        if self.model.reads_embeddings:
            examples.phrase_embeddings = evidence.embed_phrases(encoder, examples, self.phraser)
        return Selection(examples, facts, lambda: self._select(scenes)[0], in_memory=True)

    def _encode(self, scenes: Sequence[Scene]) -> tuple[Examples, dict[str, Any]]:
        scenes, left_out = self._select(scenes)
        if not scenes:
            purpose = "evaluate" if self.augment is None else "train on"
            raise NoExamples(f"there is no expression to {purpose}; left out: {describe(left_out)}")
        texts = [expression.text for scene in scenes for expression in scene.expressions]
        graphs, images = self.phraser.graphs, len({(scene.id, scene.image) for scene in scenes})
        facts = {"images": images, "expressions": len(texts), "left_out": left_out}
        facts["given_graphs"] = sum(key_of(text) in graphs for text in texts) if graphs else 0
        facts["with_target"] = sum(e.has_target for scene in scenes for e in scene.expressions)
        facts["digest"] = _digest(scenes)
        if self.augment is not None:
            scenes = augment.augmented(scenes, self.augment)
        named = [(e.id, e.text) for scene in scenes for e in scene.expressions]
        is_long = self.phraser.follows_graphs and len(named) >= _WORTH_WORKERS
        workers = preparing_workers() if is_long else 1
        readings = ordered_map(ExpressionReader(self.phraser).flat, named, workers, 512)
        bar = progress_bar("reading expressions", len(named), "expression", iterable=readings)
        return encode(scenes, bar), facts

    def _select(self, scenes: Sequence[Scene]) -> tuple[list[Scene], dict[str, int]]:
        """The scenes with the expressions that are used, and the others' counts by reason."""
        left_out: Counter[str] = Counter()
        selected, sets, training = [], self._keeps_sets, self.augment is not None
        for scene in scenes:
            reasons = [_reason_to_leave_out(scene, e, sets, training) for e in scene.expressions]
            for place, expression in enumerate(scene.expressions if self.most_words else ()):
                if len(expression.text.split()) > self.most_words:
                    reasons[place] = "too_many_words"
            if 0 < self.most_objects < len(scene.boxes):
                reasons = ["too_many_objects"] * len(reasons)
            left_out.update(filter(None, reasons))
            kept = tuple(e for e, why in zip(scene.expressions, reasons, strict=True) if not why)
            if kept:
                selected.append(dataclasses.replace(scene, expressions=kept))
        return selected, dict(left_out)


def describe(left_out: dict[str, int]) -> str:
    reasons = (f"{count:,} ({reason.replace('_', ' ')})" for reason, count in left_out.items())
    return ", ".join(reasons) or "none"


def _reason_to_leave_out(scene: Scene, expression: Expression, sets: bool, training: bool) -> str:
    if expression.regions is not None and not training:
        return ""  # a question has a grounding score, even without a target
    annotated = len(expression.referents) + expression.missed
    if not expression.has_target:
        return "no_referent"
    if not sets and annotated != 1:
        return "several_referents" if annotated else "no_referent"
    if training and (expression.missed or not len(scene.boxes)):
        return "no_candidate_covers_the_target"
    return ""


def _digest(scenes: Sequence[Scene]) -> str:
    digest = hashlib.sha256()
    for scene in scenes:
        expressions = [(e.text, tuple(map(int, e.referents))) for e in scene.expressions]
        digest.update(ascii((scene.id, scene.labels, expressions)).encode())
        digest.update(np.asarray(scene.boxes, "<f4").tobytes())
    return digest.hexdigest()


def _check_in_memory(scenes: Sequence[Scene], *, labels: bool) -> None:
    size = next((s.features.shape[-1] for s in scenes if s.features is not None), 0)
    for scene in scenes:
        check_scene(scene)
        if labels:
            check_labels(scene)
        elif scene.features is None:
            raise InputError(f"image {scene.id} has no features")
        else:
            check_features(scene, scene.features, size)
    ids = Counter(e.id for scene in scenes for e in scene.expressions)
    if ids and max(ids.values()) > 1:
        raise InputError(f"the expression id {ids.most_common(1)[0][0]} occurs more than once")


def _as_arrays(examples: Examples) -> dict[str, Any]:
    arrays = {name: value for name, value in vars(examples).items() if value is not None}
    for name, value in list(arrays.items()):
        if isinstance(value, Ragged):
            arrays |= {name: value.values, f"{name}/lengths": value.lengths}
    return arrays


def _from_arrays(arrays: dict[str, Any]) -> Examples:
    for name in [name for name in arrays if f"{name}/lengths" in arrays]:
        arrays[name] = Ragged(arrays[name], arrays.pop(f"{name}/lengths"))
    return Examples(**arrays)
