"""The `data` section of a config: what to read, and which features to give its objects."""

import os
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from refexp_core.errors import InputError, local_path


def DataSettings(dataset: str, source: str = "", **fields: Any) -> ConfigDict:
    """The section with its defaults, but for the fields given."""
    data = ConfigDict()
    data.dataset = dataset  # a name in `readers.READERS`
    data.source = source  # the dataset's folder
    data.images = ""  # the pictures' folder, if it is not the dataset's usual one
    data.skip_mismatched_images = False  # leave out those whose size is not the annotated one
    data.cache_dir = ""  # for prepared data; by default $XDG_CACHE_HOME/refexp
    data.detections = ""  # a file of detected boxes that replace the annotated ones
    data.boxes = "given"  # or `proposed` by the encoder, or `both`, which evaluates on proposals
    data.split_by = ""  # the RefCOCO family's split scheme, if it is not the usual one
    data.features = "labels"  # what `features.open_encoder` takes
    data.patch_size = 16
    data.resnet = ResNetSettings()
    data.shapes = ShapesSettings()
    return _updated(data, fields)


def ResNetSettings(
    pooling: str = "crop",
    stages: tuple[int, ...] = (3,),
    size: int = 320,
    jpeg_crops: bool = False,
    mganet_normalization: bool = False,
) -> ConfigDict:
    """How a ResNet turns a box into features.

    Args:
        pooling: `crop` encodes each box alone; `roi_align` encodes the image once.
        stages: Those whose outputs are pooled and joined, from 1 to 4.
        size: The side of a resized crop, or for `roi_align` the resized image's shorter side.
        jpeg_crops: Whether crops lose their last row and column and pass through JPEG, as those
            behind MGA-Net's released features and weights did.
        mganet_normalization: Whether pixels get MGA-Net's mean and deviation, and not those that
            the ResNet's config gives.
    """
    resnet = ConfigDict()
    resnet.update(pooling=pooling, stages=stages, size=size, jpeg_crops=jpeg_crops)
    resnet.mganet_normalization = mganet_normalization
    check_resnet(resnet)
    return resnet.lock()


def check_resnet(resnet: ConfigDict) -> None:
    stages = resnet.stages if isinstance(resnet.stages, tuple) else ()
    known, crops = tuple(s for s in (1, 2, 3, 4) if s in stages), resnet.pooling == "crop"
    for field, valid, expected in (
        ("pooling", crops or resnet.pooling == "roi_align", "crop or roi_align"),
        ("stages", stages and stages == known, "a rising tuple of 1 to 4"),
        ("size", type(resnet.size) is int and 32 <= resnet.size <= 1024, "from 32 to 1024"),
        ("jpeg_crops", crops or not resnet.jpeg_crops, "False with roi_align"),
    ):
        if not valid:
            raise InputError(f"data.resnet.{field} must be {expected}, not {resnet[field]!r}")


def ShapesSettings(**fields: Any) -> ConfigDict:
    """The size and difficulty of the built-in dataset."""
    shapes = ConfigDict()
    shapes.update(seed=0, train_scenes=2000, val_scenes=200, expressions_per_scene=10)
    shapes.update(min_objects=3, max_objects=10)
    # Validation has its own range, so that it can ask for longer chains than training showed.
    shapes.update(max_hops=3, val_min_hops=0, val_max_hops=3)
    shapes.wording = "clevr"  # or `everyday`, which adds not, or, superlatives and their like
    shapes.cogent = False  # make trainA, valA and valB, where B swaps A's colours
    return _updated(shapes, fields)


def cache_folder(name: str, cache_dir: str | Path = "") -> Path:
    """The folder for a dataset's prepared data, or for anything else that is cached."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "refexp"
    return local_path(cache_dir or default).absolute() / name


def _updated(section: ConfigDict, fields: dict[str, Any]) -> ConfigDict:
    section.lock().update(fields)
    return section
