"""`refexp.load`: a trained model, ready for images and sentences."""

import functools
import itertools
import logging
import os
import weakref
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, overload

import jax
import numpy as np

from refexp.devices import keep_compiled_code
from refexp.prediction import maps
from refexp.prediction.chunks import chunks
from refexp.prediction.inputs import BoxesInput, FeaturesInput, ImageInput
from refexp.prediction.objects import EncodedImage, ObjectEncoder
from refexp.prediction.result import Prediction
from refexp.run import Run
from refexp_core.errors import InputError, local_path
from refexp_core.scene import Scene
from refexp_core.text.graph import LanguageGraph
from refexp_core.text.reader import Reader, Reading
from refexp_core.text.vocabulary import Vocabulary

logger = logging.getLogger(__name__)

Query = str | LanguageGraph | dict[str, Any]  # a sentence, or its graph in place of the parse
_Row = tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]  # scores, logits and maps


def load(run: str | Path, checkpoint: str | int = "best", *, detector: str = "") -> "Predictor":
    """A predictor with a run's weights.

    Args:
        run: The run's folder.
        checkpoint: `best`, `latest` or a step.
        detector: The Hugging Face name or the folder of a DETR, for images without boxes.
    """
    keep_compiled_code()
    local_path(detector)  # refuses a URL now, though the detector is loaded when first needed
    opened = Run.open(run)
    return Predictor(opened, opened.variables(checkpoint), detector=detector)


class Predictor:
    def __init__(self, run: Run, variables: Any, *, detector: str = "") -> None:
        self.run = run
        self.objects = ObjectEncoder(run.settings.data, run.feature_size, detector)
        self._variables = jax.device_put(variables)
        self._apply = jax.jit(functools.partial(run.model.apply, explain=True))
        self._files: weakref.WeakKeyDictionary[EncodedImage, Path] = weakref.WeakKeyDictionary()

    def encode(
        self,
        image: ImageInput,
        boxes: BoxesInput | None = None,
        features: FeaturesInput | None = None,
    ) -> EncodedImage:
        """Finds and describes an image's objects once, for any number of calls to `predict`.

        Args:
            image: A file, a PIL image or a uint8 array. Where no pixels are needed, the size
                `(width, height)` will do.
            boxes: A list, an array or a JSON file of `[x, y, w, h]`, or of objects with `bbox` and
                `labels`. Without them the objects are detected.
            features: `[boxes, size]` as an array, a `.npy` or an HDF5 file, if they are ready.
        """
        encoded = self.objects.encode(image, boxes, features)
        if isinstance(image, str | os.PathLike):
            self._files[encoded] = local_path(image).absolute()
        return encoded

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

    def predict(self, image: Any, expressions: Any, boxes: Any = None, features: Any = None) -> Any:
        """The prediction for one expression, or a list of them for several.

        Args:
            image: What `encode` returned, or its first argument.
            expressions: Sentences. A language graph, or its JSON form, stands for its sentence
                and replaces the parse.
            boxes: As for `encode`.
            features: As for `encode`.
        """
        alone = isinstance(expressions, str | dict) or not isinstance(expressions, Iterable)
        read = self._read_all([expressions] if alone else list(expressions))
        if not isinstance(image, EncodedImage):
            image = self.encode(image, boxes, features)
        elif boxes is not None or features is not None:
            raise InputError("an encoded image has its boxes and features already")
        self.objects.check(image)

        encoder = self.run.encoder
        rows = dict(self._rows(image.scene, [reading for _, reading in read]))
        predictions = []
        for place, (text, reading) in enumerate(read):
            scores, logits, its_maps = rows[place]
            if not np.isfinite(logits).all():
                raise InputError(f"the scores of {text!r:.60} are not finite")
            predictions.append(
                Prediction(
                    expression=text,
                    image=image,
                    model=self.run.settings.model,
                    features=self.objects.features,
                    reading=reading,
                    scores=scores,
                    logits=logits,
                    is_set=self.run.model.answers_with_sets,
                    maps=its_maps,
                    unknown_words=_unknown(reading.phrases, encoder.words),
                    unknown_labels=_unknown(image.scene.labels, encoder.labels),
                    image_file=self._files.get(image, ""),
                )
            )
            if warning := predictions[-1].warning:
                logger.warning("warning: %.80r: %s", text, warning)
        return predictions[0] if alone else predictions

    def _read_all(self, queries: Sequence[Query]) -> list[tuple[str, Reading]]:
        read = []
        for number, query in enumerate(queries, start=1):
            try:
                read.append(self._read(query))
            except InputError as error:
                where = f"expression {number}: " if len(queries) > 1 else ""
                raise InputError(f"{where}{error}") from None
        return read

    def _read(self, query: Query) -> tuple[str, Reading]:
        reader = self.run.encoder.reader
        if isinstance(query, str):
            return query, reader.read(query)
        if not isinstance(query, LanguageGraph | dict):
            raise InputError(f"{query!r:.60} is neither a sentence nor a language graph")
        if not reader.follows_graphs:
            raise InputError(f"{self.run.settings.model['name']} reads sentences, not graphs")
        # A graph that was built in Python goes through the same checks as one from a file.
        graph = LanguageGraph.from_json(query if isinstance(query, dict) else query.to_json())
        text = " ".join(graph.tokens)
        return text, Reader(reader.name, [graph]).read(text)

    def _rows(self, scene: Scene, readings: Sequence[Reading]) -> Iterator[tuple[int, _Row]]:
        count, model = len(scene.boxes), self.run.settings.model["name"]
        if not count:
            nothing = np.zeros(0, np.float32)
            yield from ((place, (nothing, nothing, {})) for place in range(len(readings)))
            return
        for places, batch in chunks(self.run.batcher(), scene, readings):
            scores, logits, padded = jax.tree.map(np.asarray, self._apply(self._variables, batch))
            for row, place in enumerate(places):
                its_maps = maps.trimmed(model, padded, row, count, readings[place])
                yield place, (scores[row, :count].copy(), logits[row, :count].copy(), its_maps)


def _unknown(groups: Iterable[Iterable[str]], known: Vocabulary | None) -> list[str]:
    names = dict.fromkeys(itertools.chain(*groups))
    return [] if known is None else [name for name in names if name not in known]
