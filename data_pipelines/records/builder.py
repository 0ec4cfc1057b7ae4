"""The TFDS builder, the same for every dataset: scenes in, TFRecord files out."""

import contextlib
import io
import json
import logging
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from data_pipelines.records.quiet_tensorflow import tf

# isort: split
import tensorflow_datasets as tfds

from data_pipelines.records.columns import COLUMNS, FORMAT_VERSION, MANIFEST, to_columns
from refexp_core.scene import Scene


class _LocalInfo(tfds.core.DatasetInfo):
    def initialize_from_bucket(self) -> None:
        """TFDS would look for a dataset of this name on the network."""


class SceneRecords(tfds.core.GeneratorBasedBuilder):
    """One record for each scene, in the reader's order, in a split called `scenes`."""

    VERSION = tfds.core.Version(f"{FORMAT_VERSION}.0.0")

    def __init__(self, scenes: Iterable[Scene] = (), **options: Any) -> None:
        self._scenes = scenes
        super().__init__(file_format="tfrecord", **options)

    def _info(self) -> tfds.core.DatasetInfo:
        features = {
            name: tfds.features.Tensor(shape=(None,), dtype=dtype)
            for name, dtype in COLUMNS.items()
        }
        return _LocalInfo(
            builder=self,
            description="Images' candidate boxes and the expressions that refer to them.",
            features=tfds.features.FeaturesDict(features),
            disable_shuffling=True,
        )

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        return {"scenes": self._generate_examples()}

    def _generate_examples(self) -> Iterator[tuple[int, dict[str, Any]]]:
        return enumerate(map(to_columns, self._scenes))


def write_records(folder: Path, scenes: Iterable[Scene], notes: Mapping[str, int]) -> None:
    """Writes `scenes`, and a manifest with `notes` as they stand after the last scene."""
    with _silenced():
        builder = SceneRecords(scenes, data_dir=folder)
        try:
            builder.download_and_prepare(
                download_config=tfds.download.DownloadConfig(try_download_gcs=False)
            )
        except tf.errors.OpError as error:  # how TensorFlow reports a full disk
            raise OSError(error.message) from error
    split = builder.info.splits["scenes"]
    manifest = {
        "format_version": FORMAT_VERSION,
        "scenes": split.num_examples,
        "files": [str(Path(path).relative_to(folder)) for path in split.filepaths],
        "notes": {note: count for note, count in notes.items() if count},
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1))


@contextlib.contextmanager
def _silenced() -> Iterator[None]:
    """TFDS announces downloads that never happen, and does so on stdout, where results go."""
    absl_logger = logging.getLogger("absl")
    level = absl_logger.level
    absl_logger.setLevel(logging.ERROR)
    tfds.disable_progress_bar()
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        tfds.enable_progress_bar()
        absl_logger.setLevel(level)
