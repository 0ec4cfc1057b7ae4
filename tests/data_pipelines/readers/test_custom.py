import json

import numpy as np
import pytest

from data_pipelines.prepare import load_split
from data_pipelines.readers import open_reader
from refexp_core.scene import Expression
from tests.data_pipelines import made_up
from tests.data_pipelines.made_up import LEFT, editing, read, refused

CLEAN = """image,text,target,box,split
a.png,"the red, left café cup",11,,train
a.png,both,11 12,,train
a.png,the cat,none,,train
sub/b.png,the dog,,"[101, 50, 60, 40]",train
"""
EXPECTED = [
    Expression("1", "the red, left café cup", (0,)),
    Expression("2", "both", (0, 1)),
    Expression("3", "the cat", ()),
    Expression("4", "the dog", (1,), accepted=(1,)),
]
SPREADSHEET = """sep=;
;;;;;;;;
Split; Image ;Expression;TARGET;x;y;w;h;
Train;a.png;the red, left café cup ;11.0;;;;;
;;;;;;;;
train;a.png;both;"12;11";;;;;

train;1;the cat;None
train;sub\\b.png;the dog;;101;50.0;60,0;40;
"""
JSON_LINES = "\n\n".join(
    json.dumps(row | {"split": "train"})
    for row in [
        {"image": "a.png", "text": "the red, left café cup", "target": 11},
        {"image": 1, "text": "both", "target": [11, 12]},
        {"image": "a.png", "text": "the cat", "target": []},
        {"image": "sub/b.png", "text": "the dog", "target": None, "bbox": [101, 50, 60, 40]},
    ]
)


def expressions(settings, split="train"):
    return [expression for scene in read(settings, split) for expression in scene.expressions]


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("expressions.csv", CLEAN),
        ("expressions.csv", SPREADSHEET),
        ("expressions.tsv", SPREADSHEET.replace(";", "\t")),
        ("expressions.jsonl", JSON_LINES),
    ],
    ids=["clean", "spreadsheet", "tabs", "json lines"],
)
@pytest.mark.parametrize("windows", [False, True])
def test_every_spelling_of_a_table_reads_the_same(tmp_path, name, table, windows):
    content = table.replace("\n", "\r\n").encode("utf-8-sig") if windows else table
    assert expressions(made_up.custom(tmp_path, content, name)) == EXPECTED


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("My data\nimage,text,target\n", "must name the columns"),
        ("image,text,target\n", "has no expressions"),
        ("image,text,target\na.png,red, big cup,11", "line 2 of"),
        ('image,text,target\n\na.png,"cup,11\na.png,dog,12', "line 3 of"),
        ("image,text,target\na.png,cup,", "neither a target nor a box"),
        ("image,text,target\na.png,,11", "has no text"),
        ("image,text,target\na.png,cup,21", "a.png has no annotation with that id"),
        ("image,text,target\nc.png,cup,11", "'c.png', which boxes.json lists nowhere"),
        ("image,text,text,target\na.png,cup,mug,11", "two values for text"),
        ("image;text;x;y;w;h\na.png;cup;1,500;2;3;4", "'1,500' in its box is not a number"),
        ("image,text,box\na.png,dog,100 50 160 90", "look like corners"),
        ("image,text,target,split\na.png,cup,11,val\na.png,dog,12,", "line 3 of"),
        ("image,text,target,split\na.png,cup,11,trian", "its split is 'trian'"),
        ("image,text,box\na.png,dog,0.5 0.5 0.3 0.4", "look like fractions"),
        ("image,text,box\na.png,dog,500 500 300 400", "200 x 100"),
        ("image,text,target,set\na.png,cup,11,train", "the column 'set'"),
        ("image,text,target,Usage\na.png,cup,11,Training\na.png,dog,12,dev", "column 'usage'"),
        ("image,text,target,is_test\na.png,cup,11,0", "the column 'is_test'"),
        ('image,text,target\na.png,"cup,11\na.png,screen of 27",12', "runs over whole rows"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
    ],
)
def test_bad_tables_are_refused_with_the_cause(tmp_path, table, message):
    with refused("expressions.csv", message):
        expressions(made_up.custom(tmp_path, table), "val")


@pytest.mark.parametrize(
    ("cells", "texts"),
    [
        (['"big cup', "the lamp", 'screen of 27"'], None),
        (['"STOP" sign', '"a" or "b"', 'the "x"'], None),
        (['"the ""big"" cup"', '"two\nlines"'], ['the "big" cup', "two\nlines"]),
    ],
)
@pytest.mark.parametrize("row", ["a.png\t{}\t11\ttrain\n", "a.png\t11\ttrain\t{}\n"])
def test_quotes_between_tabs(tmp_path, cells, texts, row):
    header = row.format("text").replace("a.png", "image").replace("11", "target")
    table = header.replace("train", "split") + "".join(map(row.format, cells))
    found = expressions(made_up.custom(tmp_path, table, "expressions.tsv"))
    assert [expression.text for expression in found] == (texts or cells)


def test_a_category_of_trains_is_no_split(tmp_path):
    settings = made_up.custom(tmp_path, "image,text,target,category\na.png,the train,11,train")
    assert [expression.category for expression in expressions(settings, "val")] == ["train"]


