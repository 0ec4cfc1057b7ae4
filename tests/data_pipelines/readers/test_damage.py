"""Each reader on files damaged at random: one line that says so, or scenes that fit together."""

import json
import random

import numpy as np
import pytest

from data_pipelines.readers import READERS, open_reader
from data_pipelines.settings import DataSettings
from refexp_core.errors import InputError
from refexp_core.scene import check_scene
from tests.data_pipelines import made_up
from tests.data_pipelines.made_up import LEFT, RIGHT, ref, write_hdf5, write_json

REFS = [ref(2, 22, "val", (0, "dog"), (1, "the right one")), ref(1, 11, "train", (2, "cup"))]
STRAYS = (None, True, -1, 0.5, 10**30, float("nan"), "", "x", "\ud800", [], [[]], {}, {"x": 1})


def mganet_release(root):
    words = ["<NULL>", "<START>", "<END>", "the", "cube"]
    files = {
        "vocab.json": {word: index for index, word in enumerate(words)},
        "obj_bbox_val_with_sequential.json": {"a": {"1": LEFT, "2": RIGHT}},
        "test_refexp_answer_detect.json": {"a": {"7": [1]}},
    }
    for name, content in files.items():
        write_json(root / "data" / name, content)
    write_hdf5(root / "data/test_refexp_detect_idx.h5", {"a": np.array([[1, 3, 4, 2, 0]])})
    write_hdf5(root / "data/resnet101_val_gt.h5", {"a": np.ones((2, 3))})
    return DataSettings("clevr_ref", str(root / "data"), features="release")


def gqa(root):
    cup = {"name": "cup", "x": 1, "y": 2, "w": 30, "h": 40, "attributes": ["red"]}
    objects = {"5": cup | {"relations": [{"name": "near", "object": "6"}]}, "6": cup}
    annotations = {"answer": {"0": "6"}, "question": {"2": "5"}, "fullAnswer": {}}
    question = {"imageId": "1", "question": "What is near?", "annotations": annotations}
    write_json(
        root / "val_sceneGraphs.json", {"1": {"width": 90, "height": 90, "objects": objects}}
    )
    write_json(root / "val_balanced_questions.json", {"7": question})
    return DataSettings("gqa", str(root), features="labels")


LAYOUTS = {
    "clevr_ref": made_up.clevr,
    "clevr_cogent": lambda root: made_up.clevr(root, ("valA",), "clevr_cogent"),
    "mganet_release": mganet_release,
    "gqa": gqa,
    "refcoco": lambda root: made_up.refcoco(root, {"unc": REFS}),
    "refcoco+": lambda root: made_up.refcoco(root, {"unc": REFS}, "refcoco+"),
    "refcocog": lambda root: made_up.refcoco(root, {"umd": REFS}, "refcocog"),
    "grefcoco": lambda root: made_up.grefcoco(root, made_up.GREFS),
    "ref_reasoning": lambda root: made_up.ref_reasoning(
        root,
        {name: {"image_id": name, "expression": "a cup", "bbox": LEFT} for name in ("07", "7")},
        features="release",
    ),
    "custom": lambda root: made_up.custom(
        root, 'image,text,target,box,split\na.png,cup,11,,val\n2,dog,,"[100,50,60,40]",val\n'
    ),
    "custom_lines": lambda root: made_up.custom(
        root, '{"image": 1, "text": "cup", "target": [11], "split": "val"}', "expressions.jsonl"
    ),
}


def with_damaged_bytes(whole, chance):
    start, length = chance.randrange(len(whole)), chance.choice([1, 1, 8, len(whole)])
    filling = chance.choice([b"", bytes(length), chance.randbytes(length)])
    return (whole[:start] + filling + whole[start + length :])[: len(whole)]


def with_a_stray_value(value, chance):
    """Valid JSON still, but with a part missing or of another kind."""
    if not (value and isinstance(value, list | dict)) or chance.random() < 0.1:
        return chance.choice(STRAYS)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if chance.random() < 0.1:
        del value[key]
    else:
        value[key] = with_a_stray_value(value[key], chance)
    return value


def read_all(settings):
    reader = open_reader(settings)
    scenes = [scene for split in reader.splits() for scene in reader.scenes(split)]
    for scene in scenes:
        check_scene(scene)
    occupied = [scene for scene in scenes if len(scene.boxes)]
    if occupied and reader.encoder.name == "release":
        assert len(list(reader.ready_features("val").rows(occupied))) == len(occupied)
    return scenes


def test_every_reader_of_files_has_a_layout_here():
    assert READERS.keys() - LAYOUTS.keys() == {"shapes", "refcoco_all"}  # it joins three others


@pytest.mark.parametrize("layout", LAYOUTS)
def test_damage_never_gives_a_traceback(tmp_path, layout):
    settings, chance = LAYOUTS[layout](tmp_path), random.Random(layout)
    assert any(scene.expressions for scene in read_all(settings))
    for path in sorted(path for path in tmp_path.rglob("*.*") if path.suffix != ".png"):
        whole, refusals = path.read_bytes(), []
        for attempt in range(100):
            if attempt % 2 and path.suffix in (".json", ".jsonl"):
                path.write_text(json.dumps(with_a_stray_value(json.loads(whole), chance)))
            else:
                path.write_bytes(with_damaged_bytes(whole, chance))
            try:
                read_all(settings)
            except InputError as error:
                refusals.append(str(error))
        path.write_bytes(whole)
        assert any(path.name in refusal for refusal in refusals), path
