"""A model's attention maps for one expression, without their padding."""

from collections.abc import Mapping

import numpy as np

from refexp_core.text.reader import Reading

# Each map's axes after the first, as its model's docstring lists them. "_" is never padded.
AXES = {
    "mganet": {
        "word_attention": "_ length",
        "module_weights": "_",
        "module_scores": "_ objects",
        "att": "objects",
        "loc": "objects",
        "rel_vis": "objects objects",
        "rel_loc": "objects objects",
        "step_scores": "_ objects",
    },
    "sgmn": {
        "step_maps": "steps objects",
        "word_attention": "steps _ length",
        "module_weights": "steps _",
        "look": "steps objects",
        "loc": "steps objects",
        "relation": "steps objects neighbours",
        "neighbours": "objects neighbours",
    },
    "logic": {
        "step_maps": "steps objects",
        "node": "steps objects",
        "relation": "steps objects objects",
        "before": "steps objects objects",
    },
}


def trimmed(
    model: str, maps: Mapping[str, np.ndarray], row: int, objects: int, reading: Reading
) -> dict[str, np.ndarray]:
    """Copies of one row of a batch's maps. A map that `AXES` does not list keeps its padding."""
    real = {
        "_": slice(None),
        "objects": slice(objects),
        "neighbours": slice(max(objects - 1, 0)),
        "steps": slice(len(reading.steps)),
        "length": slice(max(map(len, reading.phrases))),
    }
    axes = AXES.get(model, {})
    return {
        name: batch[row][tuple(real[axis] for axis in axes.get(name, "").split())].copy()
        for name, batch in maps.items()
    }
