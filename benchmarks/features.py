"""Times the ResNet's poolings beside PyTorch, or probes what a setting's features hold.

    python -m benchmarks.features speed [--depth=101] [--objects=10]
    python -m benchmarks.features probe CLEVR_DIR --weights=timm/resnet18.a1_in1k --size=96

`speed` needs the `detect` extra, and uses random weights on both sides.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
from flax import traverse_util
from PIL import Image

from data_pipelines.features import resnet
from data_pipelines.features.extractor import PixelFeatures
from data_pipelines.features.resnet import network
from data_pipelines.features.resnet.weights import Weights, kernel_shapes
from data_pipelines.readers import clevr
from data_pipelines.settings import DataSettings, ResNetSettings
from refexp.cli.process import reuse_freed_memory

_ATTRIBUTES = ("shape", "size", "colour", "material")  # in the order of an object's labels
_RIDGE = 100.0


def speed(depth: int, objects: int, width: int, height: int, repeats: int) -> dict[str, Any]:
    """Median seconds from a decoded picture to its features, to the end of stage 3."""
    rng = np.random.default_rng(0)
    picture = Image.fromarray(rng.integers(0, 256, (height, width, 3), np.uint8))
    corners = rng.integers(0, (width * 3 // 4, height * 3 // 4), (objects, 2))
    boxes = np.hstack([corners, rng.integers(16, (width // 4, height // 4), (objects, 2))])
    weights = _random_weights(depth, rng)
    ways: dict[str, Callable[[Image.Image, np.ndarray], np.ndarray]] = {}
    ways["pytorch_crop"] = _pytorch_crops(depth)
    for pooling in ("crop", "roi_align"):
        settings = DataSettings("", resnet=ResNetSettings(pooling, mganet_normalization=True))
        ways[pooling] = extractor = resnet.ResNetExtractor(settings)
        extractor.weights = weights
    times: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(1 + repeats):  # in turns, so that drift reaches all alike
        for name, extract in ways.items():
            start = time.perf_counter()
            extract(picture, boxes)
            times[name].append(time.perf_counter() - start)
    seconds = {name: statistics.median(each[1:]) for name, each in times.items()}
    return {
        "seconds": {name: round(each, 3) for name, each in seconds.items()},
        "speedup": {name: round(seconds["pytorch_crop"] / seconds[name], 1) for name in ways},
    }


def _random_weights(depth: int, rng: np.random.Generator) -> Weights:
    params = {
        layer: {
            "kernel": rng.standard_normal(shape, np.float32) / float(np.prod(shape[:3])) ** 0.5,
            "bias": np.zeros(shape[-1], np.float32),
        }
        for layer, shape in kernel_shapes(depth, last_stage=3).items()
    }
    return Weights(depth, jax.device_put(traverse_util.unflatten_dict(params)))


def _pytorch_crops(depth: int) -> Callable[[Image.Image, np.ndarray], np.ndarray]:
    """MGA-Net's recipe with transformers' ResNet: an image's crops in one batch."""
    import torch
    from transformers import ResNetConfig, ResNetModel

    config = ResNetConfig(
        depths=list(network.BLOCKS_BY_DEPTH[depth][:3]),
        hidden_sizes=[network.channels(depth, stage) for stage in (1, 2, 3)],
        layer_type="bottleneck" if network.has_bottlenecks(depth) else "basic",
    )
    model = ResNetModel(config).eval()
    mean, deviation = np.array(resnet.MGANET_NORMALIZATION, np.float32)

    def extract(picture: Image.Image, boxes: np.ndarray) -> np.ndarray:
        crops = [picture.crop((x, y, x + w, y + h)) for x, y, w, h in boxes.tolist()]
        pixels = np.array([c.resize((320, 320), Image.Resampling.BICUBIC) for c in crops], "f4")
        batch = torch.from_numpy((pixels / 255 - mean) / deviation)
        with torch.no_grad():
            return model(batch.permute(0, 3, 1, 2)).pooler_output.flatten(1).numpy()

    return extract


def probe(folder: Path, weights: str, pooling: str, stages: list[int], size: int) -> dict[str, Any]:
    """Seconds to extract train and val, and the accuracy on val of a ridge classifier."""
    splits = [list(clevr.read_split(folder, name, f"images/{name}")) for name in ("train", "val")]
    start = time.perf_counter()
    extractor = resnet.load_extractor(weights, ResNetSettings(pooling, tuple(stages), size))
    source = PixelFeatures(extractor, folder)
    train, val = (np.concatenate(list(source.rows(scenes))).astype(float) for scenes in splits)
    result = {"seconds": round(time.perf_counter() - start, 1), "objects": [len(train), len(val)]}

    train, val = ((x - train.mean(0)) / (train.std(0) + 1e-6) for x in (train, val))
    to_val = val @ train.T @ np.linalg.inv(train @ train.T + _RIDGE * np.eye(len(train)))
    labels = [np.array([each for scene in scenes for each in scene.labels]) for scenes in splits]
    for attribute, known, asked in zip(_ATTRIBUTES, labels[0].T, labels[1].T, strict=True):
        classes = np.unique(known)
        targets = known[:, None] == classes
        scores = to_val @ (targets - targets.mean(0)) + targets.mean(0)
        result[attribute] = round(float((classes[scores.argmax(1)] == asked).mean()), 3)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(required=True)
    timing = commands.add_parser("speed")
    timing.set_defaults(run=speed)
    for name, default in {"depth": 101, "objects": 10, "width": 480, "height": 320}.items():
        timing.add_argument(f"--{name}", type=int, default=default)
    timing.add_argument("--repeats", type=int, default=3)
    probing = commands.add_parser("probe")
    probing.set_defaults(run=probe)
    probing.add_argument("folder", type=Path)
    probing.add_argument("--weights", default="timm/resnet18.a1_in1k")
    probing.add_argument("--pooling", default="crop")
    probing.add_argument("--stages", type=int, nargs="+", default=[1, 2, 3])
    probing.add_argument("--size", type=int, default=96)
    arguments = vars(parser.parse_args())
    reuse_freed_memory()
    print(json.dumps(arguments.pop("run")(**arguments)))


if __name__ == "__main__":
    main()
