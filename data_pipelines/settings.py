"""What to read and which features to give its objects. Plain data, quick to import."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from refexp_core.errors import InputError, local_path


@dataclasses.dataclass(frozen=True)
class ResNetSettings:
    """How a ResNet turns a box into features.

    Attributes:
        pooling: `crop` encodes each box alone; `roi_align` encodes the image once.
        stages: Those whose outputs are pooled and joined, from 1 to 4.
        size: The side of a resized crop, or for `roi_align` the resized image's shorter side.
        jpeg_crops: Whether crops lose their last row and column and pass through JPEG, as those
            behind MGA-Net's released features and weights did.
    """

    pooling: str = "crop"
    stages: tuple[int, ...] = (3,)
    size: int = 320
    jpeg_crops: bool = False

    def __post_init__(self) -> None:
        stages = self.stages if isinstance(self.stages, tuple) else ()
        known = tuple(s for s in (1, 2, 3, 4) if s in stages)
        crops = self.pooling == "crop"
        for field, valid, expected in (
            ("pooling", crops or self.pooling == "roi_align", "crop or roi_align"),
            ("stages", stages and stages == known, "a rising tuple of 1 to 4"),
            ("size", type(self.size) is int and 32 <= self.size <= 1024, "from 32 to 1024"),
            ("jpeg_crops", crops or not self.jpeg_crops, "False with roi_align"),
        ):
            if not valid:
                value = getattr(self, field)
                raise InputError(f"data.resnet.{field} must be {expected}, not {value!r}")


@dataclasses.dataclass(frozen=True)
class ShapesSettings:
    """The size and difficulty of the built-in dataset.

    Attributes:
        max_hops: The longest chain of relations in training. Validation has its own range, so
            that it can ask for longer chains than training showed.
        cogent: Whether to make the splits trainA, valA and valB, where B swaps A's colours.
    """

    seed: int = 0
    train_scenes: int = 2000
    val_scenes: int = 200
    expressions_per_scene: int = 10
    min_objects: int = 3
    max_objects: int = 10
    max_hops: int = 3
    val_min_hops: int = 0
    val_max_hops: int = 3
    cogent: bool = False


@dataclasses.dataclass(frozen=True)
class DataSettings:
    """A dataset, its candidate boxes and their features.

    Attributes:
        dataset: A name in `data_pipelines.readers.READERS`.
        source: The dataset's folder.
        cache_dir: Where prepared data is kept; empty for `$XDG_CACHE_HOME/refexp`.
        features: `labels`, `patch`, `release`, an HDF5 file, or a ResNet's name or folder.
        detections: A file of detected boxes to replace the annotated ones; empty for none.
        split_by: The RefCOCO family's split scheme; empty for the usual one.
        patch_size: The side of a `patch`, in pixels.
        images: The pictures' folder; empty for the dataset's usual one.
        skip_mismatched_images: Whether to leave out, and count, the pictures whose size is not the
            annotated one.
    """

    dataset: str
    source: str = ""
    cache_dir: str = ""
    features: str = "labels"
    detections: str = ""
    split_by: str = ""
    patch_size: int = 16
    resnet: ResNetSettings = ResNetSettings()
    shapes: ShapesSettings = ShapesSettings()
    images: str = ""
    skip_mismatched_images: bool = False

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "DataSettings":
        """The inverse of `dataclasses.asdict`, also after a trip through JSON."""
        if "dataset" not in values:
            raise InputError("data.dataset is not set")
        return _from_dict(cls, values, "data")

    @property
    def cache_folder(self) -> Path:
        """The folder of this dataset's prepared data."""
        default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "refexp"
        return local_path(self.cache_dir or default).absolute() / self.dataset


def _from_dict(cls: Any, values: Mapping[str, Any], where: str) -> Any:
    types: dict[str, Any] = {field.name: field.type for field in dataclasses.fields(cls)}
    fields = {}
    for name, value in values.items():
        if name not in types:
            raise InputError(f"{where} has no field {name!r}; it has {', '.join(types)}")
        if dataclasses.is_dataclass(types[name]):
            fields[name] = _from_dict(types[name], value, f"{where}.{name}")
        else:
            fields[name] = tuple(value) if isinstance(value, list) else value
    return cls(**fields)
