"""MGA-Net. Its paper reports 80.87% on CLEVR-Ref+ val with the recipe without `small`.

refexp train --config=mganet:clevr_ref --config.data.source=DIR --workdir=RUN
"""

from ml_collections import ConfigDict

from data_pipelines.readers import reader_class
from refexp import default_config


def get_config(argument: str = "clevr_ref") -> ConfigDict:
    config = default_config("mganet", argument)
    model, train, dataset = config.model, config.train, config.data.dataset

    if not argument.endswith(",small"):  # the model's own defaults are the paper's sizes
        train.update(epochs=50, images_per_batch=30, learning_rate=1e-4, clip_value=0.3)
        if dataset not in ("clevr_ref", "clevr_cogent"):
            model.phrasing = "sentence"  # folds letter case, which people vary freely
        return config

    model.update(phrasing="sentence", embedding_size=64, word_size=64, lstm_size=64, width=64)
    train.update(steps=3000, learning_rate=3e-3, schedule="cosine", warmup_steps=50)
    train.update(clip_value=0.3, validate_every=500)
    if reader_class(dataset).synthetic:
        train.update(images_per_batch=16, expressions_per_image=4)
    else:
        train.update(images_per_batch=64, expressions_per_image=1)
    return config
