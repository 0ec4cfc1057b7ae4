"""Every command refuses the same sentences, in the same words."""

import json

import pytest

from refexp.cli.main import main

CONFIG = ["--config=logic:custom,small", "--config.data.features=labels", "--config.train.steps=1"]
BOXES = [{"bbox": [x, 10, 20, 20], "labels": ["cup"]} for x in (10, 60)]


def write_dataset(folder, train="the cup", val="the cup"):
    folder.mkdir()
    coco = {
        "images": [{"id": i, "file_name": f"{i}.png", "width": 99, "height": 99} for i in (1, 2)],
        "categories": [{"id": 1, "name": "cup"}],
        "annotations": [
            {"id": 10 * i + j, "image_id": i, "category_id": 1, "bbox": box["bbox"]}
            for i in (1, 2)
            for j, box in enumerate(BOXES)
        ],
    }
    (folder / "boxes.json").write_text(json.dumps(coco))
    rows = [f"1.png,{train},10,10,20,20,train", f"2.png,{val},10,10,20,20,val"]
    (folder / "expressions.csv").write_text("\n".join(["image,expression,x,y,w,h,split", *rows]))
    return folder


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    source = write_dataset(folder / "data")
    main(["train", *CONFIG, f"--config.data.source={source}", f"--workdir={folder}/run"])
    return folder / "run"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("the cup" + " that is behind the cup" * 64, "too many nodes; the limit is 64"),
        ("red " * 512 + "cup", "513 tokens; the limit is 512"),
    ],
    ids=["nodes", "tokens"],
)
def test_a_sentence_past_a_limit_is_refused_alike(run, tmp_path, capsys, text, cause):
    train, val = (write_dataset(tmp_path / split, **{split: text}) for split in ("train", "val"))
    boxes, lines = tmp_path / "boxes.json", tmp_path / "lines.txt"
    boxes.write_text(json.dumps(BOXES))
    lines.write_text(text)
    sources = [[*CONFIG, f"--config.data.source={source}"] for source in (train, val)]
    for command in (
        *(["prepare", *flags] for flags in sources),
        *(["train", *flags, f"--workdir={tmp_path}/run"] for flags in sources),
        ["eval", f"--workdir={run}", f"--source={val}"],
        ["predict", f"--workdir={run}", "--size=99x99", f"--boxes={boxes}", f"--expression={text}"],
        ["parse", text],
        ["parse", f"--input={lines}"],
    ):
        with pytest.raises(SystemExit):
            main(command)
        assert cause in capsys.readouterr().err.splitlines()[-1], command[0]
    assert not (tmp_path / "run").exists()
