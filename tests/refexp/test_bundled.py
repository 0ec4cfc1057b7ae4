"""The bundled model on a real photograph. It downloads the two encoders."""

import numpy as np
import pytest

import refexp
from data_pipelines.boxes import pairwise_iou
from data_pipelines.prepare import load_split
from data_pipelines.settings import DataSettings

pytestmark = pytest.mark.slow


def test_it_finds_one_several_or_none(excerpts):
    scenes = load_split(DataSettings("refcoco_all", str(excerpts / "photos")), "val")
    scene = next(s for s in scenes if s.labels == (("zebra",),) * 2)
    left = scene.boxes[[(scene.boxes[:, 0] + scene.boxes[:, 2] / 2).argmin()]]
    file = excerpts / "photos/images/mscoco/images/train2014" / scene.image
    one, both, none = refexp.load().predict(file, ["the zebra on the left", "the zebras", "a bus"])
    assert len(one.answer) == 1 and pairwise_iou(np.array([one.box]), left) > 0.5
    assert len(both.answer) == 2
    assert (pairwise_iou(scene.boxes, both.boxes[both.answer]).max(1) > 0.5).all()
    assert none.box is None
