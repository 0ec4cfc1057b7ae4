import sys

import numpy as np
import pytest

from data_pipelines.columns import from_columns
from data_pipelines.readers import READERS
from refexp_core.scene import Expression, Scene
from tests.data_pipelines.made_up import editing, refused, truncate

SCENES = [
    Scene(
        "07",
        640,
        480,
        np.float32([[0.25, 1, 2, 3], [4, 5, 6, 7]]),
        (
            Expression("a", "la théière 🫖\x00", (1,), "1 node"),
            Expression("b", "both", (0, 1), accepted=(0, 1), missed=2),
            Expression("c", "none", accepted=()),
        ),
        (("cup", "red"), ()),
        "images/07.jpg",
    ),
    Scene("7", 1, 2, np.zeros((0, 4), np.float32), (Expression("d", "lost", missed=1),)),
    Scene("silent", 3, 4, np.float32([[1, 1, 1, 1]])),
]


def write(folder, scenes=SCENES, dataset="custom", split="val"):
    from data_pipelines.records import write_records

    write_records(folder, dataset, split, scenes, {"left out": 2, "never happened": 0})


def read(folder):
    from data_pipelines.records import read_columns

    columns = read_columns(folder)
    return from_columns(columns), columns["notes"]


def fields(scene):
    boxes = (scene.boxes.shape, scene.boxes.dtype, scene.boxes.tolist())
    return scene.id, scene.width, scene.height, boxes, scene.expressions, scene.labels, scene.image


def test_scenes_come_back_whole_and_in_order_across_batches(tmp_path, monkeypatch):
    monkeypatch.setattr("data_pipelines.records._BATCH_SIZE", 4)
    write(tmp_path, SCENES * 5)
    scenes, notes = read(tmp_path)
    assert list(map(fields, scenes)) == list(map(fields, SCENES * 5))
    assert notes == {"left out": 2}


@pytest.mark.parametrize("dataset", READERS)
def test_tfds_opens_the_records_by_their_dataset_and_split(tmp_path, dataset):
    import tensorflow_datasets as tfds

    from data_pipelines.records import open_builder

    write(tmp_path, dataset=dataset, split="testA")
    name = {"refcoco+": "refcoco_plus"}.get(dataset, dataset)
    for builder in (tfds.builder_from_directory(tmp_path / name / "1.0.0"), open_builder(tmp_path)):
        records = tfds.as_numpy(builder.as_dataset(split="testA"))
        assert (builder.name, list(builder.info.splits)) == (name, ["testA"])
        assert [record["id"][0] for record in records] == [b"07", b"7", b"silent"]


@pytest.mark.parametrize("name", ["all", "3 d-é"])
def test_names_that_tfds_would_refuse(tmp_path, name):
    write(tmp_path, dataset=name, split=name)
    assert len(read(tmp_path)[0]) == len(SCENES)


def test_records_cannot_name_a_module_to_import(tmp_path, monkeypatch):
    write(tmp_path)
    (tmp_path / "planted.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    with editing(next(tmp_path.rglob("features.json"))) as features:
        features["pythonClassName"] = "planted.Features"
    assert len(read(tmp_path)[0]) == len(SCENES)
    assert "planted" not in sys.modules


def test_a_newer_format_is_refused(tmp_path):
    write(tmp_path)
    with editing(tmp_path / "manifest.json") as manifest:
        manifest["format_version"] += 1
    with refused("format version 2", "upgrade"):
        read(tmp_path)


@pytest.mark.parametrize("damage", [truncate, lambda p: p.write_bytes(b""), lambda p: p.unlink()])
@pytest.mark.parametrize("file", ["*.tfrecord*", "dataset_info.json"])
def test_damaged_records_are_reported(tmp_path, damage, file):
    write(tmp_path)
    damage(next(tmp_path.rglob(file)))
    with refused(tmp_path, "damaged"):
        read(tmp_path)
