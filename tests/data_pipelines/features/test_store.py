import numpy as np
import pytest

from data_pipelines.features.encoder import FeatureFile, FeatureSource
from data_pipelines.features.extractor import PatchExtractor, PixelFeatures
from data_pipelines.features.store import stored_features
from data_pipelines.settings import DataSettings
from refexp_core.scene import Scene, with_rows
from tests.data_pipelines import made_up
from tests.data_pipelines.made_up import BLUE, LEFT, RED, refused, truncate


def scenes_with(*counts, box=LEFT):
    return [
        Scene(str(index), 200, 100, np.float32([box] * count).reshape(-1, 4), image=f"{index}.png")
        for index, count in enumerate(counts)
    ]


class Numbered(FeatureSource):
    """Fills a scene's rows with its id, and remembers what it was asked for."""

    def __init__(self, stop_at=None):
        self.stop_at = stop_at
        self.asked = []

    def identity(self, scenes):
        return "numbered"

    def rows(self, scenes):
        for scene in scenes:
            if scene.id == self.stop_at:
                raise KeyboardInterrupt
            self.asked.append(scene.id)
            yield np.full((len(scene.boxes), 1), int(scene.id))


def stored(scenes, source, tmp_path):
    matrix = stored_features(scenes, source, tmp_path / "store", "val")
    return [matrix[scene.rows].tolist() for scene in with_rows(scenes)]


def test_features_are_stored_once_and_served_as_read_only_views(tmp_path):
    source = Numbered()
    assert stored(scenes_with(2, 0, 1), source, tmp_path) == [[[0], [0]], [], [[2]]]
    features = stored_features(scenes_with(2, 0, 1), source, tmp_path / "store", "val")
    assert source.asked == ["0", "2"]
    assert features.dtype == np.float32
    assert not features.flags.owndata and not features.flags.writeable


def test_other_boxes_get_another_store(tmp_path):
    source = Numbered()
    stored(scenes_with(1), source, tmp_path)
    stored(scenes_with(1, box=[1, 2, 3, 4]), source, tmp_path)
    assert source.asked == ["0", "0"]


def test_an_interrupted_store_goes_on_where_it_stopped(tmp_path):
    scenes = scenes_with(1, 2, 1, 1)
    with pytest.raises(KeyboardInterrupt):
        stored(scenes, Numbered(stop_at="2"), tmp_path)
    with next(tmp_path.rglob("values.f32")).open("ab") as values:
        values.write(b"half a row")  # as a kill in the middle of a write leaves it
    source = Numbered()
    assert stored(scenes, source, tmp_path) == [[[0]], [[1], [1]], [[2]], [[3]]]
    assert source.asked == ["2", "3"]


def test_a_truncated_store_is_made_again(tmp_path):
    whole = stored(scenes_with(1, 2, 1), Numbered(), tmp_path)
    truncate(next(tmp_path.rglob("values.f32")))
    assert stored(scenes_with(1, 2, 1), Numbered(), tmp_path) == whole


def test_pixels_stay_in_order_and_follow_the_files(tmp_path):
    scenes = scenes_with(*[1] * 40)
    source = PixelFeatures(PatchExtractor(DataSettings("", patch_size=4)), tmp_path)
    for index in range(40):
        made_up.write_picture(tmp_path / f"{index}.png", (200, 100), ((index, 0, 0), BLUE))
    reds = np.array(stored(scenes, source, tmp_path))[:, 0, 0]
    np.testing.assert_allclose(reds, np.arange(40) / 127.5 - 1, atol=1e-6)

    made_up.write_picture(tmp_path / "7.png", (200, 100), (RED, BLUE))
    assert stored(scenes, source, tmp_path)[7] == [[1, -1, -1] * 16]
    made_up.write_picture(tmp_path / "7.png", (400, 200))
    with refused("7.png is 400 x 200", "annotated as 200 x 100"):
        stored(scenes, source, tmp_path)


def test_a_users_subclass_of_an_extractor_gets_a_store_of_its_own(tmp_path):
    class Negated(PatchExtractor):
        def encode(self, preprocessed):
            return -super().encode(preprocessed)

    made_up.write_picture(tmp_path / "0.png", (200, 100))
    for kind, red in ((PatchExtractor, [1, -1, -1]), (Negated, [-1, 1, 1])):
        source = PixelFeatures(kind(DataSettings("", patch_size=4)), tmp_path)
        assert stored(scenes_with(1), source, tmp_path) == [[red * 16]]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({}, "no array of numbers named '1'"),
        ({"1": np.zeros((3, 4))}, "a row for each of its 2 boxes"),
        ({"1": np.zeros((2, 5))}, "image 1 have the shape (2, 5), not (2, 4)"),
        ({"1": [[0] * 4, [np.nan] * 4]}, "object 1 of image 1 has a NaN"),
        ({"1": np.full((2, 4), 1e300)}, "object 0 of image 1 has a NaN or infinite"),
    ],
)
def test_bad_feature_files_are_refused(tmp_path, second, message):
    path = made_up.write_hdf5(tmp_path / "my.h5", {"0": np.zeros((1, 4)), **second})
    with refused(message):
        stored(scenes_with(1, 2), FeatureFile(path), tmp_path)


def test_a_truncated_feature_file_is_named(tmp_path):
    path = made_up.write_hdf5(tmp_path / "my.h5", {"0": np.zeros((1, 4))})
    truncate(path)
    with refused("my.h5", "truncated"):
        stored(scenes_with(1), FeatureFile(path), tmp_path)
