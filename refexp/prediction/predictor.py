"""`refexp.load`: a trained model, ready for images and sentences."""

import dataclasses
import functools
import itertools
import logging
import numbers
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import jax
import numpy as np

from data_pipelines.evidence import embed_phrases, gather_evidence
from refexp.devices import keep_compiled_code
from refexp.prediction.inputs import BoxesInput, FeaturesInput, ImageInput
from refexp.prediction.objects import ObjectEncoder
from refexp.result import EncodedImage, Result
from refexp.run import BUNDLED, Run
from refexp_core.batching.examples import encode_in_memory
from refexp_core.batching.plans import prediction_batches
from refexp_core.errors import InputError, local_path
from refexp_core.scene import Expression
from refexp_core.text.graph import LanguageGraph
from refexp_core.text.phrasing import Phraser, Reading, check_open_sentence, key_of
from refexp_core.text.tokens import Vocabulary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

logger = logging.getLogger(__name__)

Query = str | LanguageGraph | dict[str, Any]  # a sentence, or its graph in place of the parse
_Row = tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]  # scores, logits and maps


def load(
    run: str | Path = BUNDLED, checkpoint: str | int = "best", *, detector: str = ""
) -> "Predictor":
    """A predictor with a run's weights.

    Args:
        run: The run's folder; by default the model that ships in the package.
        checkpoint: `best`, `latest` or a step.
        detector: The Hugging Face name or the folder of a DETR, to find the objects in images
            without boxes. By default the run's encoder does, if it can.
    """
    keep_compiled_code()
    local_path(detector)  # refuses a URL now, though the detector is loaded when first needed
    opened = Run.open(run)
    return Predictor(opened, opened.variables(checkpoint), detector=detector)


class Prediction(Result):
    """A result that can draw itself. matplotlib is imported only then, since it is slow to."""

    def figure(self) -> "Figure":
        """The reasoning, as a matplotlib figure."""
        from refexp.explain import figures

        return figures.draw(self)

    def _repr_png_(self) -> bytes:
        """What a notebook shows."""
        from refexp.explain import figures

        return figures.render(self.figure(), ".png", dpi=100)

    def save_figure(self, path: str | Path) -> None:
        """Writes the figure as `.png`, `.pdf` or `.svg`."""
        from refexp.explain import figures

        figures.save(self, path)


