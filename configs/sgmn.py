"""SGMN, and its paper's baselines `cnn` and `cnn_lstm`, which are trained alike.

The paper reports 51.39% on Ref-Reasoning test with the recipe without `small`.

refexp train --config=sgmn:ref_reasoning --config.data.source=DIR --config.text.glove=FILE \\
  --workdir=RUN
"""

from ml_collections import ConfigDict

from data_pipelines.readers import reader_class
from refexp import default_config


def get_config(argument: str = "ref_reasoning", name: str = "sgmn") -> ConfigDict:
    config = default_config(name, argument)
    model, train, dataset = config.model, config.train, config.data.dataset
    is_refcoco = dataset.startswith("refcoco")
    if name == "sgmn":
        model.location = dataset != "ref_reasoning"  # whose expressions give no absolute position
    train.update(epochs=10, images_per_batch=64, expressions_per_image=1, beta1=0.8, clip_value=0.1)

    if not argument.endswith(",small"):  # the model's own defaults are the paper's sizes
        train.update(learning_rate=5e-4 if is_refcoco else 1e-4, schedule="plateau")
        config.text.require_glove = name != "cnn"
        if dataset != "shapes":
            config.data.resnet.stages = (4,)  # 2,048 numbers
        return config

    sizes = {"embedding_size": 64, "lstm_size": 32, "width": 64, "dropout": 0.1}
    train.update(steps=3000, learning_rate=5e-3, schedule="cosine", warmup_steps=50)
    train.validate_every = 500
    if reader_class(dataset).synthetic:
        train.update(images_per_batch=16, expressions_per_image=4)
    if is_refcoco:  # noisy answers call for large batches
        sizes |= {"embedding_size": 128, "width": 128, "dropout": 0.25}
        train.update(images_per_batch=256, steps=1000, learning_rate=1e-2)
        train.update(weight_decay=0.1, clip_value=1.0)
        config.text.min_count = 5
    model.update({field: size for field, size in sizes.items() if field in model})
    return config
