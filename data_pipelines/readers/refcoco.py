"""RefCOCO, RefCOCO+ and RefCOCOg: people's sentences about objects in COCO's photographs."""

import collections
import functools
import pickle
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NoReturn

from data_pipelines.files import as_id, as_text, first_line, opening, parsing
from data_pipelines.readers.base import Reader
from data_pipelines.readers.coco import CocoFile
from refexp_core.errors import InputError
from refexp_core.scene import Expression, Scene

_IMAGE_FOLDERS = (
    "../images/mscoco/images/train2014",
    "images/mscoco/images/train2014",
    "images/train2014",
    "../images/train2014",
    "train2014",
    "../train2014",
    "images",
)
_LENGTH_BANDS = ((2, "1-2 words"), (4, "3-4 words"), (7, "5-7 words"))
_LONGEST_BAND = "8+ words"


class RefCocoReader(Reader):
    split_schemes: tuple[str, ...] = ("unc", "google")  # the first is the usual one

    @classmethod
    def defaults(cls, small: bool) -> dict[str, Any]:
        # People's sentences have rare words, which teach the model what to do with unknown ones.
        return super().defaults(small) | {"text.min_count": 2}

    def is_present(self) -> bool:
        """Whether the source is in this reader's layout."""
        return any(self.folder.glob("refs(*).p"))

    def splits(self) -> list[str]:
        with parsing(f"a ref of {self._refs_file}"):
            return sorted({as_text(ref["split"]) for ref in self._refs})

    def files(self, split: str) -> list[Path]:
        return [self._refs_file, self._instances_file]

    def scenes(self, split: str) -> Iterator[Scene]:
        path = self._refs_file
        by_image: dict[str, list[Expression]] = collections.defaultdict(list)
        for position, ref in enumerate(self._refs):
            if ref["split"] == split:
                with parsing(f"ref {position} of {path}"):
                    by_image[as_id(ref["image_id"])] += self._expressions(ref)
        for image, expressions in by_image.items():
            yield self._instances.images[image].scene(expressions)

    def usual_image_folder(self) -> Path:
        folders = [self.folder / name for name in _IMAGE_FOLDERS]
        return next(filter(Path.is_dir, folders), folders[0]).resolve()

    def category_names(self) -> Mapping[str, str]:
        return self._instances.category_names

    def _expressions(self, ref: dict[str, Any]) -> Iterator[Expression]:
        referent = self._row(as_id(ref["image_id"]), as_id(ref["ann_id"]))
        for name, text in self._sentences(ref):
            yield Expression(name, text, (referent,), length_band(text))

    def _row(self, image_id: str, annotation: str) -> int:
        image = self._instances.images.get(image_id)
        if image is None or annotation not in image.rows:
            raise ValueError(f"instances.json has no annotation {annotation} in image {image_id}")
        return image.rows[annotation]

    def _sentences(self, ref: dict[str, Any]) -> Iterator[tuple[str, str]]:
        """The id and the text of each."""
        for sentence in ref["sentences"]:
            if text := as_text(sentence["sent"]).strip() or as_text(sentence["raw"]).strip():
                yield as_id(sentence["sent_id"]), text
            else:
                self.notes["empty sentences, left out"] += 1

    @property
    def folder(self) -> Path:
        """The source, or the dataset's folder in it where the source holds the whole family."""
        name = self.settings.dataset
        hub = name.replace("+", "plus")  # as Hugging Face's sets are called
        inner = (self.source / each for each in (name, hub, hub.replace("refcoco", "RefCOCO")))
        return next(filter(Path.is_dir, inner), self.source)

    @property
    def _instances_file(self) -> Path:
        return self.folder / "instances.json"

    @property
    def _refs_file(self) -> Path:
        return self.folder / f"refs({self.settings.split_by or self.split_schemes[0]}).p"

    @functools.cached_property
    def _instances(self) -> CocoFile:
        return CocoFile(self._instances_file)

    @functools.cached_property
    def _refs(self) -> list[dict[str, Any]]:
        refs = self._read_refs()
        if not isinstance(refs, list) or not refs:
            raise InputError(f"{self._refs_file} holds no list of refs")
        return refs

    def _read_refs(self) -> Any:
        if not self.is_present():
            raise InputError(
                f"{self._refs_file} does not exist, and nor do MDETR's "
                f"finetune_{self.settings.dataset}_SPLIT.json or parquet files of a known layout"
            )
        return unpickle_plain_data(self._refs_file)


class RefCocoPlusReader(RefCocoReader):
    split_schemes = ("unc",)


class RefCocoGReader(RefCocoReader):
    split_schemes = ("umd", "google")


def length_band(text: str) -> str:
    words = len(text.split())
    return next((name for most, name in _LENGTH_BANDS if words <= most), _LONGEST_BAND)


def unpickle_plain_data(path: Path) -> Any:
    class PlainUnpickler(pickle.Unpickler):
        """A pickle can call only what `find_class` gives it."""

        def find_class(self, module: str, name: str) -> NoReturn:
            raise InputError(
                f"{path} names the class or function {f'{module}.{name}'!r}, so it was not "
                "loaded: a refs file holds only lists, dicts, text and numbers"
            )

    with opening(path), path.open("rb") as file, parsing(path):
        try:
            return PlainUnpickler(file, encoding="utf-8").load()
        except (pickle.UnpicklingError, EOFError, MemoryError) as error:
            raise InputError(f"{path} is truncated or no pickle: {first_line(error)}") from error
