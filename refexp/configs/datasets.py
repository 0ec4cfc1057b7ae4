"""What each dataset sets in a config, whichever the model."""

from ml_collections import ConfigDict

SYNTHETIC = ("shapes", "clevr_ref", "clevr_cogent")
REFCOCO = ("refcoco", "refcoco+", "refcocog")
NAMES = (*SYNTHETIC, *REFCOCO, "ref_reasoning", "custom")


def configure(config: ConfigDict, *, small: bool) -> None:
    dataset = config.data.dataset
    if dataset == "shapes":
        config.data.features = "patch"
    elif dataset == "ref_reasoning":
        config.data.features = "release"
    elif small:
        config.data.features = "patch"
    else:
        config.data.features = "timm/resnet101.tv_in1k"

    # People's sentences have rare words, which teach the model what to do with unknown ones.
    if dataset in REFCOCO:
        config.text.min_count = 2
