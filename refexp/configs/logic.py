"""SGMN-Logic.

    refexp train --config=logic:shapes,small --workdir=RUN

docs/results.md has what `small` reaches, and how long it takes. It has no paper: without `small`
it is twice as wide and trains for 10 epochs.
"""

from ml_collections import ConfigDict

from refexp.configs import datasets


def configure(config: ConfigDict, *, small: bool) -> None:
    config.train.update(clip_value=1.0, weight_decay=0.05)
    datasets.use_small_recipe(config, steps=3000, learning_rate=5e-3)
    if config.data.dataset not in datasets.SYNTHETIC:
        # People name one object where others may fit too, in words that the parser may misread.
        config.model.update(answer="ranking", phrasing="parts_and_sentence", gates=True)
        config.model.update(standing=True, dropout=0.2, box_noise=0.06)
        config.train.update(steps=1500, weight_decay=0.1)
    if not small:
        config.model.update(embedding_size=128, lstm_size=64, width=128, edge_size=64)
        config.train.update(steps=0, epochs=10, validate_every=0, learning_rate=2e-3)
