"""SGMN-Logic with an open vocabulary. docs/photographs.md has what the bundled model reaches.

refexp train --config=open_logic:refcoco_all,small --config.data.source=PHOTOS \\
  --config.train.mix_labels=refcoco_all:ANNOTATIONS --workdir=RUN

On any other dataset, the recipe fine-tunes the bundled model.
"""

from ml_collections import ConfigDict

from refexp import default_config


def get_config(argument: str = "refcoco_all,small") -> ConfigDict:
    config = default_config("open_logic", argument)
    model, train, small = config.model, config.train, argument.endswith(",small")
    model.update(embedding_size=96, lstm_size=48, width=96, edge_size=32)
    model.update(dropout=0.15, word_dropout=0.15, box_noise=0.03)
    model.none_above = 0.7  # on `dev`, nine in ten absent classes still get no box
    config.data.update(features="siglip_owlvit", boxes="both")
    train.update(schedule="cosine", warmup_steps=50, clip_value=1.0, weight_decay=0.1, beta2=0.99)
    train.update(images_per_batch=64, expressions_per_image=1, learning_rate=4e-3)

    if config.data.dataset != "refcoco_all":
        train.update(init_from="bundled", learning_rate=2e-3)
        train.update(steps=600 if small else 0, epochs=10, validate_every=200 if small else 0)
        return config

    config.text.min_count = 5
    train.augment.update(hide_lookalikes=0.1, generated=6, composed=4, detected_names=14)
    train.update(most_objects=20, most_words=14, images_without_pictures=128)
    train.update(split="fit", validation_split="dev")  # so that `val` chooses nothing
    train.steps = train.validate_every = 5000 if small else 60_000
    return config
