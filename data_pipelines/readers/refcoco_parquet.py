"""The RefCOCO family as Hugging Face's parquet sets, jxu124's and lmms-lab's. A row is a ref."""

import abc
import collections
import functools
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from data_pipelines import cache
from data_pipelines.boxes import as_box
from data_pipelines.files import as_id, as_text, opening, parsing, progress_bar
from data_pipelines.images import read_image
from data_pipelines.readers.coco import CocoImage, coco_image
from data_pipelines.readers.refcoco_targets import Target, TargetsReader
from data_pipelines.settings import cache_folder
from refexp_core.errors import InputError

# The sentences of the official evaluation splits.
_SIZES = {
    "refcoco": {"val": 10_834, "testA": 5_657, "testB": 5_095},
    "refcoco+": {"val": 10_758, "testA": 5_726, "testB": 4_889},
    "refcocog": {"val": 4_896, "test": 9_602},
}
# A ref's file name has a number that the image's lacks.
_FILE_NAME = re.compile(r"(COCO_[a-z]+\d{4}_(\d+))(?:_\d+)?\.jpg")
_ROWS_AT_ONCE = 64  # a row may hold a picture


class _ParquetReader(TargetsReader):
    column: str  # by which its files are known

    def is_present(self) -> bool:
        return bool(self._files) and self.column in _open(self._files[0]).schema_arrow.names

    def splits(self) -> list[str]:
        return sorted(self._files_by_split)

    def target_files(self, split: str) -> list[Path]:
        return self._files_by_split.get(split, [])

    @property
    @abc.abstractmethod
    def _files_by_split(self) -> dict[str, list[Path]]: ...

    @functools.cached_property
    def _files(self) -> list[Path]:
        return sorted([*self.folder.glob("*.parquet"), *self.folder.glob("data/*.parquet")])


class JxuReader(_ParquetReader):
    """Its rows keep the ref's own fields, and COCO's entries as JSON."""

    column = "raw_anns"

    def targets(self, split: str) -> Iterator[Target]:
        columns = ("split", "sentences", "raw_anns", "raw_image_info")
        for where, row in _rows(self.target_files(split), columns):
            if row["split"] != split:
                continue
            with parsing(where):
                annotation = json.loads(row["raw_anns"])  # the column `bbox` has corners
                target = Target(
                    coco_image(json.loads(row["raw_image_info"])),
                    as_id(annotation["id"]),
                    as_box(annotation["bbox"]),
                    list(self._sentences(row)),
                )
            yield target

    @functools.cached_property
    def _files_by_split(self) -> dict[str, list[Path]]:
        """By the rows, since the file called `test` holds testA."""
        found = collections.defaultdict(list)
        for path in self._files:
            with parsing(path):
                for split in {as_text(row["split"]) for _, row in _rows([path], ["split"])}:
                    found[split].append(path)
        return found


class LmmsReader(_ParquetReader):
    """Its rows hold their pictures, and their sentences have no ids."""

    column = "question_id"

    def require_split(self, name: str) -> None:
        if f"{name}_mixed" in self.splits():
            raise InputError(
                f"the files called {name} in {self.folder} are not {self.settings.dataset}'s "
                f"official {name}, and may hold its training objects; take another copy of the "
                f"dataset, or ask for the split {name}_mixed"
            )
        super().require_split(name)

    def targets(self, split: str) -> Iterator[Target]:
        said: dict[str, list[str]] = collections.defaultdict(list)
        images: dict[str, CocoImage] = {}
        columns = ["question_id", "answer", "bbox", "file_name"]
        columns += [] if self.has_candidates() else ["image"]  # for its size alone
        for where, row in _rows(self.target_files(split), columns):
            with parsing(where):
                annotation, (file_name, image_id) = as_id(row["question_id"]), _names(row)
                if not isinstance(row["answer"], list):
                    raise TypeError("its answer is not a list of sentences")
                texts, box = [as_text(text).strip() for text in row["answer"]], as_box(row["bbox"])
                if file_name not in images:
                    size = read_image(row["image"]["bytes"]).size if "image" in row else (0, 0)
                    images[file_name] = CocoImage(image_id, file_name, *size)
            earlier = said[annotation]
            if earlier and set(texts) <= set(earlier):
                self.notes["repeated rows, left out"] += 1
                continue
            sentences = [(f"{annotation}/{n}", text) for n, text in enumerate(texts, len(earlier))]
            earlier += texts
            yield Target(images[file_name], annotation, box, sentences)

    def usual_image_folder(self) -> Path:
        """COCO's own if it is here, and otherwise the rows' pictures, unpacked once."""
        if (folder := super().usual_image_folder()).is_dir():
            return folder
        name = cache.entry_name("unpacked", [cache.file_stamp(path) for path in self._files])
        folder = cache_folder(self.settings.dataset, self.settings.cache_dir) / "pictures" / name
        cache.build_once(folder, self._unpack)
        return folder

    def _unpack(self, folder: Path) -> None:
        rows = _rows(self._files, ["file_name", "image"])
        total = sum(_open(path).metadata.num_rows for path in self._files)
        for where, row in progress_bar("unpacking pictures", total, "row", iterable=rows):
            with parsing(where):
                if not (path := folder / _names(row)[0]).exists():
                    path.write_bytes(row["image"]["bytes"])

    @functools.cached_property
    def _files_by_split(self) -> dict[str, list[Path]]:
        """RefCOCO's `val` there has 8,811 objects, and the official one 3,811."""
        named, found = collections.defaultdict(list), {}
        for path in self._files:
            named[path.stem.partition("-")[0]].append(path)
        for name, paths in named.items():
            size = sum(len(row["answer"] or ()) for _, row in _rows(paths, ["answer"]))
            is_mixed = name != "train" and size > _SIZES[self.settings.dataset].get(name, 0)
            found[f"{name}_mixed" if is_mixed else name] = paths
        return found


def _names(row: dict[str, Any]) -> tuple[str, str]:
    """The file name and the id that COCO gives a row's image."""
    if not (parts := _FILE_NAME.fullmatch(row["file_name"])):
        raise ValueError(f"its file_name {row['file_name']!r:.60} is not one of COCO's")
    return f"{parts[1]}.jpg", str(int(parts[2]))


def _open(path: Path) -> Any:
    from pyarrow import parquet  # slow to import

    with opening(path), parsing(path):
        return parquet.ParquetFile(path)


def _rows(paths: Sequence[Path], columns: Sequence[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each with its place, for messages."""
    for path in paths:
        with _open(path) as file, opening(path), parsing(path):
            if lacking := set(columns).difference(file.schema_arrow.names):
                raise InputError(f"{path} lacks the column {min(lacking)!r}")
            batches = file.iter_batches(_ROWS_AT_ONCE, columns=list(columns))
            rows = (row for batch in batches for row in batch.to_pylist())
            yield from ((f"row {number} of {path}", row) for number, row in enumerate(rows))
