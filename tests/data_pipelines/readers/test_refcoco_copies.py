"""RefCOCO as MDETR's JSON and as parquet sets, written here from the official layout's content."""

import json

import pyarrow as pa
import pytest
from pyarrow import parquet

import refexp
from data_pipelines.prepare import Split, load_split
from data_pipelines.readers import open_reader, refcoco_parquet
from data_pipelines.settings import DataSettings
from tests.data_pipelines import made_up
from tests.data_pipelines.made_up import LEFT, RIGHT, changed, read, ref, refused

COCO = made_up.coco_content()
for entry in COCO["images"]:
    entry["file_name"] = f"COCO_train2014_{entry['id']:012d}.jpg"
IMAGES, ANNOTATIONS = ({e["id"]: e for e in COCO[key]} for key in ("images", "annotations"))
REFS = [
    ref(2, 22, "val", (7, "dog"), (8, "the dog on the right")),
    ref(1, 11, "val", (9, "cup")),
    ref(1, 12, "testA", (10, "right one")),
]


def write_parquet(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(pa.Table.from_pylist(rows), path)


def mdetr(folder, split, refs, dataset="refcoco"):
    said = list(enumerate((r, s["sent"]) for r in refs for s in r["sentences"]))
    images = [
        IMAGES[r["image_id"]] | {"id": n, "original_id": r["image_id"], "caption": text}
        for n, (r, text) in said
    ]
    annotations = [
        ANNOTATIONS[r["ann_id"]] | {"id": n, "image_id": n, "original_id": r["ann_id"]}
        for n, (r, _) in said
    ]
    content = {"images": images, "annotations": annotations}
    made_up.write_json(folder / f"finetune_{dataset}_{split}.json", content)


def jxu(folder, split, refs):
    def row(ref):
        x, y, w, h = (annotation := ANNOTATIONS[ref["ann_id"]])["bbox"]
        raw = {"raw_anns": annotation, "raw_image_info": IMAGES[ref["image_id"]]}
        return ref | {"bbox": [x, y, x + w, y + h]} | {k: json.dumps(v) for k, v in raw.items()}

    name = {"val": "validation", "testA": "test"}[split]
    write_parquet(folder / f"data/{name}-00000-of-00001-4fe3.parquet", list(map(row, refs)))


def lmms(folder, split, refs):
    made_up.write_picture(picture := folder.parent / "picture.jpg", (200, 100))
    for shard, ref_ in enumerate(refs):
        row = {
            "question_id": str(ref_["ann_id"]),
            "image": {"bytes": picture.read_bytes(), "path": None},
            "answer": [sentence["raw"] for sentence in ref_["sentences"]],
            "bbox": [float(value) for value in ANNOTATIONS[ref_["ann_id"]]["bbox"]],
            "file_name": IMAGES[ref_["image_id"]]["file_name"].replace(".jpg", "_4.jpg"),
        }
        write_parquet(folder / f"data/{split}-0000{shard}-of-00002.parquet", [row])


def copy(write, root, coco=True):
    for split in ("val", "testA"):
        write(root / "copy", split, [each for each in REFS if each["split"] == split])
    if coco:
        made_up.write_json(root / "annotations/instances_train2014.json", COCO)
    return DataSettings("refcoco", str(root / "copy"), cache_dir=str(root / "cache"))


@pytest.mark.parametrize(
    ("write", "ids"), [(mdetr, "0 1 2"), (jxu, "7 8 9"), (lmms, "22/0 22/1 11/0")]
)
def test_with_cocos_annotations_every_object_is_a_candidate(tmp_path, write, ids):
    settings = copy(write, tmp_path)
    assert open_reader(settings).splits() == ["testA", "val"]
    scenes = read(settings, "val")
    assert [(s.id, s.image) for s in scenes] == [(str(i), IMAGES[i]["file_name"]) for i in (2, 1)]
    assert all(s.boxes.tolist() == [LEFT, RIGHT] and s.labels[1] == ("dog",) for s in scenes)
    said = [(e.id, e.text, *e.referents) for s in scenes for e in s.expressions]
    texts = ("dog", "the dog on the right", "cup")
    assert said == list(zip(ids.split(), texts, (1, 1, 0), strict=True))


@pytest.mark.parametrize("write", [mdetr, jxu, lmms])
def test_a_lone_target_is_never_the_candidate(tmp_path, write):
    settings = copy(write, tmp_path, coco=False)
    with refused("targets' boxes alone", "instances_train2014.json"):
        load_split(settings, "val")
    found = [{"image_id": 2, "bbox": box, "labels": ["dog"]} for box in (LEFT, RIGHT)]
    detections = made_up.write_json(tmp_path / "detections.json", found)
    dog, cup = load_split(changed(settings, detections=str(detections)), "val")
    assert (dog.width, dog.expressions[0].referents, cup.expressions[0].missed) == (200, (1,), 1)

    answers = made_up.write_json(tmp_path / "a", {"id": dog.expressions[0].id, "boxes": [RIGHT]})
    summary = refexp.score(answers, dataset="refcoco", source=settings.source)
    assert (summary["accuracy"], summary["chance"]) == (1 / 3, None)


def test_pictures_in_the_rows_are_used(tmp_path):
    settings = changed(copy(lmms, tmp_path), features="patch", patch_size=1)
    red, blue = Split(open_reader(settings), "testA").features
    assert (red.argmax(), blue.argmax()) == (0, 2)


def test_a_split_that_is_larger_than_the_official_one_loses_its_name(tmp_path, monkeypatch):
    monkeypatch.setitem(refcoco_parquet._SIZES["refcoco"], "val", 3)
    lmms(tmp_path / "RefCOCO", "val", [*REFS, REFS[0]])
    reader = open_reader(DataSettings("refcoco", str(tmp_path)))
    with refused("not refcoco's official val", "val_mixed"):
        reader.require_split("val")
    assert sum(len(scene.expressions) for scene in reader.scenes("val_mixed")) == 4
    assert reader.notes == {"repeated rows, left out": 1}


def test_the_three_sets_join_with_each_ones_own_targets(tmp_path):
    for dataset, each in zip(("refcoco", "refcoco+", "refcocog"), REFS, strict=True):
        mdetr(tmp_path, "val", [each], dataset)
    scenes = read(DataSettings("refcoco_all", str(tmp_path)), "val")
    targets = {e.id: s.boxes[e.referents[0]].tolist() for s in scenes for e in s.expressions}
    expected = {"refcoco/0": RIGHT, "refcoco/1": RIGHT, "refcoco+/0": LEFT, "refcocog/0": RIGHT}
    assert targets == expected


@pytest.mark.parametrize("write", [mdetr, jxu, lmms])
def test_a_truncated_file_is_named(tmp_path, write):
    settings = copy(write, tmp_path)
    made_up.truncate(path := next((tmp_path / "copy").rglob("*val*.*")))
    with refused(path):
        read(settings, "val")


def test_other_annotations_than_cocos_are_refused(tmp_path):
    settings = copy(mdetr, tmp_path)
    with made_up.editing(tmp_path / "annotations/instances_train2014.json") as content:
        content["annotations"][3]["bbox"] = [90, 50, 60, 40]
    with refused("has no box [100, 50, 60, 40] in COCO_train2014_000000000002.jpg"):
        read(settings, "val")
    with refused("no split scheme 'google'"):
        read(changed(settings, split_by="google"), "val")
