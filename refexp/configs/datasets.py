"""What each dataset sets in a config, whichever the model."""

from ml_collections import ConfigDict

SYNTHETIC = ("shapes", "clevr_ref", "clevr_cogent")
REFCOCO = ("refcoco", "refcoco+", "refcocog")
NAMES = (*SYNTHETIC, *REFCOCO, "gqa", "ref_reasoning", "custom")


def configure(config: ConfigDict, *, small: bool) -> None:
    dataset = config.data.dataset
    if dataset == "shapes":
        config.data.features = "patch"
    elif dataset == "ref_reasoning" or (dataset == "gqa" and not small):
        config.data.features = "release"
    elif small:
        config.data.features = "timm/resnet50.a1_in1k"
        config.data.resnet.update(stages=(1, 2, 3), size=64)
    else:
        config.data.features = "timm/resnet101.tv_in1k"

    if dataset == "gqa":  # one image may have a hundred objects, and dozens of questions
        config.train.pairs_per_batch = 50_000

    # People's sentences have rare words, which teach the model what to do with unknown ones.
    if dataset in REFCOCO:
        config.text.min_count = 2


def use_small_recipe(config: ConfigDict, *, steps: int, learning_rate: float) -> None:
    """Batches of about 64 expressions, and a rate that falls to zero within a few minutes."""
    config.train.update(steps=steps, learning_rate=learning_rate, schedule="cosine")
    config.train.update(warmup_steps=50, validate_every=500)
    if config.data.dataset in SYNTHETIC:
        config.train.update(images_per_batch=16, expressions_per_image=4)
    else:
        config.train.update(images_per_batch=64, expressions_per_image=1)
