import pytest

from data_pipelines.readers import open_reader
from refexp_core.scene import Expression
from tests.data_pipelines import made_up
from tests.data_pipelines.made_up import GREFS, LEFT, RIGHT, read, ref, refused


def test_a_sentence_names_one_object_several_or_none(tmp_path):
    reader = open_reader(made_up.grefcoco(tmp_path, GREFS))
    assert [expression for scene in reader.scenes("val") for expression in scene.expressions] == [
        Expression("1/0", "the dog and the cup", (0, 1), "several targets"),
        Expression("1/1", "both", (0, 1), "several targets"),
        Expression("2/0", "the dog", (1,), "one target"),
        Expression("3/0", "the horse", (), "no target"),
    ]
    targets = {name: boxes.tolist() for name, boxes in reader.target_boxes("val").items()}
    assert targets == {"1/0": [LEFT, RIGHT], "1/1": [LEFT, RIGHT], "2/0": [RIGHT], "3/0": []}


@pytest.mark.parametrize(
    ("image", "targets", "cause"),
    [(1, [11, 21], "no annotation 21"), (1, [11, -1], "no annotation -1"), (3, [-1], "no image 3")],
)
def test_targets_that_do_not_fit_the_instances_are_refused(tmp_path, image, targets, cause):
    settings = made_up.grefcoco(tmp_path, [{"ref_id": 1, **ref(image, targets, "val", (0, "a"))}])
    with refused("ref 0 of", "grefs(unc).json", cause):
        read(settings, "val")
