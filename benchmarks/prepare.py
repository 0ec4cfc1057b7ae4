"""Time and peak memory of loading a made-up train split as large as a real one.

    python -m benchmarks.prepare clevr_ref FOLDER

The first run writes the files into FOLDER and prepares them. Later runs load from the cache.
"""

import argparse
import importlib
import json
import random
import resource
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from data_pipelines.prepare import load_split
from data_pipelines.settings import DataSettings, cache_folder

_WORDS = ["the", "second", "one", "of", "metallic", "thing(s)", "from", "left", "that", "behind"]
_FEATURE_SIZE = 16  # the real 2,048 would only add copying: features are mapped, not loaded


def write_clevr_ref(folder: Path) -> None:
    """70,000 scenes with masks, and 700,000 expressions with programs in another order."""
    rng = random.Random(0)
    images = 70_000
    cube = {"shape": "cube", "size": "large", "color": "red", "material": "metal"}
    step = {"inputs": [0], "_output": [0, 1, 2], "type": "filter_color", "value_inputs": ["red"]}

    def scene(index: int) -> dict[str, Any]:
        keys = [str(number + 1) for number in range(rng.randint(3, 10))]
        return {
            "image_filename": f"CLEVR_train_{index:06d}.png",
            "objects": [cube | {"3d_coords": [rng.random()] * 3} for _ in keys],
            "obj_bbox": {key: rng.choices(range(20, 150), k=4) for key in keys},
            "obj_mask": dict.fromkeys(keys, "421,59," * 80),
        }

    def expression(index: int) -> dict[str, Any]:
        return {
            "refexp_index": index,
            "image_filename": f"CLEVR_train_{rng.randrange(images):06d}.png",
            "refexp": " ".join(rng.choices(_WORDS, k=rng.randint(5, 45))),
            "program": [step] * rng.randint(4, 24),
            "template_filename": "two_hop.json",
        }

    for kind, make, count in (("scenes", scene, images), ("refexps", expression, 10 * images)):
        items = (json.dumps(make(index)) for index in range(count))
        _write(folder / kind / f"clevr_ref+_train_{kind}.json", f'{{"{kind}": [', items, "]}")


def write_ref_reasoning(folder: Path) -> None:
    """84,000 images of 17 objects on average, and 720,000 expressions."""
    rng = random.Random(0)
    images, most_objects = 84_000, 30
    info = (
        f'"{index}": '
        + json.dumps(
            {"file": 0, "idx": index, "objectsNum": rng.randint(4, most_objects)}
            | {"width": 640, "height": 480}
        )
        for index in range(images)
    )
    _write(folder / "gt_objects/gt_objects_info.json", "{", info, "}")
    corners = (np.outer(range(most_objects), [10, 5, 10, 5]) + np.array([0, 0, 99, 99])).astype(
        "f4"
    )
    with h5py.File(folder / "gt_objects/gt_objects_0.h5", "w") as file:
        file["bboxes"] = np.broadcast_to(corners, (images, most_objects, 4))
        file.create_dataset("features", (images, most_objects, _FEATURE_SIZE), "f4", fillvalue=1)
    expressions = (
        f'"{index}": '
        + json.dumps(
            {"image_id": str(rng.randrange(images)), "bbox": [10, 5, 100, 100], "num_nodes": 2}
            | {"expression": " ".join(rng.choices(_WORDS, k=rng.randint(2, 25)))}
        )
        for index in range(720_000)
    )
    _write(folder / "refvg/train_expressions.json", "{", expressions, "}")


def _write(path: Path, start: str, items: Iterable[str], end: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        file.write(start)
        file.writelines(f",{item}" if index else item for index, item in enumerate(items))
        file.write(end)


_DATASETS = {
    "clevr_ref": (write_clevr_ref, "labels"),
    "ref_reasoning": (write_ref_reasoning, "release"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dataset", choices=_DATASETS)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    write, features = _DATASETS[arguments.dataset]
    source = arguments.folder / arguments.dataset
    if not source.exists():
        write(source)
    cache = str(arguments.folder / "cache")
    settings = DataSettings(arguments.dataset, str(source), cache_dir=cache, features=features)
    cached = cache_folder(arguments.dataset, cache).exists()

    importlib.import_module("data_pipelines.records")  # TensorFlow's start is not ours
    start, cpu_start = time.perf_counter(), time.process_time()
    scenes = load_split(settings, "train")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    result = {
        "cached": cached,
        "json_gb": round(sum(path.stat().st_size for path in source.rglob("*.json")) / 1e9, 2),
        "images": len(scenes),
        "expressions": sum(len(scene.expressions) for scene in scenes),
        "seconds": round(time.perf_counter() - start, 1),
        "cpu_seconds": round(time.process_time() - cpu_start, 1),
        "peak_gb": round(peak * (1 if sys.platform == "darwin" else 1024) / 1e9, 2),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
