"""The tf.data pipeline that reads any dataset's records back as scenes."""

from pathlib import Path

from data_pipelines.files import parsing, read_json
from data_pipelines.records.columns import COLUMNS, FORMAT_VERSION, MANIFEST, from_columns
from data_pipelines.records.quiet_tensorflow import tf
from refexp_core.errors import InputError
from refexp_core.scene import Scene

_BATCH_SIZE = 1024


def read_records(folder: Path) -> tuple[list[Scene], dict[str, int]]:
    """The scenes in the order in which they were written, and the reader's notes."""
    manifest = read_json(folder / MANIFEST)
    with parsing(folder / MANIFEST):
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"the records in {folder} have format version {manifest['format_version']}, and "
                f"this refexp reads up to {FORMAT_VERSION}; upgrade it or use another cache_dir"
            )
        files = [str(folder / name) for name in manifest["files"]]
        count, notes = manifest["scenes"], manifest["notes"]

    damaged = f"the records in {folder} are damaged; delete that folder to prepare them again"
    batches = tf.data.TFRecordDataset(files).batch(_BATCH_SIZE).map(_parse).prefetch(2)
    try:
        scenes = [scene for batch in batches.as_numpy_iterator() for scene in from_columns(*batch)]
    except tf.errors.OpError as error:
        raise InputError(damaged) from error
    if len(scenes) != count:
        raise InputError(damaged)
    return scenes, notes


@tf.autograph.experimental.do_not_convert
def _parse(records: tf.Tensor) -> tuple[dict[str, tf.Tensor], dict[str, tf.Tensor]]:
    features = {name: tf.io.RaggedFeature(tf.as_dtype(dtype)) for name, dtype in COLUMNS.items()}
    columns = tf.io.parse_example(records, features)
    values = {name: column.values for name, column in columns.items()}
    return values, {name: column.row_lengths() for name, column in columns.items()}
