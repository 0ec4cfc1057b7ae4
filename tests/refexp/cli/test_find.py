"""`refexp find` and its formats, with a made-up model that finds the bright boxes."""

import csv
import io
import json
import os
import sys
from pathlib import Path
from weakref import WeakSet

import numpy as np
import pytest
from PIL import Image
from tqdm import tqdm

import refexp
from data_pipelines.features import ENCODERS, Extractor
from refexp.cli.main import main
from refexp.cli.pictures import named_pictures
from refexp.prediction.predictor import Predictor
from refexp_core.layers import mask_scores
from refexp_core.model import Model, Output
from tests.refexp.prediction.runs import run_on

BOXES = [[10, 20, 30, 40], [60, 10, 20, 20], [0, 0, 8, 8]]


class Brightness(Extractor):
    size = 1

    def propose(self, picture):
        return np.array(BOXES, np.float32)

    def preprocess(self, picture, boxes):
        return [picture.getpixel((int(x), int(y)))[0] / 255 for x, y, _, _ in boxes]

    def encode(self, values):
        return np.array(values, np.float32)[:, None]


class BrightThings(Model):
    answers_with_sets = True

    def __call__(self, batch, *, train=False, explain=False):
        brightness = batch.features[batch.image_index, :, 0]
        return Output(brightness, mask_scores(brightness - 0.5, batch), {})


@pytest.fixture(autouse=True)
def predictor(monkeypatch, tmp_path):
    """In photos/, a.png has the first two boxes bright, and more/a.png none."""
    monkeypatch.setitem(ENCODERS, "brightness", Brightness)
    run = run_on(1, features="brightness")
    run.model = BrightThings()
    predictor = Predictor(run, {})
    monkeypatch.setattr(refexp, "load", lambda: predictor, raising=False)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos/more").mkdir(parents=True)
    picture = Image.new("RGB", (100, 80))
    picture.save("photos/more/a.png")
    picture.putpixel((10, 20), (204, 0, 0))
    picture.putpixel((60, 10), (255, 0, 0))
    picture.save("photos/a.png")
    (tmp_path / "photos/notes.txt").write_text("no picture")
    return predictor


def find(capsys, *arguments):
    main(["find", *arguments])
    return capsys.readouterr().out


def test_it_prints_a_line_for_each_picture_and_sentence(capsys):
    lines = find(capsys, "the cube", "photos", "--also=the ball").splitlines()
    found = {"boxes": [BOXES[1], BOXES[0]], "scores": [1, 0.8]}
    assert list(map(json.loads, lines)) == [
        {"image": image, "expression": text, **answer}
        for image, answer in (
            ("photos/a.png", found),
            ("photos/more/a.png", {"boxes": [], "scores": []}),
        )
        for text in ("the cube", "the ball")
    ]


def test_coco_has_a_category_for_each_sentence(capsys, tmp_path):
    for _ in range(2):  # its own output may be replaced
        find(
            capsys, "the cube", "photos", "--also=the ball", "--format=coco", "--output=found.json"
        )
    coco = json.loads((tmp_path / "found.json").read_text())
    assert coco["categories"] == [{"id": 1, "name": "the cube"}, {"id": 2, "name": "the ball"}]
    assert coco["images"][1] == {
        "id": 2,
        "file_name": "photos/more/a.png",
        "width": 100,
        "height": 80,
    }
    listed = [(a["id"], a["image_id"], a["category_id"], a["bbox"]) for a in coco["annotations"]]
    assert listed == [
        (1, 1, 1, BOXES[1]),
        (2, 1, 1, BOXES[0]),
        (3, 1, 2, BOXES[1]),
        (4, 1, 2, BOXES[0]),
    ]


def test_csv_keeps_text_as_text(capsys):
    rows = list(csv.reader(io.StringIO(find(capsys, '=cube, "red"', "photos", "--format=csv"))))
    assert rows[1] == ["photos/a.png", '\'=cube, "red"', "60.0", "10.0", "20.0", "20.0", "1.0"]
    assert rows[3][2:] == [""] * 5 and len(rows) == 4


def test_yolo_has_centres_as_shares_and_no_name_twice(capsys, tmp_path):
    find(capsys, "the cube", "photos/a.png", "photos/more/a.png", "--format=yolo", "--output=yolo")
    assert (tmp_path / "yolo/classes.txt").read_text() == "the cube\n"
    np.testing.assert_allclose(np.loadtxt("yolo/labels/a.txt")[1], [0, 0.25, 0.5, 0.3, 0.5])
    assert (tmp_path / "yolo/labels/more/a.txt").read_text() == ""


@pytest.mark.parametrize(
    ("files", "given", "names"),
    [
        ("x/a.jpg y/b.v2.JPG", "x y", "a b.v2"),
        ("x/a.jpg y/A.jpg y/b.jpg", "x y", "x/a y/A y/b"),
        ("x/a.jpg x/a.jpg.png x/a.png x/a_2.jpg", "x", "a.jpg a.jpg.png a.png a_2"),
        ("x/a.jpg", "x x/../x/a.jpg", "a"),
        ("x/.a.jpg x/.git/b.jpg x/c.jpg/d.pgm x/e.heic", "x", "c.jpg/d e"),
    ],
)
def test_a_name_leads_back_to_its_picture(files, given, names):
    for file in map(Path, files.split()):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    assert list(map(str, named_pictures(given.split()).values())) == names.split()


