"""Objects' features from a pretrained ResNet, by cropping each box or by RoIAlign."""

from data_pipelines.features.extractor import Extractor
from data_pipelines.features.resnet.crops import CropExtractor
from data_pipelines.features.resnet.roi_align import RoIAlignExtractor
from data_pipelines.features.resnet.weights import Weights, load_weights
from data_pipelines.settings import ResNetSettings

__all__ = ["Weights", "build_extractor", "load_extractor", "load_weights"]

_EXTRACTORS = {"crop": CropExtractor, "roi_align": RoIAlignExtractor}


def load_extractor(name: str, settings: ResNetSettings) -> Extractor:
    """The extractor with timm's ResNet of this Hugging Face name, or in this folder."""
    return build_extractor(load_weights(name, max(settings.stages)), settings)


def build_extractor(weights: Weights, settings: ResNetSettings) -> Extractor:
    return _EXTRACTORS[settings.pooling](weights, settings)
