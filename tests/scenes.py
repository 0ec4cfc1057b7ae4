"""Made-up scenes, and tiny models to run on them."""

import functools
from pathlib import Path

import jax
import numpy as np

from refexp import get_config, registry
from refexp.config import complete
from refexp.data import Data
from refexp.training.start import initial_variables
from refexp_core.batching.batcher import least_shape
from refexp_core.batching.examples import encode_in_memory, read_all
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
BY_CONSTRUCTION = {
    "negation": "the cubes that are not left of the red ball",
    "union": "the cubes and the balls",
    "count": "the two leftmost cubes",
    "middle": "the middle one of the cubes",
    "anchor": "the cube closest to the blue ball",
    "between": "the things between the red cube and the green ball",
    "place": "the green cube on the left",
}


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


def new_run(config, scenes, folder=Path()):
    """A run that knows the scenes' words. It is not saved."""
    data = Data(complete(config))
    return data.new_run(data.training(scenes), folder)


def expressions_of(scenes):
    """In the order of their rows in a whole batch."""
    return [expression for scene in scenes for expression in scene.expressions]


def examples_of(scenes, phraser):
    return encode_in_memory(scenes, read_all(phraser, expressions_of(scenes)))


def batcher_of(run, scenes):
    return run.batcher(examples_of(scenes, run.preprocessor.phraser))


class Tiny:
    """A model with random weights, and the batching that goes with it."""

    def __init__(self, model, **fields):
        self.run = new_run(tiny_config(model, **fields), make_scenes(3))
        self.config, self.model = self.run.config, self.run.model
        self.variables = initial_variables(self.model, self.batch(make_scenes(3))[0], seed=0)
        self.apply = jax.jit(functools.partial(self.model.apply, explain=True))

    def batch(self, scenes, grow=0):
        """A batch with `grow` to spare in every size, and each expression's row by its id."""
        expressions = expressions_of(scenes)
        shard = batcher_of(self.run, scenes).shard(range(len(expressions)))
        shape = least_shape([shard], shard.longest + grow)
        shape = shape._make(size + grow for size in shape)._replace(length=shape.length)
        return shard.pad(shape), {e.id: row for row, e in enumerate(expressions)}

    def scores(self, scenes, grow=0):
        batch, rows = self.batch(scenes, grow)
        scores = np.asarray(self.apply(self.variables, batch).scores)
        return {e.id: scores[rows[e.id], : len(s.boxes)] for s in scenes for e in s.expressions}


@functools.cache
def tiny(model):
    if model == "logic_ranking":
        return Tiny("logic", **RANKING)
    return Tiny(model)


# open_logic reads the pretrained encoders' rows, and has tests of its own.
ALL_MODELS = (*(name for name in registry.MODELS if name != "open_logic"), "logic_ranking")
