"""`refexp_portable.load`: an export, ready for images and sentences."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..batching.batcher import Batcher, Preprocessor
from ..batching.examples import Examples
from ..errors import InputError, local_path
from ..inputs import InputMaker, as_inputs
from ..prediction.objects import BaseObjectEncoder
from ..prediction.predictor import Abilities, BasePredictor, Row
from ..prediction.result import Result
from ..text.phrasing import Reading
from ..values import parsing, read_json
from .encoders import Detector, open_encoder
from .runtimes import RUNTIMES, Runtime


class ExportedPredictor(BasePredictor[Result]):
    """It answers as the run's own predictor does, but its results have no maps and no figure."""

    result_type = Result

    def __init__(self, folder: str | Path) -> None:
        folder = local_path(folder).absolute()
        facts, config = (read_json(folder / name) for name in ("export.json", "config.json"))
        with parsing(folder / "export.json"):
            if facts["format"] not in RUNTIMES:
                raise InputError(
                    f"{folder} is an export to {facts['format']}, which starts at encoded inputs "
                    "(see its README.md); to predict from pictures, export to torch or onnx"
                )
            if "encoder" not in facts:
                raise InputError(f"{folder} is older than `load`; export its run again")
            abilities = Abilities(**facts["abilities"])
        self.runtime = RUNTIMES[facts["format"]](folder, facts)
        known = InputMaker.open(folder).preprocessor
        objects = _Objects(folder, facts, self.runtime, known)
        super().__init__(known, objects, config["model"], abilities)

    def _score(self, examples: Examples, readings: Sequence[Reading]) -> Iterator[tuple[int, Row]]:
        batcher = Batcher(examples, self._known, pairs=False)
        for place in range(len(readings)):  # one at a time, so that nothing is padded
            shard = batcher.shard([place])
            outputs = self.runtime.model(as_inputs(shard.pad(shard.needs())))
            yield place, (outputs["scores"][0], outputs["logits"][0], {})


class _Objects(BaseObjectEncoder):
    def __init__(self, folder: Path, facts: Any, runtime: Runtime, known: Preprocessor) -> None:
        super().__init__(open_encoder(folder, facts, runtime), known, always_detects=False)
        self._settings, self._runtime = facts["detector"], runtime

    def encode(self, image: Any, boxes: Any, features: Any) -> Any:
        if self.encoder.needs == "features" and (features is None or self._looks):
            raise InputError(
                f"this export holds no encoder for the features {self.features!r}: "
                + ("use its InputMaker" if self._looks else "give the boxes and their features")
            )
        return super().encode(image, boxes, features)

    def load_detector(self) -> Detector:
        if self._settings is None:
            raise InputError(
                "this export holds no detector: give the boxes, or export with --start=picture"
            )
        return Detector(self._settings, self._runtime)
