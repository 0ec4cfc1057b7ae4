import numpy as np
from PIL import Image

from data_pipelines.features.extractor import FormAndColorExtractor, PatchExtractor
from data_pipelines.settings import DataSettings
from refexp_core.vision.patches import HUES


def patches(side):
    return PatchExtractor(DataSettings("", patch_size=side))


def test_a_patch_of_the_boxs_size_is_its_pixels():
    pixels = np.random.default_rng(0).integers(0, 256, (10, 20, 3), np.uint8)
    features = patches(4)(Image.fromarray(pixels), np.float32([[12, 3, 4, 4]]))
    np.testing.assert_allclose(features[0], pixels[3:7, 12:16].ravel() / 127.5 - 1, atol=1e-6)


def test_boxes_without_area_outside_or_absent():
    picture = Image.new("RGB", (20, 10), "white")
    boxes = np.float32([[0, 0, 0, 0], [20, 10, 0, 0], [-9, -9, 3, 3], [15.3, 5.7, 99, 99]])
    np.testing.assert_array_equal(patches(2)(picture, boxes), np.ones((4, 12)))
    assert patches(2)(picture, boxes[:0]).shape == (0, 12)


def test_paint_changes_the_hues_alone_and_shading_the_form_alone():
    def features(shading, paint):
        picture = Image.fromarray(np.uint8(shading[..., None] * paint))
        row = FormAndColorExtractor(DataSettings(""))(picture, np.float32([[0, 0, 16, 16]]))[0]
        return row[:-HUES], row[-HUES:]

    shadings = np.random.default_rng(0).uniform(0.7, 1, (2, 16, 16))
    form, hues = features(shadings[0], (240, 40, 40))
    repainted, reshaded = features(shadings[0], (40, 40, 200)), features(shadings[1], (240, 40, 40))
    np.testing.assert_allclose(repainted[0], form, atol=0.1)  # pixels are rounded
    np.testing.assert_allclose(reshaded[1], hues, atol=0.01)
    assert (hues.argmax(), repainted[1].argmax()) == (0, 2 * HUES // 3)
    assert np.abs(reshaded[0] - form).mean() > 0.5
    assert not features(shadings[0], (128, 128, 128))[1].any()
