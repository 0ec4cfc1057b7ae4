"""A run folder: all that is needed to use a trained model, wherever the folder is moved."""

import dataclasses
import functools
import json
from pathlib import Path
from typing import Any

from refexp import files, graphs, models
from refexp.checkpoints import Checkpoints
from refexp.export import opening, signature, tensors
from refexp.settings import Settings
from refexp_core.batching.batcher import Batcher
from refexp_core.batching.encoder import Encoder
from refexp_core.errors import InputError
from refexp_core.model import Model
from refexp_core.text.reader import Reader
from refexp_core.text.vocabulary import Vocabulary

FORMAT_VERSION = 1  # of runs and of exports


@dataclasses.dataclass
class Run:
    """Attributes:
    feature_size: The numbers that describe one object.
    training_data: A fingerprint of the examples, by which a resumed run knows them again.
        Empty where the weights were trained elsewhere.
    validation_data: A digest of the examples that chose the best checkpoint; empty if unknown.
    """

    folder: Path
    settings: Settings
    encoder: Encoder
    feature_size: int
    training_data: dict[str, Any]
    validation_data: str = ""

    @staticmethod
    def exists(folder: Path) -> bool:
        """Other tools write a run.json too."""
        try:
            facts = files.read_json(folder / "run.json")
        except (InputError, OSError):
            return False
        return isinstance(facts, dict) and {"format_version", "training_data"} <= facts.keys()

    @classmethod
    def open(cls, folder: str | Path) -> "Run":
        """A run's folder, or a safetensors export's folder or Hugging Face name."""
        folder = opening.locate(folder)
        if not folder.exists():
            raise InputError(f"{folder} does not exist, so it holds no run and no checkpoint")
        exported = opening.is_export(folder)
        if not (exported or (folder / "run.json").exists()):
            raise InputError(f"{folder} holds no run and no checkpoint: run.json is missing")
        facts = files.read_json(folder / (opening.FACTS if exported else "run.json"))
        try:
            if facts["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{folder} has format version {facts['format_version']}, but this refexp "
                    f"reads up to {FORMAT_VERSION}: upgrade it"
                )
            settings = Settings.from_dict(files.read_json(folder / "config.json"))
            names = files.read_json(folder / "vocabulary.json")
            labels = None if names["labels"] is None else Vocabulary(names["labels"])
            given = graphs.read_graphs(folder / "graphs.jsonl") if settings.text.graphs else ()
            reader = Reader(settings.model["phrasing"], given)
            encoder = Encoder(reader, Vocabulary(names["words"]), labels)
            training_data = {} if exported else facts["training_data"]
            size, validation_data = facts["feature_size"], facts.get("validation_data", "")
            if labels is not None and len(labels) != size:
                raise InputError(
                    f"vocabulary.json in {folder} has {len(labels)} labels, but the weights {size}"
                )
            return cls(folder, settings, encoder, size, training_data, validation_data)
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"a JSON file in {folder} is damaged: {error!r}") from None

    def save(self) -> None:
        facts = {
            "format_version": FORMAT_VERSION,
            "feature_size": self.feature_size,
            "training_data": self.training_data,
            "validation_data": self.validation_data,
        }
        files.write_json(self.folder / "run.json", facts)  # first: it marks the folder as a run
        files.write_json(self.folder / "config.json", self.settings.to_dict())
        files.write_json(self.folder / "vocabulary.json", self.names())
        if self.settings.text.graphs:
            graphs.write_graphs(self.folder / "graphs.jsonl", self.encoder.reader.graphs.values())

    def names(self) -> dict[str, Any]:
        """What vocabulary.json holds."""
        words, labels = self.encoder.words, self.encoder.labels
        return {"words": words.names, "labels": labels and labels.names}

    @functools.cached_property
    def model(self) -> Model:
        return models.build_model(self.settings.model, len(self.encoder.words))

    @property
    def checkpoints(self) -> Checkpoints:
        if opening.is_export(self.folder):
            return opening.ExportedWeights(self)
        sizes = {"words": len(self.encoder.words), "feature_size": self.feature_size}
        return Checkpoints(self.folder, json.dumps(sizes | self.settings.model, sort_keys=True))

    def variables(self, checkpoint: str | int = "best") -> dict[str, Any]:
        """The weights and statistics of the `best` or `latest` checkpoint, or of a step."""
        step = self.checkpoints.find(checkpoint)
        variables = self.checkpoints.restore(step, "variables")
        if not self.checkpoints.known_to_fit(step):  # spares most starts a trace of the model
            wanted = tensors.to_tensors(tensors.zeros(signature.variable_shapes(self)))
            where = self.checkpoints.folder / str(step)
            tensors.check_shapes(tensors.to_tensors(variables), wanted, where)
        return variables

    def batcher(self, shares: int = 1, own: range | None = None) -> Batcher:
        return Batcher(self.encoder, self.feature_size, self.model.uses_pairs, shares, own)
