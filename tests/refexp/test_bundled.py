"""The bundled model on a real photograph. It downloads the two encoders."""

import pytest

import refexp

pytestmark = pytest.mark.slow


def test_it_finds_one_several_or_none(excerpts):
    """One cat lies on a suitcase at the upper right, and one walks at the lower left."""
    texts = ["the cat on the suitcase", "the cat that is not on the suitcase", "the cats", "a bus"]
    on, off, both, none = refexp.load().predict(
        excerpts / "coco_images/COCO_train2014_000000581249.jpg", texts
    )
    assert len(on.answer) == len(off.answer) == 1
    assert on.box[0] > off.box[0] and on.box[1] < off.box[1]
    assert sorted(both.boxes[both.answer].tolist()) == [off.box, on.box]
    assert none.box is None