@pytest.mark.parametrize(
    "attributes",
    [
        "brown, wet",
        {"colour": "brown", "wet": True, "occluded": False, "rotation": 0.0, "track_id": 3},
        {"looks": ["brown"], "wet": "true", "age": "__undefined__", "note": "", "size": None},
    ],
)
def test_attributes_as_tools_write_them(tmp_path, attributes):
    settings = made_up.custom(tmp_path, CLEAN)
    with editing(tmp_path / "data/boxes.json") as coco:
        coco["annotations"][1]["attributes"] = attributes
    assert read(settings, "train")[0].labels[1] == ("dog", "brown", "wet")


def test_rotation_in_the_annotations_and_in_the_table(tmp_path):
    settings = made_up.custom(tmp_path, "image,text,box,rotation\na.png,cup,20 40 60 20,90")
    with editing(tmp_path / "data/boxes.json") as coco:
        coco["annotations"][0] |= {"bbox": [20, 40, 60, 20], "attributes": {"rotation": 90.0}}
    (scene,) = read(settings, "val")
    assert (scene.boxes[0].tolist(), scene.expressions[0].referents) == ([40, 20, 20, 60], (0,))


def test_a_stray_box_among_many_is_counted(tmp_path):
    settings = made_up.custom(tmp_path, CLEAN)
    with editing(tmp_path / "data/boxes.json") as coco:
        boxes = enumerate([[900, 10, 5, 5], *[LEFT] * 30], 100)
        coco["annotations"] += [{"id": i, "image_id": 1, "bbox": box} for i, box in boxes]
    reader = open_reader(settings)
    list(reader.scenes("train"))
    assert +reader.notes == {"boxes that lie outside their image, in boxes.json": 1}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([{"id": 1, "data": {"image": "a.png"}, "annotations": []}], "Label Studio"),
        ([{"image_id": 1, "bbox": LEFT}], "not COCO"),
        ({"shapes": [], "imagePath": "a.png"}, "no list 'images'"),
        ({"images": [], "annotations": None}, "no list 'annotations'"),
        (None, "not COCO"),
    ],
)
def test_other_json_is_not_taken_for_coco(tmp_path, content, message):
    settings = made_up.custom(tmp_path, CLEAN)
    made_up.write_json(tmp_path / "data/boxes.json", content)
    with refused("boxes.json", message):
        expressions(settings)


def test_a_bad_json_line_is_named(tmp_path):
    with refused("line 7 of", "not JSON"):
        expressions(made_up.custom(tmp_path, JSON_LINES[:-5], "expressions.jsonl"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"id": 11}, "has the id 11 too"),
        ({"image_id": 3}, "no image has the id 3"),
        ({"bbox": [1, 2]}, "annotation 1 of"),
        ({"bbox": [400, 200, 240, 160]}, "200 x 100"),
        ({"attributes": 3}, "annotation 1 of"),
    ],
)
def test_bad_annotations_are_refused(tmp_path, change, message):
    settings = made_up.custom(tmp_path, CLEAN)
    with editing(tmp_path / "data/boxes.json") as coco:
        coco["annotations"][1] |= change
    with refused("boxes.json", message):
        expressions(settings)


def test_annotations_given_as_corners_are_caught(tmp_path):
    settings = made_up.custom(tmp_path, CLEAN)
    with editing(tmp_path / "data/boxes.json") as coco:
        for annotation in coco["annotations"]:
            x, y, w, h = annotation["bbox"]
            annotation["bbox"] = [x, y, x + w, y + h]
    with refused("boxes.json look like corners"):
        expressions(settings)


def test_clipping_attributes_and_misses(tmp_path):
    table = "image,text,box,split\na.png,sky,0 0 200 5,train\na.png,dog,150 50 50 50,val"
    settings = made_up.custom(tmp_path, table)
    with editing(tmp_path / "data/boxes.json") as coco:
        coco["annotations"][1] |= {"bbox": [150, 50, 90, 90], "attributes": ["brown"]}
    reader = open_reader(settings)
    (scene,) = reader.scenes("train")
    assert scene.boxes.tolist() == [LEFT, [150, 50, 50, 50]]
    assert scene.labels == (("cup",), ("dog", "brown"))
    assert scene.expressions == (Expression("1", "sky", accepted=(), missed=1),)
    assert sorted(reader.notes.values()) == [1, 1]  # the miss, and the image shared with val


def test_without_a_split_column_whole_images_are_held_out_stably(tmp_path):
    def splits(count):
        rows = "".join(f"{i}.jpg,nothing,none\n" * 2 for i in range(count))
        settings = made_up.custom(tmp_path, "image,text,target\n" + rows)
        images = [{"id": i, "file_name": f"{i}.jpg", "width": 9, "height": 9} for i in range(count)]
        made_up.write_json(tmp_path / "data/boxes.json", {"images": images, "annotations": []})
        return [{scene.id for scene in read(settings, split)} for split in ("train", "val")]

    (few_train, few_val), (train, val) = splits(3), splits(300)
    assert few_val and len(few_train | few_val) == 3
    assert 15 < len(val) < 45 and len(train) + len(val) == 300
    assert few_train <= train


def test_pixels_and_ready_features(tmp_path):
    scenes = load_split(made_up.custom(tmp_path, CLEAN, features="patch", patch_size=8), "train")
    assert [scene.features[0, :3].tolist() for scene in scenes] == [[1, -1, -1], [-1, -1, 1]]
    made_up.write_hdf5(tmp_path / "data/features.h5", {"1": np.eye(2), "2": 2 * np.eye(2)})
    scenes = load_split(made_up.custom(tmp_path, CLEAN, features="release"), "train")
    assert scenes[1].features.tolist() == [[2, 0], [0, 2]]
