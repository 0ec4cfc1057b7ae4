import pickle

from data_pipelines.readers import open_reader
from data_pipelines.settings import DataSettings
from tests import towers
from tests.data_pipelines.made_up import editing, ref


def test_the_sets_join_and_no_evaluated_image_is_trained_on(tmp_path):
    towers.write_refcoco_all(tmp_path, 40)
    refs = [ref(1, 3, "test", (0, "x")), ref(2, 6, "train", (1, "y"))]
    (tmp_path / "refcocog/refs(umd).p").write_bytes(pickle.dumps(refs))
    with editing(tmp_path / "refcocog/instances.json") as content:
        content["annotations"].reverse()
    reader = open_reader(DataSettings("refcoco_all", str(tmp_path)))
    train, fit, dev = ({s.id: s for s in reader.scenes(name)} for name in ("train", "fit", "dev"))
    assert len(train) == 29 and "1" not in train
    assert dev and sorted([*fit, *dev]) == sorted(train)
    answers = [(e.category, e.referents) for e in train["2"].expressions]
    assert answers == [("refcoco", (2,)), ("refcoco+", (2,)), ("refcocog", (0,))]
