import functools

import numpy as np
import pytest
from PIL import Image

from data_pipelines import hub
from data_pipelines.features import resnet
from data_pipelines.features.resnet.weights import load_weights
from data_pipelines.settings import ResNetSettings
from tests.data_pipelines.made_up import write_json


@pytest.fixture(scope="session")
def weights():
    """Loads a pretrained ResNet of a depth, once."""
    return functools.cache(lambda depth: load_weights(f"timm/resnet{depth}.a1_in1k"))


@pytest.fixture(scope="session")
def pretrained():
    """Makes an extractor of a depth, with the arguments of `ResNetSettings`."""
    return lambda depth, *args, **fields: resnet.load_extractor(
        f"timm/resnet{depth}.a1_in1k", ResNetSettings(*args, **fields)
    )


@pytest.fixture
def folder_with(tmp_path_factory):
    """Makes a folder of ResNet-18's weights with a config."""

    def make(config):
        folder = write_json(tmp_path_factory.mktemp("resnet") / hub.CONFIG, config).parent
        weights = hub.model_folder("timm/resnet18.a1_in1k", [hub.WEIGHTS]) / hub.WEIGHTS
        (folder / hub.WEIGHTS).symlink_to(weights)
        return str(folder)

    return make


@pytest.fixture(scope="session")
def picture():
    """Blotches of colour, 96 x 64."""
    coarse = np.random.default_rng(0).integers(0, 256, (8, 12, 3), np.uint8)
    return Image.fromarray(coarse).resize((96, 64), Image.Resampling.BICUBIC)
