import pickle

import pytest

from data_pipelines.prepare import load_split
from data_pipelines.readers import open_reader
from data_pipelines.settings import DataSettings
from refexp_core.scene import Expression
from tests.data_pipelines import made_up
from tests.data_pipelines.made_up import LEFT, RIGHT, changed, read, ref, refused

UNC = [
    ref(2, 22, "val", (0, "dog"), (1, "the dog on the right")),
    ref(1, 11, "testA", (2, "cup")),
    ref(2, 21, "val", (3, "left cup"), (4, "")),
]


def test_each_sentence_is_an_example_and_empty_ones_are_counted(tmp_path):
    reader = open_reader(made_up.refcoco(tmp_path, {"unc": UNC}))
    (scene,) = reader.scenes("val")
    assert (scene.id, scene.image, scene.labels) == ("2", "sub/b.png", (("cup",), ("dog",)))
    assert scene.boxes.tolist() == [LEFT, RIGHT]
    assert scene.expressions == (
        Expression("0", "dog", (1,), "1-2 words"),
        Expression("1", "the dog on the right", (1,), "5-7 words"),
        Expression("3", "left cup", (0,), "1-2 words"),
    )
    assert reader.notes == {"empty sentences, left out": 1}


def test_split_schemes(tmp_path):
    schemes = {"umd": [ref(1, 11, "val", (0, "umd"))], "google": [ref(1, 11, "val", (0, "google"))]}
    settings = made_up.refcoco(tmp_path, schemes, "refcocog")
    for scheme, text in (("", "umd"), ("google", "google")):
        (scene,) = load_split(changed(settings, split_by=scheme), "val")
        assert scene.expressions[0].text == text
    with refused("no split scheme 'unc'", "umd, google"):
        load_split(changed(settings, split_by="unc"), "val")
    with refused("no split 'testA'", "it has val"):
        load_split(settings, "testA")
    with refused("refs(unc).p does not exist"):
        load_split(changed(settings, dataset="refcoco+"), "val")


def test_the_source_may_hold_the_whole_family(tmp_path):
    settings = made_up.refcoco(tmp_path, {"unc": UNC})
    (tmp_path / "data").rename(tmp_path / "refcoco")
    images = tmp_path / "images/mscoco/images/train2014"
    images.mkdir(parents=True)
    for source in (tmp_path, tmp_path / "refcoco"):
        settings = changed(settings, source=str(source))
        assert open_reader(settings).image_folder() == images.resolve()
        assert len(read(settings, "val")) == 1


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_a_pickle_that_names_a_function_is_refused_unrun(tmp_path, protocol):
    class Touching:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    settings = made_up.refcoco(tmp_path, {})
    (tmp_path / "data/refs(unc).p").write_bytes(pickle.dumps([Touching()], protocol))
    with refused("refs(unc).p names the class or function", "open"):
        read(settings, "val")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["refs(unc).p", "instances.json"])
def test_truncated_files_are_named(tmp_path, name):
    settings = made_up.refcoco(tmp_path, {"unc": UNC})
    made_up.truncate(tmp_path / "data" / name)
    with refused(name, "truncated"):
        read(settings, "val")


def test_a_target_in_another_image_is_refused(tmp_path):
    with refused("ref 0", "no annotation 21 in image 1"):
        read(made_up.refcoco(tmp_path, {"unc": [ref(1, 21, "val", (0, "cup"))]}), "val")


def test_the_official_files(excerpts):
    scenes = read(DataSettings("refcocog", str(excerpts / "refcocog_official")), "train")
    assert scenes[0].image == "COCO_train2014_000000122469.jpg"
    expression = scenes[0].expressions[1]
    assert expression.id == "91982"
    assert scenes[0].labels[expression.referents[0]] == ("person",)


def test_the_splits_have_their_official_sizes(excerpts):
    reader = open_reader(DataSettings("refcoco", str(excerpts / "refcoco")))
    sizes = [sum(len(s.expressions) for s in reader.scenes(split)) for split in ("val", "testA")]
    assert sizes == [10834, 5657]
