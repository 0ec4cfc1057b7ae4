import pytest

from data_pipelines.image_paths import find_images
from data_pipelines.prepare import MISMATCHED, load_split
from data_pipelines.readers import open_reader
from tests.data_pipelines import made_up
from tests.data_pipelines.made_up import changed, editing, prepare, refused, write_picture

TABLE = "image,text,target,split\n1,cup,11,val\nb.png,dog,22,val\n"
RED_THEN_BLUE = [[1, -1, -1], [-1, -1, 1]]


def first_pixels(settings):
    return [scene.features[0, :3].tolist() for scene in load_split(settings, "val")]


@pytest.mark.parametrize(
    "prefix",
    [
        "images\\",
        "..\\..\\tool\\uploads\\7\\",
        "C:\\Users\\me\\",
        "/data/upload/1/8f3a2b1c-",
        "/data/local-files/?d=",
        "https://example.com/my%20set/",
    ],
)
def test_paths_as_tools_write_them(tmp_path, prefix):
    settings = made_up.custom(tmp_path, TABLE, features="patch")
    with editing(tmp_path / "data/boxes.json") as coco:
        for image, name in zip(coco["images"], ("a.png", "b.png"), strict=True):
            image["file_name"] = prefix + name
    assert first_pixels(settings) == RED_THEN_BLUE


def test_no_picture_is_taken_for_another(tmp_path):
    for name in ("x/1.png", "y/1.png", "2.png", "20240102-3.png"):
        write_picture(tmp_path / name, (9, 9))
    names = ["old/x/1.png", "z/1.png", "day/2.png", "night/2.png", "20240101-3.png"]
    assert find_images(names, tmp_path) == {"old/x/1.png": "x/1.png"}


def test_a_table_does_not_name_a_picture_of_another_folder(tmp_path):
    with refused("'other/b.png'", "nowhere"):
        made_up.read(made_up.custom(tmp_path, TABLE.replace("b.png", "other/b.png")), "val")


def test_a_folder_that_the_user_names(tmp_path):
    settings = made_up.custom(tmp_path, TABLE, features="patch")
    (tmp_path / "data/images").rename(tmp_path / "elsewhere")
    with refused("2 of 2 images are missing", "data.images"):
        first_pixels(settings)
    settings = changed(settings, images=str(tmp_path / "elsewhere"))
    assert first_pixels(settings) == RED_THEN_BLUE

    clevr = made_up.clevr(tmp_path / "c", features="patch", images=str(tmp_path / "renders"))
    (tmp_path / "c/data/images/val").rename(tmp_path / "renders")
    assert first_pixels(clevr) == [[1, -1, -1]] * 3


@pytest.mark.parametrize("place", ["train2014", "images/train2014"])
def test_refcocos_other_usual_places(tmp_path, place):
    settings = made_up.refcoco(tmp_path, {})
    (tmp_path / place).mkdir(parents=True)
    assert open_reader(settings).image_folder() == (tmp_path / place).resolve()


def test_pictures_of_another_size_are_listed_together_or_left_out(tmp_path):
    settings = made_up.clevr(tmp_path, features="patch")
    for index in (0, 2):
        write_picture(tmp_path / f"data/images/val/CLEVR_val_{index}.png", (240, 160))
    with refused("val_0.png is 240 x 160", "val_2.png is 240 x 160", "skip_mismatched_images"):
        prepare(settings)
    counts = prepare(changed(settings, skip_mismatched_images=True))["val"]
    assert (counts["images"], counts["notes"]) == (1, {MISMATCHED: 2})


@pytest.mark.parametrize("field", ["source", "cache_dir", "images", "detections", "features"])
def test_a_url_is_no_path(tmp_path, field, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = changed(made_up.custom(tmp_path, TABLE), **{field: "gs://bucket/x"})
    with refused("is a URL"):
        prepare(settings)
