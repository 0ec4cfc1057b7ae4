import jax
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from data_pipelines import hub
from data_pipelines.features.resnet.weights import load_weights, weights_digest
from refexp_core.errors import InputError


def pretrained(depth):
    return load_file(hub.model_folder(f"timm/resnet{depth}.a1_in1k", [hub.WEIGHTS]) / hub.WEIGHTS)


def deepened(tensors, blocks):
    """With each stage's second block repeated until the stage has so many."""
    tensors = dict(tensors)
    for stage, count in enumerate(blocks, 1):
        second = f"layer{stage}.1."
        for key in [key for key in tensors if key.startswith(second)]:
            for index in range(2, count):
                tensors[key.replace(second, f"layer{stage}.{index}.")] = tensors[key]
    return tensors


def load(tensors, folder):
    save_file(tensors, folder / hub.WEIGHTS)
    return load_weights(str(folder), last_stage=1)


def test_a_folder_gives_the_same_weights_as_the_name_up_to_the_last_stage(weights, tmp_path):
    loaded = load(pretrained(18), tmp_path)
    expected = {name: weights(18).params[name] for name in ("conv1", "layer1.0", "layer1.1")}
    jax.tree.map(np.testing.assert_array_equal, loaded.params, expected)


@pytest.mark.parametrize(
    ("depth", "source", "blocks"),
    [
        (34, 18, (3, 4, 6, 3)),
        pytest.param(101, 50, (3, 4, 23, 3), marks=pytest.mark.slow),
        pytest.param(152, 50, (3, 8, 36, 3), marks=pytest.mark.slow),
    ],
)
def test_the_depth_is_found_from_the_weights(tmp_path, depth, source, blocks):
    loaded = load(deepened(pretrained(source), blocks), tmp_path)
    assert loaded.depth == depth
    assert weights_digest(str(tmp_path)) != weights_digest(f"timm/resnet{source}.a1_in1k")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"layer1.2.conv1.weight": (1,)}, r"\(3, 2, 2, 2\) blocks"),
        ({"layer4.0.conv2.weight": (512, 16, 3, 3)}, r"layer4.0.conv2.weight is \(512, 16, 3, 3\)"),
        ({"layer1.0.se.fc1.bias": (4,)}, "layer1.0.se.fc1.bias is"),
    ],
)
def test_another_network_is_refused_by_name(tmp_path, changes, cause):
    tensors = pretrained(18) | {key: np.zeros(shape, np.float32) for key, shape in changes.items()}
    with pytest.raises(InputError, match=f"{tmp_path} is not a standard ResNet.*{cause}"):
        load(tensors, tmp_path)


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        (hub.CONFIG, '{"architecture": "resnetblur50"}', "is a resnetblur50, not a standard"),
        (hub.CONFIG, "{}", "model.safetensors does not exist"),
        (hub.WEIGHTS, "cut short", "is no whole safetensors file"),
    ],
)
def test_a_bad_folder_is_refused(tmp_path, file, content, cause):
    (tmp_path / file).write_text(content)
    with pytest.raises(InputError, match=cause):
        load_weights(str(tmp_path))
