"""The built-in dataset: generated into the cache in CLEVR-Ref+'s layout, and read from there."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from data_pipelines import cache, shapes
from data_pipelines.readers import clevr
from data_pipelines.readers.base import Reader
from data_pipelines.settings import cache_folder
from refexp_core.errors import InputError
from refexp_core.scene import Scene


class ShapesReader(Reader):
    synthetic = True

    @classmethod
    def defaults(cls, small: bool) -> dict[str, Any]:
        return {"data.features": "patch"}

    def __init__(self, settings: ConfigDict) -> None:
        super().__init__(settings)
        if settings.source:
            raise InputError("shapes is generated and takes no data.source")
        if settings.shapes.cogent:
            self.default_splits = clevr.CogentReader.default_splits

    def splits(self) -> list[str]:
        return [*self.default_splits, "valB"] if self.settings.shapes.cogent else ["train", "val"]

    def files(self, split: str) -> list[Path]:
        return clevr.split_files(self._generated(split), split)

    def identity(self, split: str) -> str:
        return self._generated(split).name  # it is part of every image's path

    def scenes(self, split: str) -> Iterator[Scene]:
        folder = self._generated(split)
        return clevr.read_split(folder, split, images=f"{folder.name}/images/{split}")

    def usual_image_folder(self) -> Path:
        return cache_folder("shapes", self.settings.cache_dir) / "generated"

    def _generated(self, split: str) -> Path:
        wanted = self._split_settings(split)
        code = cache.source_hash(*shapes.__path__)
        folder = self.usual_image_folder() / cache.entry_name(
            split, [dataclasses.asdict(wanted), code]
        )
        cache.build_once(folder, lambda unfinished: shapes.write_split(unfinished, split, wanted))
        return folder

    def _split_settings(self, split: str) -> shapes.SplitSettings:
        settings = self.settings.shapes
        training = split.startswith("train")
        return shapes.SplitSettings(
            scenes=settings.train_scenes if training else settings.val_scenes,
            expressions_per_scene=settings.expressions_per_scene,
            seed=settings.seed,
            min_objects=settings.min_objects,
            max_objects=settings.max_objects,
            min_hops=0 if training else settings.val_min_hops,
            max_hops=settings.max_hops if training else settings.val_max_hops,
            condition=split[-1] if settings.cogent else "",
            wording=settings.wording,
        )
