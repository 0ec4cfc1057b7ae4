"""Trains the bundled model's recipe without a quarter of COCO's classes, and tests it on those.

    python -m benchmarks.unseen_classes PHOTOS ANNOTATIONS WORKDIR

The training copies of both folders lose those classes' boxes, all sentences about them, and every
other sentence that names one. The test is on `dev` and `val` of PHOTOS, with the runs' own boxes.
"""

import argparse
import json
import pickle
import re
import tempfile
from pathlib import Path

import numpy as np

import refexp
from data_pipelines.naming import plural
from data_pipelines.prepare import Split
from data_pipelines.readers import open_reader
from data_pipelines.readers.refcoco import unpickle_plain_data
from data_pipelines.settings import DataSettings
from refexp.cli.process import log_to_stderr, reuse_freed_memory
from refexp_core.vision.open_vocabulary.view import CLASSES

UNSEEN = CLASSES[1::4]
_NAMED = re.compile(rf"\b({'|'.join([*UNSEEN, *map(plural, UNSEEN)])})\b")


def without_unseen(source: Path, target: Path) -> Path:
    for folder in (source / name for name in ("refcoco", "refcoco+", "refcocog")):
        (target / folder.name).mkdir(parents=True, exist_ok=True)
        coco = json.loads((folder / "instances.json").read_bytes())
        ids = {each["id"] for each in coco["categories"] if each["name"] in UNSEEN}
        coco["annotations"] = [x for x in coco["annotations"] if x["category_id"] not in ids]
        (target / folder.name / "instances.json").write_text(json.dumps(coco))
        kept = {annotation["id"] for annotation in coco["annotations"]}
        for file in folder.glob("refs(*).p"):
            refs = [ref for ref in unpickle_plain_data(file) if ref["ann_id"] in kept]
            for ref in refs:
                ref["sentences"] = [x for x in ref["sentences"] if not _NAMED.search(x["sent"])]
            refs = [ref for ref in refs if ref["sentences"]]
            (target / folder.name / file.name).write_bytes(pickle.dumps(refs))
    return target


def outcomes(run: str, source: str) -> dict[str, list[bool]]:
    """Of the sentences about the unseen classes, and of the others."""
    reader = open_reader(DataSettings("refcoco_all", source))
    found: dict[str, list[bool]] = {"left out": [], "others": []}
    for split in ("dev", "val"):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "answers.json")
            refexp.evaluate(
                run, dataset="refcoco_all", source=source, split=split, predictions=file
            )
            answers = json.loads(file.read_text())
        for scene in Split(reader, split).annotations():
            for expression in scene.expressions:
                is_unseen = scene.labels[expression.referents[0]][0] in UNSEEN
                found["left out" if is_unseen else "others"].append(
                    answers[expression.id]["correct"]
                )
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("photos", "annotations", "workdir"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--beside", default="bundled", help="the run that saw all classes")
    flags = parser.parse_args()
    log_to_stderr()
    reuse_freed_memory()
    config = refexp.get_config("open_logic:refcoco_all,small")
    pictures = open_reader(DataSettings("refcoco_all", str(flags.photos))).image_folder()
    config.data.source = str(without_unseen(flags.photos, flags.workdir / "photos"))
    config.data.images = str(pictures)
    annotations = without_unseen(flags.annotations, flags.workdir / "annotations")
    config.train.mix_labels = (f"refcoco_all:{annotations}",)
    refexp.train(config, flags.workdir / "run")
    for name, run in (("all classes", flags.beside), ("without 20", str(flags.workdir / "run"))):
        for group, values in outcomes(run, str(flags.photos)).items():
            print(f"trained on {name}: {group:10} {100 * np.mean(values):5.1f}  of {len(values)}")


if __name__ == "__main__":
    main()
