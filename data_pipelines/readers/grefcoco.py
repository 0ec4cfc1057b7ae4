"""gRefCOCO: RefCOCO's layout, with sentences that name one object, several or none."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from data_pipelines.files import as_id, read_json
from data_pipelines.readers.refcoco import RefCocoReader
from refexp_core.scene import Expression

_NO_TARGET = ["-1"]
_CATEGORIES = ("no target", "one target", "several targets")


class GRefCocoReader(RefCocoReader):
    split_schemes = ("unc",)
    compares_boxes = True

    def _expressions(self, ref: dict[str, Any]) -> Iterator[Expression]:
        image_id, targets = as_id(ref["image_id"]), ref["ann_id"]
        if image_id not in self._instances.images:
            raise ValueError(f"instances.json has no image {image_id}")
        names = [as_id(name) for name in (targets if isinstance(targets, list) else [targets])]
        rows = {self._row(image_id, name) for name in names if names != _NO_TARGET}
        category = _CATEGORIES[min(len(rows), 2)]
        for name, text in self._sentences(ref):
            yield Expression(f"{as_id(ref['ref_id'])}/{name}", text, tuple(sorted(rows)), category)

    @property
    def _refs_file(self) -> Path:
        return self.folder / "grefs(unc).json"

    def _read_refs(self) -> Any:
        return read_json(self._refs_file)
