"""Predictors and a saved run with random weights, made once for all the tests that use them."""

import dataclasses
import functools

import numpy as np

from data_pipelines import prepare
from refexp.checkpoints import Progress
from refexp.prediction.predictor import Predictor
from refexp.settings import Settings
from refexp.training.start import initial_variables, new_run
from tests.scenes import tiny, tiny_config

MODELS = ("mganet", "sgmn", "logic", "logic_ranking", "cnn")


@functools.cache
def predictor_of(model):
    return Predictor(tiny(model).run, tiny(model).variables)


def predict(model, scene, expressions):
    size = (scene.width, scene.height)
    return predictor_of(model).predict(size, expressions, scene.boxes, scene.features)


def with_data(model, **fields):
    """The predictor of a run that differs in these data settings."""
    run = tiny(model).run
    settings = dataclasses.replace(
        run.settings, data=dataclasses.replace(run.settings.data, **fields)
    )
    return Predictor(dataclasses.replace(run, settings=settings), tiny(model).variables)


def shapes_run(tmp_path_factory):
    """SGMN-Logic on `shapes` from pixels, and its validation scenes."""
    return _save_shapes_run(tmp_path_factory.getbasetemp() / "shapes_run")


@functools.cache
def _save_shapes_run(folder):
    folder.mkdir()
    config = tiny_config("logic")
    config.data.patch_size = 4
    config.data.shapes.update(val_scenes=2, expressions_per_scene=4)
    settings = Settings.from_dict(config.to_dict())
    scenes = prepare.load_split(settings.data, "val")
    run = new_run(folder, settings, scenes)
    batch = next(iter(run.batcher().once(scenes))).batches[0]
    run.save()
    variables = initial_variables(run.model, batch, seed=0)
    run.checkpoints.save(Progress(step=1), variables, {"unused": np.zeros(1)}, keep=1)
    return run, scenes
