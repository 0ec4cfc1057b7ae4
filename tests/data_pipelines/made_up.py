"""Tiny datasets in each layout, and ways to read them."""

import contextlib
import json
import pickle
from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image

from data_pipelines.readers import open_reader
from data_pipelines.settings import DataSettings
from refexp import data
from refexp.config import complete
from refexp_core.errors import InputError

RELEASED = Path(__file__).parents[1] / "released/1/prepared"
LEFT, RIGHT = [10, 20, 40, 30], [100, 50, 60, 40]
RED, BLUE = (255, 0, 0), (0, 0, 255)


@contextlib.contextmanager
def refused(*parts):
    """Expects an InputError of one line that has each of `parts`."""
    with pytest.raises(InputError) as caught:
        yield
    message = str(caught.value)
    assert "\n" not in message
    for part in parts:
        assert str(part) in message


def read(settings, split):
    """Straight from the reader, without records or features."""
    return list(open_reader(settings).scenes(split))


def changed(settings, **fields):
    return DataSettings(**settings.to_dict() | fields)


def config_of(settings, model="mganet", **fields):
    return complete({"model": {"name": model}, "data": settings, **fields})


def prepare(settings):
    return data.prepare(config_of(settings))


def write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return path


@contextlib.contextmanager
def editing(path):
    content = json.loads(path.read_text())
    yield content
    write_json(path, content)


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def write_hdf5(path, arrays):
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file.update(arrays)
    return path


def write_picture(path, size, colours=(RED, BLUE)):
    """Grey, with LEFT and RIGHT painted over, margins included."""
    picture = Image.new("RGB", size, "grey")
    for (x, y, w, h), colour in zip((LEFT, RIGHT), colours, strict=True):
        picture.paste(colour, (x - 8, y - 8, x + w + 8, y + h + 8))
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path)


def _settings(dataset, root, **fields):
    return DataSettings(dataset, str(root / "data"), cache_dir=str(root / "cache"), **fields)


def clevr(root, splits=("val",), dataset="clevr_ref", prefix="clevr_ref+", **fields):
    """Three images a split; the last has no expression."""
    cube = {"shape": "cube", "size": "large", "color": "red", "material": "metal"}
    ball = {"shape": "sphere", "size": "small", "color": "blue", "material": "rubber"}
    for split in splits:
        names = [f"CLEVR_{split}_{index}.png" for index in range(3)]
        scenes = [
            {"image_filename": name, "objects": [cube, ball], "obj_bbox": {"2": RIGHT, "1": LEFT}}
            for name in names
        ]
        said = [(1, "the ball", [1]), (0, "things", [1, 0]), (1, "green things", [])]
        expressions = [
            {
                "refexp_index": index,
                "image_filename": names[image],
                "refexp": text,
                "program": [{"_output": [0]}, {"_output": referents}],
                "template_filename": "zero_hop.json",
            }
            for index, (image, text, referents) in enumerate(said)
        ]
        write_json(root / f"data/scenes/{prefix}_{split}_scenes.json", {"scenes": scenes})
        write_json(root / f"data/refexps/{prefix}_{split}_refexps.json", {"refexps": expressions})
        for name in names:
            write_picture(root / "data/images" / split / name, (480, 320))
    return _settings(dataset, root, **fields)


def coco_content():
    """Images 1 and 2, with the annotations 11, 12 and 21, 22."""
    return {
        "categories": [{"id": 1, "name": "cup"}, {"id": 2, "name": "dog"}],
        "images": [
            {"id": 1, "file_name": "a.png", "width": 200, "height": 100},
            {"id": 2, "file_name": "sub/b.png", "width": 200, "height": 100},
        ],
        "annotations": [
            {"id": 10 * image + kind, "image_id": image, "category_id": kind, "bbox": box}
            for image in (1, 2)
            for kind, box in ((1, LEFT), (2, RIGHT))
        ],
    }


def ref(image, annotation, split, *sentences):
    said = [{"sent_id": name, "sent": text, "raw": text} for name, text in sentences]
    return {"image_id": image, "ann_id": annotation, "split": split, "sentences": said}


def refcoco(root, schemes, dataset="refcoco", **fields):
    write_json(root / "data/instances.json", coco_content())
    for scheme, refs in schemes.items():
        (root / f"data/refs({scheme}).p").write_bytes(pickle.dumps(refs, protocol=2))
    return _settings(dataset, root, **fields)


GREFS = [
    {"ref_id": 1, **ref(2, [22, 21], "val", (0, "the dog and the cup"), (1, "both"))},
    {"ref_id": 2, **ref(2, [22], "val", (0, "the dog"))},
    {"ref_id": 3, **ref(1, [-1], "val", (0, "the horse"))},
    {"ref_id": 4, **ref(1, [11], "train", (0, "the cup"))},
    {"ref_id": 5, **ref(1, [-1], "train", (0, "the horse"))},
]


def grefcoco(root, refs, **fields):
    write_json(root / "data/grefs(unc).json", refs)
    return refcoco(root, {}, "grefcoco", **fields)


def ref_reasoning(root, expressions, **fields):
    """Images `07` (three objects, the last two with one box) and `7` (one), in two files."""
    size = {"width": 200, "height": 100}
    info = {
        "07": {"file": 1, "idx": 1, "objectsNum": 3, **size},
        "7": {"file": 0, "idx": 0, "objectsNum": 1, **size},
    }
    write_json(root / "data/gt_objects/gt_objects_info.json", info)
    corners = [[10, 20, 49, 49], [100, 50, 159, 89], [100, 50, 159, 89], [0, 0, 0, 0]]
    for file in (0, 1):
        features = 100 * file + np.arange(2 * 4 * 2).reshape(2, 4, 2)
        arrays = {"bboxes": np.float32([corners, corners]), "features": np.float32(features)}
        write_hdf5(root / f"data/gt_objects/gt_objects_{file}.h5", arrays)
    write_json(root / "data/refvg/val_expressions.json", expressions)
    return _settings("ref_reasoning", root, **fields)


def custom(root, table, name="expressions.csv", **fields):
    write_json(root / "data/boxes.json", coco_content())
    (root / "data" / name).write_bytes(table if isinstance(table, bytes) else table.encode())
    write_picture(root / "data/images/a.png", (200, 100))
    write_picture(root / "data/images/sub/b.png", (200, 100), (BLUE, RED))
    return _settings("custom", root, **fields)
