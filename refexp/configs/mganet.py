"""MGA-Net.

    refexp train --config=mganet:clevr_ref --config.data.source=DIR --workdir=RUN

The paper reports 80.87% on CLEVR-Ref+ val with this recipe. docs/results.md has what `small`
reaches, and how long it takes.
"""

from ml_collections import ConfigDict

from refexp.configs import datasets


def configure(config: ConfigDict, *, small: bool) -> None:
    config.train.update(epochs=50, images_per_batch=30, learning_rate=1e-4, clip_value=0.3)
    if small or config.data.dataset not in ("clevr_ref", "clevr_cogent"):
        config.model.phrasing = "sentence"  # folds letter case, which people vary freely
    if not small:
        return

    config.model.update(embedding_size=64, word_size=64, lstm_size=64, width=64)
    datasets.use_small_recipe(config, steps=2000, learning_rate=3e-3)
