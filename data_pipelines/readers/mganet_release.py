"""CLEVR-Ref+ as MGA-Net's authors released it: token ids, boxes and ResNet features."""

import functools
from collections.abc import Iterator
from pathlib import Path

from ml_collections import ConfigDict

from data_pipelines.boxes import as_box, stack_boxes
from data_pipelines.features import open_encoder
from data_pipelines.features.encoder import Encoder, FeatureFile, FeatureSource, ReadyFeatures
from data_pipelines.files import as_index, hdf5_array, open_hdf5, opening, parsing, read_json
from data_pipelines.readers.base import Reader
from data_pipelines.readers.clevr import HEIGHT, WIDTH
from data_pipelines.settings import DataSettings, ResNetSettings
from refexp_core.errors import InputError, local_path
from refexp_core.scene import Expression, Scene

RELEASE_RESNET = "timm/resnet101.tv_in1k"  # what the released features were made with
_PREFIXES = {"train": "train", "val": "test"}  # the release calls val "test" in half of its names
_MARKERS = ("<NULL>", "<START>", "<END>")


def is_mganet_release(source: str) -> bool:
    """Whether the folder has the release's files rather than the official ones."""
    folder = local_path(source)
    return bool(source) and not (folder / "scenes").is_dir() and bool(_splits(folder))


def set_release_recipe(data: ConfigDict) -> None:
    """If the features are the release's, says how they were made, whatever `data.resnet` said.

    A run stores this, so that it treats new pictures alike where the release is not at hand.
    """
    if data.dataset == "clevr_ref" and (
        data.features == "release"
        or (data.features == RELEASE_RESNET and is_mganet_release(data.source))
    ):
        data.resnet = ResNetSettings(jpeg_crops=True, mganet_normalization=True)


def encoder_for_pictures(data: ConfigDict) -> Encoder:
    """Of all ready features, only those of this release have a known recipe."""
    if (data.dataset, data.features) == ("clevr_ref", "release"):
        return open_encoder(DataSettings("clevr_ref", features=RELEASE_RESNET, resnet=data.resnet))
    return open_encoder(data)


class MganetReleaseReader(Reader):
    def splits(self) -> list[str]:
        return _splits(self.source)

    def files(self, split: str) -> list[Path]:
        return [self.source / name for name in (*_file_names(split), "vocab.json")]

    def scenes(self, split: str) -> Iterator[Scene]:
        tokens_file, boxes_file, answers_file, vocabulary_file = self.files(split)
        boxes, answers = read_json(boxes_file), read_json(answers_file)
        with parsing(vocabulary_file):
            words = {index: word for word, index in read_json(vocabulary_file).items()}
        with open_hdf5(tokens_file) as token_ids:
            with opening(tokens_file), parsing(answers_file):
                images = sorted(answers.keys() | token_ids.keys())
            for image in images:
                with opening(tokens_file), parsing(f"image {image} of {tokens_file}"):
                    rows = hdf5_array(token_ids, image)[()].tolist()
                    with parsing(vocabulary_file):
                        texts = [_text([words[index] for index in row]) for row in rows]
                # Boxes and answers count in their files' own order, whatever their keys say.
                with parsing(f"image {image} of {boxes_file}"):
                    image_boxes = stack_boxes([as_box(box) for box in boxes[image].values()])
                with parsing(f"image {image} of {answers_file}"):
                    expressions = _expressions(texts, answers[image])
                yield Scene(image, WIDTH, HEIGHT, image_boxes, expressions)

    @functools.cached_property
    def encoder(self) -> Encoder:
        if self.settings.features not in ("release", RELEASE_RESNET):
            raise InputError(
                f"{self.source} is MGA-Net's feature release, which has no images or labels: "
                f"data.features must be release or {RELEASE_RESNET}, "
                f"not {self.settings.features}"
            )
        return ReadyFeatures(self.settings)

    def ready_features(self, split: str) -> FeatureSource:
        return FeatureFile(self.source / f"resnet101_{split}_gt.h5")


def _file_names(split: str) -> tuple[str, str, str]:
    prefix = _PREFIXES[split]
    return (
        f"{prefix}_refexp_detect_idx.h5",
        f"obj_bbox_{split}_with_sequential.json",
        f"{prefix}_refexp_answer_detect.json",
    )


def _splits(folder: Path) -> list[str]:
    return [s for s in _PREFIXES if any((folder / name).exists() for name in _file_names(s))]


def _text(tokens: list[str]) -> str:
    words = " ".join(token for token in tokens if token not in _MARKERS)
    return words.replace(" ;", ";").replace(" ,", ",")


def _expressions(texts: list[str], answers: dict[str, list[int]]) -> tuple[Expression, ...]:
    if len(answers) != len(texts):
        raise ValueError(f"it has {len(answers)} answers for {len(texts)} expressions")
    return tuple(
        Expression(name, text, tuple(map(as_index, referents)))
        for text, (name, referents) in zip(texts, answers.items(), strict=True)
    )
