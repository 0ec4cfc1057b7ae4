"""Made-up scenes, and tiny models to run on them."""

import functools

import jax
import numpy as np

from refexp import get_config, models
from refexp.settings import Settings
from refexp.training.start import initial_variables, new_run
from refexp_core.batching.shapes import least_shape
from refexp_core.batching.share import Group
from refexp_core.scene import Expression, Scene

FEATURE_SIZE = 6
COLOURS = ("red", "green", "blue")
RANKING = {
    "answer": "ranking",
    "phrasing": "parts_and_sentence",
    "gates": True,
    "count_lookalikes": True,
}
TEXTS = (
    "the red cube",
    "the green ball left of a cube",
    "the second one of the blue things from left that are behind the red ball",
    "the cubes that are either red things or the first one of the balls from left",
    "the blue things that are both behind the ball and left of the cube that is behind a red ball",
)


def make_scene(name, objects, texts, seed=0):
    """Each expression's referent is an object whose features show the first colour named."""
    random = np.random.default_rng([seed, *name.encode()])
    boxes = np.hstack([random.uniform(0, 200, (objects, 2)), random.uniform(20, 90, (objects, 2))])
    features = random.normal(0, 0.2, (objects, FEATURE_SIZE)).astype(np.float32)
    order = random.permutation(objects)
    features[order[:3], np.arange(min(objects, 3))] += 2
    expressions = []
    for index, text in enumerate(texts):
        colour = next((COLOURS.index(word) for word in text.split() if word in COLOURS), 0)
        target = int(order[colour % objects])
        expressions.append(Expression(f"{name}.{index}", text, (target,), f"kind {index % 2}"))
    return Scene(name, 320, 300, boxes.astype(np.float32), tuple(expressions), features=features)


def make_scenes(count, seed=0):
    return [make_scene(f"s{i}", 3 + i % 4, TEXTS[i % 3 : 3 + i % 3], seed) for i in range(count)]


def tiny_config(model="mganet", **fields):
    config = get_config(f"{model}:shapes,small")
    for field in config.model:
        if field.endswith("_size") or field == "width":
            config.model[field] = 8
        if field.endswith(("dropout", "noise")):
            config.model[field] = 0.0
    if model == "mganet":
        config.model.update(lstm_layers=1, steps=2)
    config.model.update(fields)
    config.train.update(steps=12, images_per_batch=4, warmup_steps=0, validate_every=6)
    return config


class Tiny:
    """A model with random weights, and the batching that goes with it."""

    def __init__(self, model, **fields):
        self.settings = Settings.from_dict(tiny_config(model, **fields).to_dict())
        self.run = new_run(None, self.settings, make_scenes(3))
        self.model = self.run.model
        self.variables = initial_variables(self.model, self.batch(make_scenes(3))[0], seed=0)
        self.apply = jax.jit(functools.partial(self.model.apply, explain=True))

    def batch(self, scenes, grow=0):
        """A batch with `grow` to spare in every size, and each expression's row by its id."""
        batcher = self.run.batcher()
        shares = batcher.split([Group(scene, scene.expressions) for scene in scenes])
        shape = least_shape(shares, shares[0].longest + grow)
        shape = shape._make(size + grow for size in shape)._replace(length=shape.length)
        padded = batcher.pad(shares, shape)
        return padded.batches[0], {e.id: row for row, (_, e) in enumerate(padded.examples[0])}

    def scores(self, scenes, grow=0):
        batch, rows = self.batch(scenes, grow)
        scores = np.asarray(self.apply(self.variables, batch).scores)
        return {e.id: scores[rows[e.id], : len(s.boxes)] for s in scenes for e in s.expressions}


@functools.cache
def tiny(model):
    if model == "logic_ranking":
        return Tiny("logic", **RANKING)
    return Tiny(model)


ALL_MODELS = (*models.MODELS, "logic_ranking")
