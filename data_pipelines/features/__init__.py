"""The encoders of objects and phrases, and the store of their features."""

from collections.abc import Callable
from pathlib import Path

from ml_collections import ConfigDict

from data_pipelines.features.encoder import ReadyFeatures
from data_pipelines.features.extractor import Extractor, FormAndColorExtractor, PatchExtractor
from refexp_core.errors import InputError
from refexp_core.vision.encoder import Encoder, Labels


def _open_vocabulary(data: ConfigDict) -> Encoder:
    from data_pipelines.features.open_vocabulary import OpenVocabulary  # imports JAX

    return OpenVocabulary(data)


ENCODERS: dict[str, Callable[[ConfigDict], Encoder]] = {
    "labels": Labels,
    "patch": PatchExtractor,
    "form_and_color": FormAndColorExtractor,
    "release": ReadyFeatures,
    "siglip_owlvit": _open_vocabulary,
}


def open_encoder(data: ConfigDict) -> Encoder:
    """What `data.features` names: one of `ENCODERS`, an HDF5 file, or a ResNet's name or folder."""
    name = data.features
    if name in ENCODERS:
        return ENCODERS[name](data)
    if is_hdf5(name):
        return ReadyFeatures(data, name)
    from data_pipelines.features.resnet import ResNetExtractor  # imports JAX

    return ResNetExtractor(data)


def load_extractor(data: ConfigDict) -> Extractor:
    """`open_encoder`, for features that are computed from pixels."""
    encoder = open_encoder(data)
    if not isinstance(encoder, Extractor):
        raise InputError(f"the features {data.features!r} cannot be computed from an image")
    _ = encoder.fingerprint  # finds the weights, so that a mistake shows now
    return encoder


def is_hdf5(name: str | Path) -> bool:
    return Path(name).suffix.lower() in (".h5", ".hdf5")
