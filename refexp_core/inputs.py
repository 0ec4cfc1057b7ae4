"""From sentences and boxes to the arrays that an exported model takes. Needs NumPy only."""

import dataclasses
import itertools
import json
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .batch import Batch
from .batching.batcher import Batcher, Preprocessor
from .batching.examples import Examples, Ragged, encode_in_memory, read_all
from .embeddings import EVIDENCE
from .errors import InputError, local_path
from .scene import Scene, check_features, check_labels, make_scene
from .text.graph import LanguageGraph
from .text.phrasing import Phraser

Image = Mapping[str, Any]


@dataclasses.dataclass(frozen=True)
class InputMaker:
    """Called with a list of images, it returns the model's inputs by name.

    An image is a dict of:
        size: `(width, height)` in pixels.
        boxes: For each object, `(x, y, w, h)` in pixels. They are clipped to the image.
        features: `[objects, size]`; or `labels`, a list of names for each object, if the model
            was trained on labels.
        expressions: A list of sentences.
        phrase_embeddings: Only for a model that reads them: a vector for each of `phrases`.
        evidence: Only for `open_logic`: `[objects, kinds]` for each of `phrases`.

    The model's outputs have a row for each expression, in the order given.
    """

    preprocessor: Preprocessor

    @classmethod
    def open(cls, folder: str | Path) -> "InputMaker":
        """The one that goes with the export in `folder`."""
        facts, config, names = (
            json.loads((local_path(folder) / f"{name}.json").read_bytes())
            for name in ("export", "config", "vocabulary")
        )
        lines = (local_path(folder) / "graphs.jsonl").read_bytes().splitlines()
        graphs = [LanguageGraph.from_json(json.loads(line)) for line in lines]
        return cls(Preprocessor.from_json(config["model"]["phrasing"], graphs, names, facts))

    def phrases(self, expressions: Sequence[str]) -> list[str]:
        """What a text encoder must embed for these sentences."""
        phraser = self.preprocessor.phraser
        phrases = (phrase for text in expressions for phrase in phraser.read(text).phrases)
        wanted = itertools.compress(phrases, itertools.cycle(phraser.visual or [True]))
        return [Phraser.as_text(phrase) for phrase in wanted if phrase]

    def __call__(self, images: Sequence[Image]) -> dict[str, np.ndarray]:
        return as_inputs(self.batch(images, pairs=False))

    def batch(self, images: Sequence[Image], *, pairs: bool) -> Batch:
        scenes = [self._scene(str(number), image) for number, image in enumerate(images)]
        expressions = [expression for scene in scenes for expression in scene.expressions]
        if not expressions:
            raise InputError("no image has an expression")
        examples = encode_in_memory(scenes, read_all(self.preprocessor.phraser, expressions))
        if count := examples.lacking.get("negation"):
            warnings.warn(
                f"{count} of the expressions hold a negation that the model cannot execute, "
                "and it may answer the opposite",
                stacklevel=2,
            )
        if self.preprocessor.phrase_size:
            self._add_encoded_phrases(examples, images)
        return Batcher(examples, self.preprocessor, pairs=pairs).whole()

    def _add_encoded_phrases(self, examples: Examples, images: Sequence[Image]) -> None:
        size, phraser = self.preprocessor.phrase_size, self.preprocessor.phraser
        texts, evidence = examples.phrase_texts(), []
        examples.phrase_embeddings = np.zeros((len(texts), size), np.float32)
        owners = np.repeat(examples.image, examples.phrases.lengths)
        for phrase, owner in zip(examples.described(phraser).tolist(), owners, strict=True):
            image, text, objects = images[owner], texts[phrase], examples.boxes.lengths[owner]
            evidence.append(np.zeros((0, EVIDENCE), np.float32))
            if phrase:
                examples.phrase_embeddings[phrase] = _given(image, "phrase_embeddings", text, size)
            if phrase and phraser.visual:
                evidence[-1] = _given(image, "evidence", text, objects, EVIDENCE)
        if phraser.visual:
            examples.evidence = Ragged(np.vstack(evidence), np.array(list(map(len, evidence))))

    def _scene(self, name: str, image: Image) -> Scene:
        described_by = "features" if self.preprocessor.labels is None else "labels"
        for key in ("size", "boxes", described_by, "expressions"):
            if key not in image:
                raise InputError(f"image {name} has no {key!r}")
        size, boxes, texts = image["size"], image["boxes"], image["expressions"]
        scene = make_scene(name, size, boxes, image.get("labels", ()), image.get("features"), texts)
        if described_by == "labels":
            check_labels(scene)
        else:
            check_features(scene, np.asarray(scene.features), self.preprocessor.feature_size)
        return scene


def as_inputs(batch: Batch) -> dict[str, np.ndarray]:
    names: tuple[str, ...] = ("features", "boxes", "image_size", "object_mask", "image_index")
    names += ("tokens", "attendable", "phrase_embeddings", "phrase_mask", "evidence")
    inputs = {name: x for name in names if (x := getattr(batch, name)) is not None}
    if batch.steps:
        steps = batch.steps._asdict().items()
        inputs |= {f"step_{name}": array for name, array in steps if array is not None}
    return {name: np.ascontiguousarray(array) for name, array in inputs.items()}


def _given(image: Image, key: str, phrase: str, *shape: int) -> np.ndarray:
    values = np.asarray(image.get(key, {}).get(phrase, ()), np.float32)
    if values.shape != shape:
        raise InputError(f"{key} needs {' x '.join(map(str, shape))} numbers for {phrase!r}")
    return values
