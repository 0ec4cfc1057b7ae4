import functools

import numpy as np
import pytest
from PIL import Image

from data_pipelines.features import resnet


@pytest.fixture(scope="session")
def weights():
    """Loads a pretrained ResNet of a depth, once."""
    return functools.cache(lambda depth: resnet.load_weights(f"timm/resnet{depth}.a1_in1k"))


@pytest.fixture(scope="session")
def picture():
    """Blotches of colour, 96 x 64."""
    coarse = np.random.default_rng(0).integers(0, 256, (8, 12, 3), np.uint8)
    return Image.fromarray(coarse).resize((96, 64), Image.Resampling.BICUBIC)
