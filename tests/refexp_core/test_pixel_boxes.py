import numpy as np
import pytest

from data_pipelines.scene_graphs import read_scene_graphs
from refexp_core.errors import InputError
from refexp_core.pixel_boxes import FRACTIONS, OUTSIDE, check_boxes


def shares(count):
    """Boxes all over a picture, as fractions of it."""
    random = np.random.default_rng(0)
    sides = random.uniform(0.05, 0.3, (count, 2))
    return np.hstack([random.random((count, 2)) * (1 - sides), sides])


def on_scale(count, width, height):
    return np.float32(shares(count) * [width, height, width, height])


@pytest.mark.parametrize("count", [12, 3000])
@pytest.mark.parametrize(
    ("scale", "size", "cause"),
    [
        ((1, 1), (640, 480), "fractions"),
        ((100, 100), (640, 480), "top left"),
        ((1000, 1000), (640, 480), "outside"),
        ((1000, 1000), (1920, 1080), "top left"),
        ((1000, 1000), (4000, 3000), "top left"),
        ((960, 720), (640, 480), "outside"),
        ((320, 240), (640, 480), "top left"),
    ],
)
def test_another_scale_is_refused_with_the_pictures_size(count, scale, size, cause):
    with pytest.raises(InputError, match=f"{cause}.* {size[0]} x {size[1]}"):
        check_boxes(on_scale(count, *scale), size, "a file")
    assert check_boxes(on_scale(count, *size), size, "a file") == {OUTSIDE: 0, FRACTIONS: 0}


def test_a_slightly_larger_scale_shows_in_many_boxes():
    with pytest.raises(InputError, match="far past"):
        check_boxes(on_scale(3000, 740, 555), (640, 480), "a file")


def test_strays_are_counted_and_hidden_objects_are_not():
    odd = [[700, 0, 9, 9], [-30, 0, 9, 9], [0.1, 0.1, 0.5, 0.5], [0, 0, 1, 1], *[[0] * 4] * 50]
    boxes = np.vstack([on_scale(100, 640, 480), odd])
    assert check_boxes(boxes, (640, 480), "a file") == {OUTSIDE: 2, FRACTIONS: 1}


def test_a_few_boxes_may_lie_in_the_top_left(caplog):
    check_boxes(on_scale(3, 1000, 1000), (4000, 3000), "a file")
    assert "taken as pixels" in caplog.text


@pytest.mark.parametrize(("dataset", "outside"), [("gqa", 2), ("vrd", 2)])
def test_real_annotations_pass(excerpts, dataset, outside):
    graphs = list(read_scene_graphs(excerpts / dataset / "train_sceneGraphs.json"))
    sizes = [(graph.width, graph.height) for graph in graphs for _ in graph.boxes]
    boxes = np.concatenate([graph.scene().boxes for graph in graphs])
    assert check_boxes(boxes, sizes, dataset)[OUTSIDE] == outside


def test_boxes_that_do_lie_in_the_top_left_can_be_used(monkeypatch):
    boxes = np.array([[10 * i, 8 * i, 40, 30] for i in range(12)], np.float32)
    with pytest.raises(InputError, match="REFEXP_TRUST_BOXES=1"):
        check_boxes(boxes, (640, 480), "mine")
    assert not any(check_boxes(boxes, (640, 480), "a release", released=True).values())
    monkeypatch.setenv("REFEXP_TRUST_BOXES", "1")
    assert not any(check_boxes(boxes, (640, 480), "mine").values())