def test_linked_folders_are_searched_and_a_loop_ends():
    Path("album").mkdir()
    Path("album/linked").symlink_to("../photos/more")
    Path("photos/more/back").symlink_to("../../album")
    assert named_pictures(["album"]) == {Path("album/linked/a.png"): Path("linked/a")}


def test_an_unreadable_folder_is_reported(capsys, monkeypatch):
    def iterdir(folder, listing=Path.iterdir):  # permissions would not stop root
        if folder.name == "more":
            raise PermissionError
        return listing(folder)

    monkeypatch.setattr(Path, "iterdir", iterdir)
    with pytest.raises(SystemExit, match="1"):
        main(["find", "the cube", "photos"])
    out, error = capsys.readouterr()
    assert "photos/a.png" in out and "cannot read photos/more" in error


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf8_keeps_its_bytes(capsysbinary):
    name = Path("photos/a.png").rename(os.fsdecode(b"caf\xe9.png"))
    assert b"\ncaf\xe9.png,the cube,60" in find(capsysbinary, "the cube", str(name), "--format=csv")


def test_the_progress_bar_leaves_nothing_among_the_lines_of_a_terminal(monkeypatch):
    terminal = type("Terminal", (io.StringIO,), {"isatty": lambda self: True})()
    monkeypatch.setattr(sys, "stdout", terminal)
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr(tqdm, "_instances", WeakSet())  # earlier tests' errors keep their bars open
    with pytest.raises(SystemExit, match="1"):
        main(["find", "the cube", "gone.png", "photos"])
    assert "finding" in terminal.getvalue()
    shown = [line.rpartition("\r")[2] for line in terminal.getvalue().split("\n")]
    assert [line[:7] for line in shown] == ["refexp:", '{"image', '{"image', "refexp:", ""]


def test_ctrl_c_keeps_the_earlier_output_and_leaves_no_part(capsys, monkeypatch):
    find(capsys, "the cube", "photos", "--output=out/found.jsonl")
    before = Path("out/found.jsonl").read_text()

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Brightness, "encode", interrupt)
    for flags in (["--output=out/found.jsonl"], ["--format=yolo", "--output=out/yolo"]):
        with pytest.raises(SystemExit, match="130"):
            main(["find", "the ball", "photos", *flags])
    assert [path.read_text() for path in Path("out").iterdir()] == [before]


def test_an_unreadable_picture_is_reported_and_the_rest_go_on(capsys, tmp_path):
    (tmp_path / "photos/0.jpg").write_text("cut")
    with pytest.raises(SystemExit, match="1"):
        main(["find", "the cube", "photos", "gone.png", "--figures=photos"])
    out, error = capsys.readouterr()
    assert len(out.splitlines()) == 2
    assert all(
        part in error for part in ("0.jpg is corrupt", "gone.png does not", "2 of 4 pictures")
    )
    assert (tmp_path / "photos/more/a.why-1.png").exists()
    assert len(find(capsys, "the cube", "photos/more").splitlines()) == 1  # a figure is no picture


def test_earlier_results_stay_when_no_picture_can_be_read(capsys, tmp_path):
    find(capsys, "the cube", "photos", "--output=found.jsonl")
    before = (tmp_path / "found.jsonl").read_text()
    with pytest.raises(SystemExit, match="1"):
        main(["find", "the cube", "photos/notes.txt", "--output=found.jsonl"])
    assert "no picture could be read" in capsys.readouterr().err
    assert (tmp_path / "found.jsonl").read_text() == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["photos/a.png", "photos"], "the sentence comes first"),
        (["the", "red", "cube"], "put the sentence in quotes"),
        (["the cube", ""], "path is empty"),
        ([" ", "photos"], "the expression is empty"),
        (["the cube", "photos", "--output=photos/notes.txt"], "not an earlier output"),
        (["the cube", "photos", "--format=yolo", "--output=photos"], "exists already"),
    ],
)
def test_a_mistake_is_named(capsys, arguments, cause):
    with pytest.raises(SystemExit):
        main(["find", *arguments])
    assert cause in capsys.readouterr().err


def test_python_takes_bytes_and_lists_and_shows_a_figure_in_a_notebook(predictor, tmp_path):
    content = (tmp_path / "photos/a.png").read_bytes()
    first, second = predictor.predict([content, "photos/more/a.png"], "the cube")
    assert (first.box, second.box) == (BOXES[1], None)
    assert Image.open(io.BytesIO(first._repr_png_())).format == "PNG"
    with pytest.raises(refexp.InputError, match="a list with the boxes of each"):
        predictor.predict([content, content], "the cube", BOXES)
