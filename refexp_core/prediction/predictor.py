"""From sentences about an image to answers: all of a predictor but its model."""

import abc
import dataclasses
import itertools
import logging
import numbers
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, NamedTuple, TypeVar, overload

import numpy as np

from ..batching.batcher import Preprocessor
from ..batching.examples import Examples, encode_in_memory
from ..errors import InputError
from ..scene import Expression
from ..text.graph import LanguageGraph
from ..text.phrasing import Phraser, Reading, check_open_sentence, key_of
from ..text.tokens import Vocabulary
from ..vision.evidence import embed_phrases, gather_evidence
from .inputs import BoxesInput, FeaturesInput, ImageInput
from .objects import BaseObjectEncoder
from .result import EncodedImage, Result

logger = logging.getLogger(__name__)

Query = str | LanguageGraph | dict[str, Any]  # a sentence, or its graph in place of the parse
Row = tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]  # scores, logits and maps
R = TypeVar("R", bound=Result)


class Abilities(NamedTuple):
    """The attributes of the same names of a `Model`."""

    answers_with_sets: bool
    reads_embeddings: bool
    rules: Sequence[str]

    @classmethod
    def of(cls, model: Any) -> "Abilities":
        return cls._make(getattr(model, name) for name in cls._fields)


class BasePredictor(abc.ABC, Generic[R]):
    """A subclass runs the model.

    Args:
        model: The `model` section of the run's config.
        answers_all: Whether it takes misread sentences too, as `eval` does, and logs no warning.
    """

    result_type: type[R]

    def __init__(
        self,
        known: Preprocessor,
        objects: BaseObjectEncoder,
        model: dict[str, Any],
        abilities: Abilities,
        *,
        answers_all: bool = False,
    ) -> None:
        self.objects, self._known, self._answers_all = objects, known, answers_all
        self._model_fields, self._abilities = model, abilities

    @abc.abstractmethod
    def _score(self, examples: Examples, readings: Sequence[Reading]) -> Iterator[tuple[int, Row]]:
        """Each reading's place and the model's output for it, in any order. There is one image."""

    def encode(
        self,
        image: ImageInput,
        boxes: BoxesInput | None = None,
        features: FeaturesInput | None = None,
    ) -> EncodedImage:
        """Finds and describes an image's objects once, for any number of calls to `predict`.

        Args:
            image: A file, its bytes, a PIL image or a uint8 array. Where no pixels are needed, the
                size `(width, height)` will do.
            boxes: A list, an array or a JSON file of `[x, y, w, h]`, or of objects with `bbox` and
                `labels`. Without them the objects are detected.
            features: `[boxes, size]` as an array, a `.npy` or an HDF5 file, if they are ready.
        """
        return self.objects.encode(image, boxes, features)

    @overload
    def predict(  # type: ignore[overload-overlap]
        self,
        image: ImageInput | EncodedImage,
        expressions: Query,
        boxes: BoxesInput | None = None,
        features: FeaturesInput | None = None,
    ) -> R: ...

    @overload
    def predict(
        self,
        image: ImageInput | EncodedImage,
        expressions: Iterable[Query],
        boxes: BoxesInput | None = None,
        features: FeaturesInput | None = None,
    ) -> list[R]: ...

    @overload
    def predict(
        self,
        image: list[ImageInput | EncodedImage],
        expressions: Query | Iterable[Query],
        boxes: Sequence[BoxesInput] | None = None,
        features: Sequence[FeaturesInput] | None = None,
    ) -> list[Any]: ...

    def predict(self, image: Any, expressions: Any, boxes: Any = None, features: Any = None) -> Any:
        """The prediction for one expression, or a list of them for several.

        Args:
            image: What `encode` returned, or its first argument. A list of images gives a list
                of what each alone would, and takes a list of boxes or features for each.
            expressions: Sentences. A language graph, or its JSON form, stands for its sentence
                and replaces the parse.
            boxes: As for `encode`.
            features: As for `encode`.
        """
        alone = isinstance(expressions, str | dict) or not isinstance(expressions, Iterable)
        expressions = expressions if alone else list(expressions)
        if isinstance(image, list):
            images = zip(
                image,
                _for_each(boxes, image, "boxes"),
                _for_each(features, image, "features"),
                strict=True,
            )
            return [self.predict(each, expressions, *given) for each, *given in images]
        read = self.read([expressions] if alone else expressions)
        if not isinstance(image, EncodedImage):
            image = self.encode(image, boxes, features)
        elif boxes is not None or features is not None:
            raise InputError("an encoded image has its boxes and features already")
        self.objects.check(image)

        known = self._known
        words = None if self._abilities.reads_embeddings else known.words
        predictions = []
        for (text, reading), (own, row) in zip(read, self._answers(image, read), strict=True):
            scores, logits, its_maps = row
            if not np.isfinite(logits).all():
                raise InputError(f"the scores of {text!r:.60} are not finite")
            predictions.append(
                self.result_type(
                    expression=text,
                    image=own,
                    model=self._model_fields,
                    features=self.objects.features,
                    reading=reading,
                    scores=scores,
                    logits=logits,
                    is_set=self._abilities.answers_with_sets,
                    maps=its_maps,
                    unknown_words=_unknown(reading.phrases, words),
                    unknown_labels=_unknown(image.scene.labels, known.labels),
                )
            )
            if not self._answers_all and (warning := predictions[-1].warning):
                logger.warning("warning: %.80r: %s", text, warning)
        return predictions[0] if alone else predictions

    def read(self, queries: Sequence[Query]) -> list[tuple[str, Reading]]:
        """Each query's text and phrases. One that the model cannot take is refused."""
        read = []
        for number, query in enumerate(queries, start=1):
            try:
                read.append(self._read(query))
            except InputError as error:
                where = f"expression {number}: " if len(queries) > 1 else ""
                raise InputError(f"{where}{error}") from None
        return read

    def _read(self, query: Query) -> tuple[str, Reading]:
        phraser = self._known.phraser
        if isinstance(query, str):
            reading = phraser.read(query)
            if phraser.name == "open" and not self._answers_all:
                check_open_sentence(query)
            if not self._answers_all:
                self._check_rules(reading, given=key_of(query) in phraser.graphs)
            return query, reading
        if not isinstance(query, LanguageGraph | dict):
            raise InputError(f"{query!r:.60} is neither a sentence nor a language graph")
        if not phraser.follows_graphs:
            raise InputError(f"{self._model_fields['name']} reads sentences, not graphs")
        # A graph that was built in Python goes through the same checks as one from a file.
        graph = LanguageGraph.from_json(query if isinstance(query, dict) else query.to_json())
        text = " ".join(graph.tokens)
        reading = Phraser(phraser.name, [graph], phraser.rules).read(text)
        self._check_rules(reading, given=True)
        return text, reading

    def _check_rules(self, reading: Reading, *, given: bool) -> None:
        """Refuses what would give the opposite, or a wrong set. A ranking can guess at the rest."""
        model = self._abilities
        if "negation" in reading.lacking or (reading.lacking and model.answers_with_sets):
            cause = (
                "its training had no such sentence"
                if reading.lacking.issubset(model.rules)
                else f"{self._model_fields['name']} has none; the model logic has"
            )
            raise InputError(f"{reading.lack}, and would answer wrongly: {cause}")
        if not given and (refusal := reading.refusal):
            raise InputError(refusal)

    def _answers(
        self, image: EncodedImage, read: Sequence[tuple[str, Reading]]
    ) -> Iterator[tuple[EncodedImage, Row]]:
        """For each sentence in turn, the image with its candidates, and the model's output."""
        if not image.proposed:
            rows = dict(self._rows(image, [reading for _, reading in read]))
            yield from ((image, rows[place]) for place in range(len(read)))
            return
        for text, reading in read:
            own = self.objects.for_sentence(image, text)
            yield own, next(self._rows(own, [reading]))[1]

    def _rows(self, image: EncodedImage, readings: Sequence[Reading]) -> Iterator[tuple[int, Row]]:
        scene, phraser = image.scene, self._known.phraser
        count = len(scene.boxes)
        if not (count and readings):
            nothing = np.zeros(0, np.float32)
            yield from ((place, (nothing, nothing, {})) for place in range(len(readings)))
            return
        unanswered = (Expression("", ""),) * len(readings)
        examples = encode_in_memory([dataclasses.replace(scene, expressions=unanswered)], readings)
        if self._abilities.reads_embeddings:
            examples.phrase_embeddings = embed_phrases(self.objects.encoder, examples, phraser)
        if phraser.visual:
            examples.evidence = gather_evidence(examples, phraser, [scene.boxes], [image.view])
        yield from self._score(examples, readings)


def _for_each(given: Any, images: list[Any], name: str) -> Sequence[Any]:
    if any(isinstance(image, numbers.Number) for image in images):
        raise InputError(f"the list {images!r:.60} holds no images; give a size as a tuple")
    if given is None:
        return [None] * len(images)
    if not isinstance(given, list | tuple) or len(given) != len(images):
        raise InputError(f"a list of {len(images)} images needs a list with the {name} of each")
    return given


def _unknown(groups: Iterable[Iterable[str]], known: Vocabulary | None) -> list[str]:
    names = dict.fromkeys(itertools.chain(*groups))
    return [] if known is None else [name for name in names if name not in known]
