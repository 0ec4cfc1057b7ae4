"""Objects' features: extracted from pixels or read from a file, and kept in a store."""

from pathlib import Path

from data_pipelines.features.extractor import Extractor
from data_pipelines.features.patch import PatchExtractor
from data_pipelines.settings import DataSettings
from refexp_core.errors import InputError, local_path

__all__ = ["Extractor", "is_feature_file", "load_extractor"]


def is_feature_file(features: str) -> bool:
    """Whether this value of `data.features` names the user's own HDF5 file."""
    return Path(features).suffix.lower() in (".h5", ".hdf5")


def load_extractor(settings: DataSettings) -> Extractor:
    """The extractor behind `settings.features`, for preparation and prediction alike."""
    features = settings.features
    if features == "patch":
        return PatchExtractor(settings.patch_size)
    if features in ("labels", "release") or is_feature_file(features):
        raise InputError(f"the features {features!r} cannot be computed from an image")
    path = local_path(features)
    if not features or not (path.is_dir() or ("/" in features and not path.exists())):
        raise InputError(
            f"unknown features {features!r}; give labels, patch, release, a .h5 file, "
            "or a ResNet's folder or name, such as timm/resnet18.a1_in1k"
        )
    from data_pipelines.features.resnet import load_extractor as load_resnet  # imports JAX

    return load_resnet(features, settings.resnet)
