"""SGMN-Logic, which has no paper. docs/results.md has what `small` reaches.

refexp train --config=logic:shapes,small --workdir=RUN
"""

from ml_collections import ConfigDict

from data_pipelines.readers import reader_class
from refexp import default_config


def get_config(argument: str = "shapes,small") -> ConfigDict:
    config = default_config("logic", argument)
    model, train, dataset = config.model, config.train, config.data.dataset
    train.update(schedule="cosine", warmup_steps=50, clip_value=1.0, validate_every=500)

    if reader_class(dataset).synthetic:
        model.box_noise = 0.015
        train.steps = 1500 if dataset == "shapes" else 3000  # `shapes` has no near ties
        train.update(images_per_batch=16, expressions_per_image=4)
        train.update(learning_rate=5e-3, weight_decay=0.05)
    else:
        # People name one object where others may fit too, in words that the parser may misread.
        model.update(answer="ranking", phrasing="parts_and_sentence", gates=True)
        model.update(count_lookalikes=True, embedding_size=128, width=128)
        model.update(dropout=0.35, box_noise=0.06)
        train.update(steps=2000, images_per_batch=64, expressions_per_image=1)
        train.update(learning_rate=3e-3, weight_decay=0.1)

    if dataset.startswith("refcoco") or dataset == "custom":
        # Without these, the model learns that an object with no look-alike is never meant.
        train.augment.update(hide_lookalikes=0.15, class_names=0.2)
    if dataset == "grefcoco":
        model.answer = "set"
    if dataset.startswith(("refcoco", "grefcoco")):
        train.augment.mirror = True
        train.steps = 2400
        config.text.min_count = 4  # the mirror counts every word twice

    if not argument.endswith(",small"):
        for size in ("embedding_size", "lstm_size", "width", "edge_size"):
            model[size] *= 2
        train.update(steps=0, epochs=10, validate_every=0, learning_rate=2e-3)
    return config
