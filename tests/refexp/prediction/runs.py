"""Predictors and a saved run with random weights, made once for all the tests that use them."""

import dataclasses
import functools

import numpy as np

from data_pipelines.prepare import load_split
from data_pipelines.readers import open_reader
from refexp.checkpoints import Progress
from refexp.config import complete
from refexp.prediction.predictor import Predictor
from refexp.training.start import initial_variables
from tests.scenes import batcher_of, make_scenes, new_run, tiny, tiny_config

MODELS = ("mganet", "sgmn", "logic", "logic_ranking", "cnn")


@functools.cache
def predictor_of(model):
    return Predictor(tiny(model).run, tiny(model).variables)


def predict(model, scene, expressions):
    size = (scene.width, scene.height)
    return predictor_of(model).predict(size, expressions, scene.boxes, scene.features)


def run_on(feature_size, labels=None, **data):
    """A run of the CNN with these data settings."""
    run = new_run(tiny_config("cnn"), make_scenes(3))
    config = complete(run.config.to_dict() | {"data": {"dataset": "custom"} | data})
    known = dataclasses.replace(run.preprocessor, labels=labels, feature_size=feature_size)
    return dataclasses.replace(run, config=config, preprocessor=known)


def picture_of(run, scene):
    return open_reader(run.config.data).image_folder() / scene.image


def shapes_run(tmp_path_factory):
    """SGMN-Logic on `shapes` from pixels, and its validation scenes."""
    return _save_shapes_run(tmp_path_factory.getbasetemp() / "shapes_run")


@functools.cache
def _save_shapes_run(folder):
    folder.mkdir()
    config = tiny_config("logic")
    config.data.patch_size = 4
    config.data.shapes.update(val_scenes=2, expressions_per_scene=4)
    scenes = load_split(config.data, "val")
    run = new_run(config, scenes, folder)
    batch = batcher_of(run, scenes).whole()
    run.save()
    variables = initial_variables(run.model, batch, seed=0)
    run.checkpoints.save(Progress(step=1), variables, {"unused": np.zeros(1)}, keep=1)
    return run, scenes
