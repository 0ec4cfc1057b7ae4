"""SGMN-Logic.

    refexp train --config=logic:shapes,small --workdir=RUN

docs/results.md has what `small` reaches, and how long it takes. It has no paper: without `small`
it is twice as wide and trains for 10 epochs.
"""

from ml_collections import ConfigDict

from refexp.configs import datasets


def configure(config: ConfigDict, *, small: bool) -> None:
    if config.data.dataset in datasets.SYNTHETIC:
        steps = 1500 if config.data.dataset == "shapes" else 3000  # `shapes` has no near ties
        datasets.use_small_recipe(config, steps=steps, learning_rate=5e-3)
        config.model.box_noise = 0.015
        config.train.weight_decay = 0.05
    else:
        datasets.use_small_recipe(config, steps=2000, learning_rate=3e-3)
        # People name one object where others may fit too, in words that the parser may misread.
        config.model.update(answer="ranking", phrasing="parts_and_sentence", gates=True)
        config.model.update(count_lookalikes=True, embedding_size=128, width=128)
        config.model.update(dropout=0.35, box_noise=0.06)
        config.train.weight_decay = 0.1
    config.train.clip_value = 1.0
    if not small:
        for size in ("embedding_size", "lstm_size", "width", "edge_size"):
            config.model[size] *= 2
        config.train.update(steps=0, epochs=10, validate_every=0, learning_rate=2e-3)
