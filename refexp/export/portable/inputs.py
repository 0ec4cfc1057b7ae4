"""From sentences and boxes to the arrays that an exported model takes. Needs NumPy only."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from refexp_core.batch import Batch
from refexp_core.batching.encoder import Encoder
from refexp_core.batching.share import Group, Share
from refexp_core.errors import InputError, local_path
from refexp_core.scene import Scene, check_features, check_labels, make_scene
from refexp_core.text.graph import LanguageGraph
from refexp_core.text.reader import Reader
from refexp_core.text.vocabulary import Vocabulary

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

    The model's outputs have a row for each expression, in the order given.
    """

    encoder: Encoder
    feature_size: int

    @classmethod
    def open(cls, folder: str | Path) -> "InputMaker":
        """The one that goes with the export in `folder`."""
        facts, config, names = (
            json.loads((local_path(folder) / f"{name}.json").read_bytes())
            for name in ("export", "config", "vocabulary")
        )
        lines = (local_path(folder) / "graphs.jsonl").read_bytes().splitlines()
        graphs = [LanguageGraph.from_json(json.loads(line)) for line in lines]
        reader = Reader(config["model"]["phrasing"], graphs)
        labels = names["labels"] and Vocabulary(names["labels"])
        return cls(Encoder(reader, Vocabulary(names["words"]), labels), facts["feature_size"])

    def __call__(self, images: Sequence[Image]) -> dict[str, np.ndarray]:
        batch = self.batch(images, pairs=False)
        names = ("features", "boxes", "image_size", "object_mask", "image_index")
        inputs = {name: getattr(batch, name) for name in (*names, "tokens", "attendable")}
        if batch.steps:
            inputs |= {f"step_{name}": array for name, array in batch.steps._asdict().items()}
        return {name: np.ascontiguousarray(array) for name, array in inputs.items()}

    def batch(self, images: Sequence[Image], *, pairs: bool) -> Batch:
        scenes = [self._scene(str(number), image) for number, image in enumerate(images)]
        share = Share([Group(s, s.expressions) for s in scenes], self.encoder, pairs=pairs)
        if not share.examples:
            raise InputError("no image has an expression")
        return share.pad(share.needs(share.longest), self.feature_size)

    def _scene(self, name: str, image: Image) -> Scene:
        described_by = "features" if self.encoder.labels is None else "labels"
        for key in ("size", "boxes", described_by, "expressions"):
            if key not in image:
                raise InputError(f"image {name} has no {key!r}")
        size, boxes, texts = image["size"], image["boxes"], image["expressions"]
        scene = make_scene(name, size, boxes, image.get("labels", ()), image.get("features"), texts)
        if described_by == "labels":
            check_labels(scene)
        check_features(scene, self.encoder.features(scene), self.feature_size)
        return scene
