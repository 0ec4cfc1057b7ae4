"""Agreement with transformers' ResNet, which runs timm's weights with BatchNorm unfolded."""

import functools

import numpy as np
import pytest
from PIL import Image

from data_pipelines import hub
from data_pipelines.detector import renamed_from_timm
from data_pipelines.features import resnet
from data_pipelines.settings import ResNetSettings

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

CONFIGS = {
    18: {"depths": [2, 2, 2, 2], "hidden_sizes": [64, 128, 256, 512], "layer_type": "basic"},
    50: {"depths": [3, 4, 6, 3], "hidden_sizes": [256, 512, 1024, 2048]},
}


@functools.cache
def pytorch_model(depth):
    from safetensors.torch import load_file

    tensors = load_file(
        hub.model_folder(f"timm/resnet{depth}.a1_in1k", [hub.WEIGHTS]) / hub.WEIGHTS
    )
    model = transformers.ResNetModel(transformers.ResNetConfig(**CONFIGS[depth]))
    model.load_state_dict({renamed_from_timm(k): v for k, v in tensors.items() if "fc." not in k})
    return model.eval().requires_grad_(False)


def pytorch_maps(depth, picture, mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.224)):
    pixels = (np.asarray(picture) / 255 - mean) / std
    batch = torch.tensor(pixels, dtype=torch.float32).permute(2, 0, 1)[None]
    stages = pytorch_model(depth)(batch, output_hidden_states=True).hidden_states[1:]
    return [each[0].permute(1, 2, 0).numpy() for each in stages]


def assert_agree(ours, theirs):
    assert ours.shape == theirs.shape
    assert np.linalg.norm(ours - theirs) < 1e-4 * np.linalg.norm(theirs)
    assert np.abs(ours - theirs).max() < 1e-4 * np.abs(theirs).max()


@pytest.mark.parametrize("depth", CONFIGS)
def test_every_stage_agrees_on_an_image_with_odd_sides(pretrained, picture, depth):
    picture = picture.crop((0, 0, 91, 62))
    extractor = pretrained(depth, stages=(1, 2, 3, 4), mganet_normalization=True)
    maps = extractor.stage_maps(np.asarray(picture))
    for ours, theirs in zip(maps, pytorch_maps(depth, picture), strict=True):
        assert_agree(np.asarray(ours), theirs)


@pytest.mark.parametrize("depth", CONFIGS)
def test_the_defaults_with_its_normalization_are_mganets_recipe(pretrained, picture, depth):
    crop = picture.crop((10, 5, 60, 45)).resize((320, 320), Image.Resampling.BICUBIC)
    extractor = pretrained(depth, mganet_normalization=True)
    (ours,) = extractor(picture, np.array([[10, 5, 50, 40]]))
    assert_agree(ours, pytorch_maps(depth, crop)[2].mean((0, 1)))


OWN = {"mean": [0.5, 0.4, 0.3], "std": [0.2, 0.3, 0.4]}


@pytest.mark.parametrize(
    ("config", "released", "expected"),
    [
        ({"pretrained_cfg": OWN}, False, OWN),
        (OWN, False, OWN),
        ({}, False, {"std": (0.229, 0.224, 0.225)}),
        ({"pretrained_cfg": OWN}, True, {}),
    ],
)
def test_pixels_are_normalised_as_the_config_says(folder_with, picture, config, released, expected):
    settings = ResNetSettings(stages=(1,), mganet_normalization=released)
    [ours] = resnet.load_extractor(folder_with(config), settings).stage_maps(np.asarray(picture))
    assert_agree(np.asarray(ours), pytorch_maps(18, picture, **expected)[0])


def test_jpeg_crops_are_those_of_mganets_release(pretrained, picture, tmp_path):
    picture.crop((10, 5, 59, 44)).save(tmp_path / "crop.jpg")
    crop = Image.open(tmp_path / "crop.jpg").resize((320, 320), Image.Resampling.BICUBIC)
    extractor = pretrained(18, jpeg_crops=True, mganet_normalization=True)
    (ours,) = extractor(picture, np.array([[10, 5, 50, 40]]))
    assert_agree(ours, pytorch_maps(18, crop)[2].mean((0, 1)))
