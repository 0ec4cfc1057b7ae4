"""A run folder: all that is needed to use a trained model, wherever the folder is moved."""

import dataclasses
import functools
import json
from pathlib import Path
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from data_pipelines.features import Encoder
from data_pipelines.readers.mganet_release import encoder_for_pictures
from refexp import files, graphs, migrations, registry, weights
from refexp.checkpoints import Checkpoints
from refexp.config import complete
from refexp.migrations import FORMAT_VERSION
from refexp_core.batching.batcher import Batcher, Preprocessor
from refexp_core.batching.examples import Examples, encode_in_memory
from refexp_core.embeddings import EVIDENCE
from refexp_core.errors import InputError, local_path
from refexp_core.model import Model
from refexp_core.scene import Expression, Scene

BUNDLED = Path(__file__).parent / "bundled"  # the trained model that ships in the package


@dataclasses.dataclass
class Run:
    """A config, with the vocabularies and the weights that training gave it.

    Attributes:
        code: The user's files that define its model, dataset or encoder, by config field.
        training_data: A fingerprint of the examples, by which a resumed run knows them again.
            Empty where the weights were trained elsewhere.
        validation_data: A digest of the examples that chose the best checkpoint; empty if unknown.
        first_format_version: That of the release that started the run.
    """

    folder: Path
    config: ConfigDict
    preprocessor: Preprocessor
    code: dict[str, str] = dataclasses.field(default_factory=dict)
    training_data: dict[str, Any] = dataclasses.field(default_factory=dict)
    validation_data: str = ""
    first_format_version: int = FORMAT_VERSION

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
        folder = _locate(folder)
        if not folder.exists():
            raise InputError(f"{folder} does not exist, so it holds no run and no checkpoint")
        exported = weights.is_export(folder)
        if not (exported or (folder / "run.json").exists()):
            raise InputError(f"{folder} holds no run and no checkpoint: run.json is missing")
        facts = files.read_json(folder / (weights.FACTS if exported else "run.json"))
        try:
            version, code = facts["format_version"], facts.get("code", {})
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{folder} has format version {version}, but this refexp reads up to "
                    f"{FORMAT_VERSION}: upgrade it"
                )
            stored = files.read_json(folder / "config.json")
            registry.require_code("model.name", stored["model"]["name"], code, folder)
            config = complete(stored)
            given = graphs.read_graphs(folder / weights.GRAPHS) if config.text.graphs else ()
            names = files.read_json(folder / "vocabulary.json")
            known = Preprocessor.from_json(config.model.phrasing, given, names, facts)
            if known.labels and len(known.labels) != known.feature_size:
                raise InputError(
                    f"vocabulary.json in {folder} has {len(known.labels)} labels, "
                    f"but the weights {known.feature_size}"
                )
            data = ({} if exported else facts["training_data"], facts.get("validation_data", ""))
            return cls(folder, config, known, code, *data, facts.get("first_format_version", 1))
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"a JSON file in {folder} is damaged: {error!r}") from None

    def save(self) -> None:
        facts = self.facts() | {
            "first_format_version": self.first_format_version,
            "training_data": self.training_data,
            "validation_data": self.validation_data,
        }
        files.write_json(self.folder / "run.json", facts)  # first: it marks the folder as a run
        files.write_json(self.folder / "config.json", self.config.to_dict())
        files.write_json(self.folder / "vocabulary.json", self.names())
        if self.config.text.graphs:
            given = self.preprocessor.phraser.graphs.values()
            graphs.write_graphs(self.folder / weights.GRAPHS, given)

    def facts(self) -> dict[str, Any]:
        """What run.json and export.json have in common."""
        return {
            "format_version": FORMAT_VERSION,
            "feature_size": self.preprocessor.feature_size,
            "phrase_size": self.preprocessor.phrase_size,
            "rules": sorted(self.preprocessor.phraser.rules),
            "code": self.code,
        }

    def names(self) -> dict[str, Any]:
        """What vocabulary.json holds."""
        words, labels = self.preprocessor.words, self.preprocessor.labels
        return {"words": words.names, "labels": labels and labels.names}

    def require_code(self, *fields: str) -> None:
        for field in fields:
            registry.require_code(field, self.config[field], self.code, self.folder)

    def pass_on_normalization(self, config: ConfigDict) -> None:
        """Weights that were trained on MGA-Net's normalisation of the pixels go on with it."""
        config.data.resnet.mganet_normalization |= self.config.data.resnet.mganet_normalization

    @functools.cached_property
    def model(self) -> Model:
        return registry.make_model(self.config.model, len(self.preprocessor.words))

    @functools.cached_property
    def encoder(self) -> Encoder:
        """What describes the objects of a new picture."""
        self.require_code("data.features")
        return encoder_for_pictures(self.config.data)

    @property
    def checkpoints(self) -> Checkpoints:
        if weights.is_export(self.folder):
            return weights.ExportedWeights(self.folder, self.variable_shapes)
        sizes = self.facts() | self.config.model.to_dict() | {"words": len(self.preprocessor.words)}
        return Checkpoints(self.folder, json.dumps(sizes, sort_keys=True))

    def variables(self, checkpoint: str | int = "best") -> dict[str, Any]:
        """The weights and statistics of the `best` or `latest` checkpoint, or of a step."""
        step = self.checkpoints.find(checkpoint)
        variables = self.checkpoints.restore(step, "variables")
        if not self.checkpoints.known_to_fit(step):  # spares most starts a trace of the model
            variables = migrations.upgraded_tree(variables)
            wanted = weights.to_tensors(weights.zeros(self.variable_shapes()))
            where = self.checkpoints.folder / str(step)
            weights.check_shapes(weights.to_tensors(variables), wanted, where)
        return variables

    def variable_shapes(self) -> dict[str, Any]:
        """The model's variables, with a `ShapeDtypeStruct` for each array."""
        known, text = self.preprocessor, "one on another"
        features = np.zeros((2, known.feature_size), np.float32)
        scene = Scene("", 9, 9, np.ones((2, 4)), (Expression("", text),), features=features)
        examples = encode_in_memory([scene], [known.phraser.read(text)])
        if known.phrase_size:
            examples.phrase_embeddings = np.zeros((len(examples.tokens.lengths), known.phrase_size))
        batch = self.batcher(examples).whole()
        if known.phraser.visual:
            batch = batch._replace(evidence=np.zeros((*batch.tokens.shape[:2], 2, EVIDENCE)))
        return dict(jax.eval_shape(self.model.init, jax.random.key(0), batch))

    def batcher(self, examples: Examples) -> Batcher:
        return Batcher(examples, self.preprocessor, pairs=self.model.uses_pairs)


def _locate(name: str | Path) -> Path:
    """The folder that a path, `bundled`, or the Hugging Face name of an export stands for."""
    path = local_path(name)
    if name == BUNDLED.name and not path.exists():
        return BUNDLED
    # Where `runs` is a folder, `runs/frist` is a slip and no reason to ask the network.
    if path.is_absolute() or len(path.parts) != 2 or path.parent.exists():
        return path.absolute()
    from data_pipelines.hub import model_folder

    return model_folder(str(name), (weights.FACTS, *weights.SETTINGS, weights.WEIGHTS))
