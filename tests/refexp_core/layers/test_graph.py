"""Two images and three expressions, with one row of filler wherever there can be one."""

import numpy as np
import pytest

from refexp_core.layers import MASKED, ExpressionGraph, mask_scores
from tests.scenes import make_scene, tiny

SCENES = [make_scene("a", 2, ["the cube", "the ball"]), make_scene("b", 3, ["the red cube"])]


@pytest.fixture(params=["packed", "padded"])
def batch(request):
    batch, rows = tiny("mganet").batch(SCENES, grow=1)
    assert list(rows) == ["a.0", "a.1", "b.0"]
    return batch if request.param == "packed" else batch._replace(packing=None)


def test_edges_join_every_two_objects_of_an_image(batch):
    images = ExpressionGraph(batch).images
    number = images.nodes.real.cumsum() - 1
    i, j = images.ends(number)
    real = images.edges.real
    assert i[real].tolist() == [0, 1, 2, 2, 3, 3, 4, 4]
    assert j[real].tolist() == [1, 0, 3, 4, 2, 4, 2, 3]
    np.testing.assert_array_equal(images.reverse(i)[real], j[real])

    x = np.where(real, j, 100.0)  # filler must reach no node
    assert images.nodes.unpack(images.segment_sum(x))[:2, :3].tolist() == [[1, 0, 0], [7, 6, 5]]
    assert images.nodes.unpack(images.segment_max(x))[:2, :3].tolist() == [[1, 0, 0], [4, 4, 3]]
    assert images.by_receiver(x)[images.nodes.real][2].tolist() == [0, 3, 4, 0]


def test_each_expression_has_a_copy_of_its_image(batch):
    graph = ExpressionGraph(batch)
    nodes, edges = graph.nodes.real, graph.edges.real
    assert graph.nodes.broadcast(np.arange(4))[nodes].tolist() == [0, 0, 1, 1, 2, 2, 2]
    wanted = np.vstack([SCENES[0].boxes, SCENES[0].boxes, SCENES[1].boxes])
    np.testing.assert_array_equal(graph.images.boxes[graph.image_nodes][nodes], wanted)
    originals = graph.images.ends(graph.images.boxes)
    copies = graph.ends(graph.images.boxes[graph.image_nodes])
    for original, copy in zip(originals, copies, strict=True):
        np.testing.assert_array_equal(original[graph.image_edges][edges], copy[edges])
    assert (mask_scores(np.zeros((4, 4)), batch) > MASKED).sum(1).tolist() == [2, 2, 3, 0]


def test_a_model_that_reads_edges_must_say_so():
    with pytest.raises(ValueError, match="uses_pairs"):
        ExpressionGraph(tiny("cnn").batch(SCENES)[0]).segment_sum(np.ones(10))
