"""Stores a tiny run of each model, for every later version to open.

    python -m tests.released.store tests/released/FORMAT_VERSION

Run it once for each new format version. Never change what an earlier one stored.
"""

import dataclasses
import json
import shutil
import sys
from pathlib import Path

import numpy as np

import refexp
from refexp.checkpoints import checksums
from refexp_core.scene import Expression, Scene
from tests.scenes import ALL_MODELS, RANKING, make_scenes, tiny_config


def read_scenes(path):
    def scene(fields):
        expressions = (Expression(e["id"], e["text"], tuple(e["referents"])) for e in fields["e"])
        boxes, features = (np.array(fields[name], np.float32) for name in ("boxes", "features"))
        return Scene(fields["id"], 320, 300, boxes, tuple(expressions), features=features)

    return [scene(fields) for fields in json.loads(path.read_text())]


def scores(run, scenes, scratch):
    refexp.evaluate(run, scenes=scenes, predictions=scratch)
    return {key: answer["scores"] for key, answer in json.loads(scratch.read_text()).items()}


def store(folder):
    folder.mkdir()
    as_json = [
        {
            "id": scene.id,
            "boxes": scene.boxes.tolist(),
            "features": scene.features.tolist(),
            "e": [dataclasses.asdict(expression) for expression in scene.expressions],
        }
        for scene in make_scenes(3)
    ]
    (folder / "scenes.json").write_text(json.dumps(as_json) + "\n")
    scenes, scratch = read_scenes(folder / "scenes.json"), folder / "scores.json"
    configs = {name: tiny_config(name) for name in ALL_MODELS if name != "logic_ranking"}
    configs["logic_ranking"] = tiny_config("logic", **RANKING)
    for name, config in configs.items():
        config.train.keep_checkpoints = 1
        refexp.train(config, folder / name, scenes=scenes)
        shutil.rmtree(folder / name / "tensorboard")  # its files are named after the machine
        (folder / name / ".lock").unlink(missing_ok=True)
    for marker in folder.rglob("commit_success.txt"):
        marker.write_text("")  # Orbax notes the absolute path in it
    for file in folder.rglob("checksums.json"):
        file.unlink()
        file.write_text(json.dumps(checksums(file.parent)) + "\n")
    refexp.export_run(folder / "logic", "safetensors", folder / "export")
    shutil.rmtree(folder / "export/refexp_portable")  # a copy of the source
    found = {name: scores(folder / name, scenes, scratch) for name in [*configs, "export"]}
    scratch.write_text(json.dumps(found) + "\n")


if __name__ == "__main__":
    store(Path(sys.argv[1]))
