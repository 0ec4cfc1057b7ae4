"""SGMN.

    refexp train --config=sgmn:ref_reasoning --config.data.source=DIR --workdir=RUN

The paper reports 51.39% on Ref-Reasoning test with this recipe and with `text.glove` set.
docs/results.md has what `small` reaches, and how long it takes.
"""

from ml_collections import ConfigDict

from refexp.configs import datasets


def configure(config: ConfigDict, *, small: bool) -> None:
    # Ref-Reasoning's expressions give no absolute position.
    config.model.location = config.data.dataset != "ref_reasoning"
    use_recipe(config, small=small)


def use_recipe(config: ConfigDict, *, small: bool) -> None:
    """SGMN's recipe and sizes, which its baselines share."""
    dataset = config.data.dataset
    config.train.update(epochs=10, images_per_batch=64, expressions_per_image=1, schedule="plateau")
    config.train.update(beta1=0.8, clip_value=0.1)
    config.train.learning_rate = 5e-4 if dataset in datasets.REFCOCO else 1e-4
    if not small:
        if dataset != "shapes":
            config.data.resnet.stages = (4,)  # 2,048 numbers, as in the paper
        return

    sizes = {"embedding_size": 64, "lstm_size": 32, "width": 64, "dropout": 0.1}
    datasets.use_small_recipe(config, steps=3000, learning_rate=5e-3)
    if dataset in datasets.REFCOCO:  # noisy answers call for large batches
        sizes |= {"embedding_size": 128, "width": 128, "dropout": 0.25}
        config.train.update(images_per_batch=256, steps=1000, learning_rate=1e-2)
        config.train.update(weight_decay=0.1, clip_value=1.0)
        config.text.min_count = 5
    config.model.update({field: size for field, size in sizes.items() if field in config.model})
