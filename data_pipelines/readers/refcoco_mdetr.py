"""The RefCOCO family as MDETR's JSON, where each sentence is an image of its own with one box."""

import collections
import dataclasses
from collections.abc import Iterator
from pathlib import Path

from data_pipelines.boxes import as_box
from data_pipelines.files import as_id, as_text, parsing, read_json
from data_pipelines.readers.coco import coco_image
from data_pipelines.readers.refcoco_targets import Target, TargetsReader

_FOLDERS = ("", "mdetr_annotations", "OpenSource")


class MdetrReader(TargetsReader):
    def is_present(self) -> bool:
        return bool(self._files())

    def splits(self) -> list[str]:
        return sorted(self._files())

    def target_files(self, split: str) -> list[Path]:
        return [self._files()[split]] if split in self._files() else []

    def targets(self, split: str) -> Iterator[Target]:
        for path in self.target_files(split):
            content, by_sentence = read_json(path), collections.defaultdict(list)
            with parsing(path):
                entries = list(content["images"])
                for annotation in content["annotations"]:
                    by_sentence[as_id(annotation["image_id"])].append(annotation)
            for position, entry in enumerate(entries):
                with parsing(f"image {position} of {path}"):
                    sentence = coco_image(entry)
                    if len(annotations := by_sentence[sentence.id]) != 1:
                        raise ValueError(f"it has {len(annotations)} annotations, and not one")
                    target = Target(
                        dataclasses.replace(sentence, id=as_id(entry["original_id"])),
                        as_id(annotations[0].get("original_id", "")),
                        as_box(annotations[0]["bbox"]),
                        [(sentence.id, as_text(entry["caption"]).strip())],
                    )
                yield target

    def _files(self) -> dict[str, Path]:
        """By split. A longer name, such as mmdetection's `train_vg`, has another format."""
        prefix = f"finetune_{self.settings.dataset}_"
        folders = [self.folder, *(self.source / name for name in _FOLDERS)]
        paths = (path for folder in reversed(folders) for path in folder.glob(f"{prefix}*.json"))
        return {split: path for path in paths if (split := path.stem[len(prefix) :]).isalpha()}