class Predictor:
    def __init__(
        self, run: Run, variables: Any, *, detector: str = "", answers_all: bool = False
    ) -> None:
        """With `answers_all`, it also takes sentences that the model misreads, as `eval` does."""
        self.run, self._answers_all = run, answers_all
        self.objects = ObjectEncoder(run, detector)
        self._model_fields = run.config.model.to_dict()
        self._variables = jax.device_put(variables)
        self._apply = jax.jit(functools.partial(run.model.apply, explain=True))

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
    ) -> Prediction: ...

    @overload
    def predict(
        self,
        image: ImageInput | EncodedImage,
        expressions: Iterable[Query],
        boxes: BoxesInput | None = None,
        features: FeaturesInput | None = None,
    ) -> list[Prediction]: ...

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

        known = self.run.preprocessor
        words = None if self.run.model.reads_embeddings else known.words
        predictions = []
        for (text, reading), (own, row) in zip(read, self._answers(image, read), strict=True):
            scores, logits, its_maps = row
            if not np.isfinite(logits).all():
                raise InputError(f"the scores of {text!r:.60} are not finite")
            predictions.append(
                Prediction(
                    expression=text,
                    image=own,
                    model=self._model_fields,
                    features=self.objects.features,
                    reading=reading,
                    scores=scores,
                    logits=logits,
                    is_set=self.run.model.answers_with_sets,
                    maps=its_maps,
                    unknown_words=_unknown(reading.phrases, words),
                    unknown_labels=_unknown(image.scene.labels, known.labels),
                )
            )
            if warning := predictions[-1].warning:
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
        phraser = self.run.preprocessor.phraser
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
            raise InputError(f"{self.run.config.model.name} reads sentences, not graphs")
        # A graph that was built in Python goes through the same checks as one from a file.
        graph = LanguageGraph.from_json(query if isinstance(query, dict) else query.to_json())
        text = " ".join(graph.tokens)
        reading = Phraser(phraser.name, [graph], phraser.rules).read(text)
        self._check_rules(reading, given=True)
        return text, reading

    def _check_rules(self, reading: Reading, *, given: bool) -> None:
        """Refuses what would give the opposite, or a wrong set. A ranking can guess at the rest."""
        model = self.run.model
        if "negation" in reading.lacking or (reading.lacking and model.answers_with_sets):
            cause = (
                "its training had no such sentence"
                if reading.lacking.issubset(model.rules)
                else f"{self.run.config.model.name} has none; the model logic has"
            )
            raise InputError(f"{reading.lack}, and would answer wrongly: {cause}")
        if reading.stray_negation and not given:
            raise InputError(
                f"the parser cannot tell what {reading.stray_negation!r} denies here, and the "
                "answer might be the opposite; write it as in 'the cats that are not on the bed'"
            )

    def _answers(
        self, image: EncodedImage, read: Sequence[tuple[str, Reading]]
    ) -> Iterator[tuple[EncodedImage, _Row]]:
        """For each sentence in turn, the image with its candidates, and the model's output."""
        if not image.proposed:
            rows = dict(self._rows(image, [reading for _, reading in read]))
            yield from ((image, rows[place]) for place in range(len(read)))
            return
        for text, reading in read:
            own = self.objects.for_sentence(image, text)
            yield own, next(self._rows(own, [reading]))[1]

    def _rows(self, image: EncodedImage, readings: Sequence[Reading]) -> Iterator[tuple[int, _Row]]:
        scene, phraser = image.scene, self.run.preprocessor.phraser
        count = len(scene.boxes)
        if not (count and readings):
            nothing = np.zeros(0, np.float32)
            yield from ((place, (nothing, nothing, {})) for place in range(len(readings)))
            return
        unanswered = (Expression("", ""),) * len(readings)
        examples = encode_in_memory([dataclasses.replace(scene, expressions=unanswered)], readings)
        if self.run.model.reads_embeddings:
            examples.phrase_embeddings = embed_phrases(self.run.encoder, examples, phraser)
        if phraser.visual:
            examples.evidence = gather_evidence(examples, phraser, [scene.boxes], [image.view])
        for places, batch in prediction_batches(self.run.batcher(examples)):
            scores, logits, padded = jax.tree.map(np.asarray, self._apply(self._variables, batch))
            for row, place in enumerate(places):
                maps = {name: values[row] for name, values in padded.items()}
                maps = _trimmed(maps, self.run.model.map_axes, count, readings[place])
                yield place, (scores[row, :count].copy(), logits[row, :count].copy(), maps)


def _for_each(given: Any, images: list[Any], name: str) -> Sequence[Any]:
    if any(isinstance(image, numbers.Number) for image in images):
        raise InputError(f"the list {images!r:.60} holds no images; give a size as a tuple")
    if given is None:
        return [None] * len(images)
    if not isinstance(given, list | tuple) or len(given) != len(images):
        raise InputError(f"a list of {len(images)} images needs a list with the {name} of each")
    return given


def _trimmed(
    maps: dict[str, np.ndarray], axes: dict[str, str], objects: int, reading: Reading
) -> dict[str, np.ndarray]:
    """Copies without the padding. A map whose axes the model does not declare keeps it."""
    real = {
        "_": slice(None),
        "objects": slice(objects),
        "neighbours": slice(objects - 1),
        "steps": slice(len(reading.steps)),
        "length": slice(max(map(len, reading.phrases))),
    }
    return {
        name: values[tuple(real[axis] for axis in axes.get(name, "").split())].copy()
        for name, values in maps.items()
    }


def _unknown(groups: Iterable[Iterable[str]], known: Vocabulary | None) -> list[str]:
    names = dict.fromkeys(itertools.chain(*groups))
    return [] if known is None else [name for name in names if name not in known]
