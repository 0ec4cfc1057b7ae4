"""A run folder: all that is needed to use a trained model, wherever the folder is moved."""

import dataclasses
import functools
from pathlib import Path
from typing import Any

from refexp import files, graphs, models
from refexp.checkpoints import Checkpoints
from refexp.settings import Settings
from refexp_core.batching.batcher import Batcher
from refexp_core.batching.encoder import Encoder
from refexp_core.errors import InputError
from refexp_core.model import Model
from refexp_core.text.reader import Reader
from refexp_core.text.vocabulary import Vocabulary

FORMAT_VERSION = 1


@dataclasses.dataclass
class Run:
    """Attributes:
    feature_size: The numbers that describe one object.
    training_data: A fingerprint of the examples, by which a resumed run knows them again.
    """

    folder: Path
    settings: Settings
    encoder: Encoder
    feature_size: int
    training_data: dict[str, Any]

    @staticmethod
    def exists(folder: Path) -> bool:
        return (folder / "run.json").exists()

    @classmethod
    def open(cls, folder: str | Path) -> "Run":
        folder = Path(folder).absolute()
        if not cls.exists(folder):
            raise InputError(f"{folder} holds no run and no checkpoint: run.json is missing")
        facts = files.read_json(folder / "run.json")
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
            return cls(folder, settings, encoder, facts["feature_size"], facts["training_data"])
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"a JSON file in {folder} is damaged: {error!r}") from None

    def save(self) -> None:
        facts = {
            "format_version": FORMAT_VERSION,
            "feature_size": self.feature_size,
            "training_data": self.training_data,
        }
        files.write_json(self.folder / "run.json", facts)  # first: it marks the folder as a run
        words, labels = self.encoder.words, self.encoder.labels
        files.write_json(self.folder / "config.json", self.settings.to_dict())
        names = {"words": words.names, "labels": labels and labels.names}
        files.write_json(self.folder / "vocabulary.json", names)
        if self.settings.text.graphs:
            graphs.write_graphs(self.folder / "graphs.jsonl", self.encoder.reader.graphs.values())

    @functools.cached_property
    def model(self) -> Model:
        return models.build_model(self.settings.model, len(self.encoder.words))

    @property
    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self.folder)

    def variables(self, checkpoint: str | int = "best") -> dict[str, Any]:
        """The weights and statistics of the `best` or `latest` checkpoint, or of a step."""
        return self.checkpoints.restore(self.checkpoints.find(checkpoint), "variables")

    def batcher(self, devices: int = 1) -> Batcher:
        return Batcher(self.encoder, self.feature_size, self.model.uses_pairs, devices)
