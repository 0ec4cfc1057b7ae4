"""Speed and memory of the input pipeline alone, over an epoch of Ref-Reasoning's size.

    python -m benchmarks.input_pipeline FOLDER [--images=84000] [--model=sgmn]

The first run makes up the dataset and prepares it, which takes 12 GB in FOLDER. Linux only.
"""

import argparse
import contextlib
import itertools
import json
import math
import multiprocessing
import random
import re
import time
from pathlib import Path

import h5py
import jax
import numpy as np
from ml_collections import ConfigDict

from benchmarks.workloads import random_words
from refexp import get_config
from refexp.cli.process import reuse_freed_memory
from refexp.data import Data, on_devices, training_plan
from refexp.devices import Devices

_IMAGES, _EXPRESSIONS, _MOST_OBJECTS, _FEATURE_SIZE, _WORDS = 84_000, 720_000, 126, 2048, 3000
_ADJECTIVES = ("", "", "white ", "black ", "large ", "small ", "wooden ", "green ")
_RELATIONS = ("on", "to the left of", "that is to the right of", "near", "that is wearing", "in")


def write_dataset(source: Path, images: int) -> None:
    """gamma(4, 4.2) objects an image, and chains of 1 to 5 nodes, nearly all of them different."""
    generator, chance = np.random.default_rng(0), random.Random(0)
    counts = np.clip(np.rint(generator.gamma(4, 4.2, images)), 2, _MOST_OBJECTS).astype(int)
    counts[::10_000] = _MOST_OBJECTS
    nouns = random_words(generator, _WORDS, 10**5).split()

    def expression() -> dict[str, object]:
        image, nodes = chance.randrange(images), chance.randint(1, 5)
        links = ["", *chance.choices(_RELATIONS, k=nodes - 1)]
        parts = (f"{link} the {chance.choice(_ADJECTIVES)}{chance.choice(nouns)}" for link in links)
        target = chance.randrange(counts[image])
        return {"image_id": image, "expression": " ".join(parts).strip(), "target_index": target}

    info = {
        image: {"file": 0, "idx": image, "objectsNum": count, "width": 640, "height": 480}
        for image, count in enumerate(counts.tolist())
    }
    expressions = {index: expression() for index in range(images * _EXPRESSIONS // _IMAGES)}
    for name, content in (
        ("gt_objects/gt_objects_info", info),
        ("refvg/train_expressions", expressions),
    ):
        (source / name).parent.mkdir(parents=True)
        (source / f"{name}.json").write_text(json.dumps(content))
    corners = np.arange(_MOST_OBJECTS, dtype="f4")[:, None] * 2 + np.array([0, 0, 99, 99], "f4")
    with h5py.File(source / "gt_objects/gt_objects_0.h5", "w") as file:
        file["bboxes"] = np.broadcast_to(corners, (images, _MOST_OBJECTS, 4))
        file.create_dataset("features", (images, _MOST_OBJECTS, _FEATURE_SIZE), "f4", fillvalue=1)


def make_prepared_set(config: ConfigDict, images: int) -> None:
    if not Path(config.data.source).exists():
        write_dataset(Path(config.data.source), images)
    Data(config).training()


def own_gigabytes() -> float:
    """Resident memory, less the mapped files, which belong to the page cache."""
    [kilobytes] = re.findall(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) * 1024 / 1e9


def measure(config: ConfigDict) -> dict[str, float]:
    """As `refexp train` goes about it. The start ends with the first batch on the device."""
    started, devices, data = time.perf_counter(), Devices(), Data(config)
    training = data.training()
    plan = training_plan(data.new_run(training), training, devices.count)
    with contextlib.closing(on_devices(plan, devices, training.in_memory)) as batches:
        jax.block_until_ready(next(batches))
        ready, delivered, peak = time.perf_counter(), 0, own_gigabytes()
        for batch in itertools.islice(batches, math.ceil(plan.order.steps_per_epoch)):
            delivered += int(np.sum(np.asarray(jax.block_until_ready(batch).expression_mask)))
            peak = max(peak, own_gigabytes())
        seconds = time.perf_counter() - ready
    return {
        "images": training.facts["images"],
        "expressions": delivered,
        "seconds_to_start": round(ready - started, 1),
        "expressions_per_second": round(delivered / seconds),
        "peak_gb": round(peak, 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, default=_IMAGES)
    parser.add_argument("--model", default="sgmn")
    parser.add_argument("--only_prepare", action="store_true")
    arguments = parser.parse_args()
    config = get_config(f"{arguments.model}:ref_reasoning")
    folder = arguments.folder / str(arguments.images)
    config.data.update(source=str(folder / "source"), cache_dir=str(folder / "cache"))

    # In another process, so that this one starts cold and its memory is not counted.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(make_prepared_set, (config, arguments.images))
    if not arguments.only_prepare:
        reuse_freed_memory()
        print(json.dumps(measure(config)))


if __name__ == "__main__":
    main()
