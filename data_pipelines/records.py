"""A dataset's splits as TFDS builders: writing their records, and reading them back."""

import contextlib
import io
import json
import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from data_pipelines.pipeline import tf

# isort: split
import tensorflow_datasets as tfds
from google.protobuf.json_format import ParseError

from data_pipelines.columns import COLUMNS, FORMAT_VERSION, to_columns
from data_pipelines.files import parsing, read_json
from refexp_core.errors import InputError
from refexp_core.scene import Scene

_MANIFEST = "manifest.json"
_BATCH_SIZE = 1024


class _LocalInfo(tfds.core.DatasetInfo):
    def initialize_from_bucket(self) -> None:
        """TFDS would look for a dataset of this name on the network."""


class SceneRecords(tfds.core.GeneratorBasedBuilder):
    """One split of any dataset, with a record for each scene in the reader's order."""

    VERSION = tfds.core.Version(f"{FORMAT_VERSION}.0.0")

    def __init__(self, dataset: str, split: str, scenes: Iterable[Scene], **options: Any) -> None:
        self.name = _tfds_name(dataset.replace("+", "_plus")).lower()
        self._split, self._scenes = _tfds_name(split), scenes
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
        return {self._split: self._generate_examples()}

    def _generate_examples(self) -> Iterator[tuple[int, dict[str, Any]]]:
        return enumerate(map(to_columns, self._scenes))


def write_records(
    folder: Path, dataset: str, split: str, scenes: Iterable[Scene], notes: Mapping[str, int]
) -> None:
    """Writes `scenes`, and a manifest with `notes` as they stand after the last scene."""
    with _silenced():
        builder = SceneRecords(dataset, split, scenes, data_dir=folder)
        try:
            builder.download_and_prepare(
                download_config=tfds.download.DownloadConfig(try_download_gcs=False)
            )
        except tf.errors.OpError as error:  # how TensorFlow reports a full disk
            raise OSError(error.message) from error
    [written] = builder.info.splits.values()
    manifest = {
        "format_version": FORMAT_VERSION,
        "scenes": written.num_examples,
        "files": [str(Path(path).relative_to(folder)) for path in written.filepaths],
        "notes": {note: count for note, count in notes.items() if count},
    }
    (folder / _MANIFEST).write_text(json.dumps(manifest, indent=1))


def open_builder(folder: Path) -> tfds.core.DatasetBuilder:
    """The builder of the records that `write_records` left in the folder."""
    manifest = read_json(folder / _MANIFEST)
    with parsing(folder / _MANIFEST):
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"the records in {folder} have format version {manifest['format_version']}, and "
                f"this refexp reads up to {FORMAT_VERSION}; upgrade it or use another cache_dir"
            )
        name = Path(manifest["files"][0]).parts[0]
    with _silenced():  # `builder_from_directory` would import the modules that features.json names
        return SceneRecords(name, "", (), data_dir=folder)


def read_columns(folder: Path) -> dict[str, Any]:
    """All records as `from_columns` takes them, and the reader's `notes`."""
    parts: dict[str, list[np.ndarray]] = {}
    try:
        records = open_builder(folder).as_dataset(split="all", shuffle_files=False)
        for batch in records.ragged_batch(_BATCH_SIZE):
            for name, column in batch.items():
                parts.setdefault(name, []).append(column.values.numpy())
                parts.setdefault(f"{name}/lengths", []).append(column.row_lengths().numpy())
    except (tf.errors.OpError, OSError, ValueError, KeyError, ParseError) as error:
        raise InputError(
            f"the records in {folder} are damaged; delete that folder to prepare them again"
        ) from error
    columns: dict[str, Any] = {name: np.concatenate(arrays) for name, arrays in parts.items()}
    texts = (name for name, dtype in COLUMNS.items() if dtype is np.str_)
    columns |= {name: [text.decode() for text in columns[name]] for name in texts}
    return columns | {"notes": read_json(folder / _MANIFEST)["notes"]}


def _tfds_name(name: str) -> str:
    """TFDS takes a letter followed by word characters, and keeps `all` for itself."""
    name = re.sub(r"\W", "_", name, flags=re.ASCII)
    return name if name[:1].isalpha() and name.lower() != "all" else f"my_{name}"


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
