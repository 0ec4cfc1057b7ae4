import dataclasses
import itertools
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from PIL import Image

from data_pipelines.boxes import pairwise_iou
from refexp.explain import tree
from refexp.explain.canvas import Canvas, pill_size
from refexp.explain.panels import Panels
from refexp.result import EncodedImage
from refexp_core.text.graph import Edge, LanguageGraph, Node
from tests.refexp.prediction.runs import MODELS, predict
from tests.scenes import TEXTS, make_scene

SCENE = make_scene("five", 5, [])


def texts_of(figure):
    return [text.get_text() for text in figure.axes[0].texts]


def with_picture(prediction):
    picture = Image.new("RGB", (SCENE.width, SCENE.height), "black")
    return dataclasses.replace(prediction, image=EncodedImage(prediction.image.scene, picture))


def graph_of(count, pairs):
    nodes = tuple(Node("cube", "cube", (0, 1)) for _ in range(count))
    return LanguageGraph(("cube",), nodes, tuple(Edge(*pair, "behind") for pair in pairs), 0)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("objects", [0, 1, 16])
def test_no_text_is_cut_off_or_covers_other_text(model, objects):
    figure = predict(model, make_scene("any", objects, []), TEXTS[4]).figure()
    extents = [text.get_window_extent() for text in figure.axes[0].texts]
    assert all(figure.bbox.contains(*e.min) and figure.bbox.contains(*e.max) for e in extents)
    shrunk = [extent.expanded(0.9, 0.8) for extent in extents]  # a font's box has room to spare
    assert not any(a.overlaps(b) for a, b in itertools.combinations(shrunk, 2))


def test_a_graph_shows_its_nodes_relations_joins_and_ordinals():
    either = texts_of(predict("logic", SCENE, TEXTS[3]).figure())
    assert {"red things", "1st from left"} <= set(either)
    assert either.count("or") == 2  # in the sentence, and at the fork
    both = with_picture(predict("sgmn", SCENE, TEXTS[4])).figure()
    assert texts_of(both).count("and") == 2 and "left of" in texts_of(both)
    assert len(both.axes[0].images) == 4


def test_a_graphs_sentence_keeps_its_capitals_and_punctuation():
    figure = predict("logic", SCENE, "The RED cube, left of a ball").figure()
    assert texts_of(figure)[:4] == ["The", "RED", "cube", ","]
    red, cube, comma = (text.get_window_extent() for text in figure.axes[0].texts[1:4])
    assert comma.x0 - cube.x1 < 0.7 * (cube.x0 - red.x1)


def test_a_baselines_bars_show_their_objects():
    prediction = with_picture(predict("cnn", SCENE, TEXTS[0]))
    x, y, width, height = np.rint(SCENE.boxes[prediction.answer[0]]).astype(int).tolist()
    prediction.image.picture.paste("red", (x - 3, y - 3, x + width + 3, y + height + 3))
    _, first, *others = prediction.figure().axes[0].images
    assert (first.get_array() == (255, 0, 0)).all()
    assert len(others) == 4 and not all((o.get_array() == (255, 0, 0)).all() for o in others)


def test_mganet_shows_each_modules_weight_and_each_step():
    prediction = with_picture(predict("mganet", SCENE, TEXTS[1]))
    figure = prediction.figure()
    assert {f"{weight:.2f}" for weight in prediction.maps["module_weights"]} <= set(
        texts_of(figure)
    )
    assert texts_of(figure).count("green") == 1 + 4
    assert len(figure.axes[0].images) == prediction.model["steps"] + 1


def test_the_objects_of_a_nodes_set_are_lit_and_no_others():
    prediction = with_picture(predict("logic", SCENE, TEXTS[0]))
    maps = {"step_maps": np.eye(5)[[2]]}
    (image,) = dataclasses.replace(prediction, maps=maps).figure().axes[0].images
    rows, columns = np.nonzero(image.get_array()[..., 0] == 0)
    lit = np.array([columns.min(), rows.min(), np.ptp(columns), np.ptp(rows)])
    np.testing.assert_allclose(lit * SCENE.width / image.get_size()[1], SCENE.boxes[2], atol=1)


@pytest.mark.filterwarnings("error:Glyph")
def test_a_character_that_the_font_lacks_is_marked_without_a_warning(tmp_path):
    prediction = predict("cnn", SCENE, "the café 猫 🦒")
    prediction.save_figure(tmp_path / "a.png")
    texts = texts_of(prediction.figure())
    assert "café" in texts and "\ufffd" in texts and "猫" not in texts


def test_text_stays_text_in_every_format(tmp_path):
    prediction = predict("cnn", SCENE, "the $\\unknown{$ <b>&cube \x07 \ud800")
    for name in ("a.png", "a.PDF", "a.svg"):
        prediction.save_figure(tmp_path / name)  # as a formula it would not parse
    assert "$\\unknown{$" in texts_of(prediction.figure())
    assert Image.open(tmp_path / "a.png").format == "PNG"
    pdf = (tmp_path / "a.PDF").read_bytes()
    assert pdf.startswith(b"%PDF") and b"Type3" not in pdf
    assert ElementTree.parse(tmp_path / "a.svg").getroot().tag.endswith("svg")


@pytest.mark.parametrize("suffix", [".png", ".pdf", ".svg"])
def test_threads_save_the_same_bytes_and_leave_matplotlib_as_it_was(tmp_path, suffix):
    prediction, settings = predict("cnn", SCENE, TEXTS[0]), matplotlib.rcParams.copy()
    alone, *others = (tmp_path / f"{number}{suffix}" for number in range(7))
    prediction.save_figure(alone)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(prediction.save_figure, others))
    assert {path.read_bytes() for path in others} == {alone.read_bytes()}
    assert dict.items(matplotlib.rcParams) == dict.items(settings)


@pytest.mark.parametrize(
    "graph",
    [
        graph_of(1, []),
        graph_of(64, itertools.pairwise(range(64))),
        graph_of(31, (((child - 1) // 2, child) for child in range(1, 31))),
        graph_of(16, itertools.combinations(range(16), 2)),
    ],
    ids=["one", "chain", "tree", "dense"],
)
def test_any_graph_has_each_edge_once_and_no_two_panels_in_a_place(graph):
    places = tree.lay_out(graph)
    branches = [(place, *branch) for place in places for branch in place.branches]
    assert len(branches) == len(graph.edges)
    assert {edge for _, edge, _ in branches} == set(graph.edges)
    for place, edge, target in branches:
        assert (edge.subject, edge.object) == (place.node, target.node)
        assert target.column == place.column + 1 < tree.COLUMNS
    assert len({(place.row, place.column) for place in places}) == len(places)


def test_a_value_never_lies_on_another_objects_box():
    canvas, scene = Canvas(), make_scene("crowded", 12, [])
    panels = Panels(canvas, EncodedImage(scene), 3, 3)
    pills = []
    canvas.pill = lambda x, y, text, size, _: pills.append((x, y, text, pill_size(text, size)))
    panels.draw(0, 0, 0.6 + np.arange(12) / 100, range(6), "red")
    assert len(pills) >= 8
    for x, y, text, (width, height) in pills:
        others = np.delete(scene.boxes, round(100 * float(text)) - 60, 0) * 3 / scene.width
        spot = np.array([[x - width / 2, y - height / 2, width, height]])
        assert pairwise_iou(spot, others).max() < 1e-6
