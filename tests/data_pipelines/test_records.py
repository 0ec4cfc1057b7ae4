import numpy as np
import pytest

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


def write(folder, scenes=SCENES):
    from data_pipelines.records.builder import write_records

    write_records(folder, scenes, {"left out": 2, "never happened": 0})


def read(folder):
    from data_pipelines.records.pipeline import read_records

    return read_records(folder)


def fields(scene):
    boxes = (scene.boxes.shape, scene.boxes.dtype, scene.boxes.tolist())
    return scene.id, scene.width, scene.height, boxes, scene.expressions, scene.labels, scene.image


def test_scenes_come_back_whole_and_in_order_across_batches(tmp_path, monkeypatch):
    monkeypatch.setattr("data_pipelines.records.pipeline._BATCH_SIZE", 4)
    write(tmp_path, SCENES * 5)
    scenes, notes = read(tmp_path)
    assert list(map(fields, scenes)) == list(map(fields, SCENES * 5))
    assert notes == {"left out": 2}


def test_tfds_opens_the_records(tmp_path):
    import tensorflow_datasets as tfds

    write(tmp_path)
    builder = tfds.builder_from_directory(tmp_path / "scene_records" / "1.0.0")
    records = tfds.as_numpy(builder.as_dataset(split="scenes"))
    assert [record["id"][0] for record in records] == [b"07", b"7", b"silent"]


def test_a_newer_format_is_refused(tmp_path):
    write(tmp_path)
    with editing(tmp_path / "manifest.json") as manifest:
        manifest["format_version"] += 1
    with refused("format version 2", "upgrade"):
        read(tmp_path)


@pytest.mark.parametrize("damage", [truncate, lambda p: p.write_bytes(b""), lambda p: p.unlink()])
def test_damaged_records_are_reported(tmp_path, damage):
    write(tmp_path)
    damage(next(tmp_path.rglob("*.tfrecord*")))
    with refused(tmp_path, "damaged"):
        read(tmp_path)
