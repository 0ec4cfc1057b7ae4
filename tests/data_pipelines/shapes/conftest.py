import json
from types import SimpleNamespace

import pytest

from data_pipelines.shapes import SplitSettings, write_split


@pytest.fixture(scope="session")
def make_split(tmp_path_factory):
    """Writes a split and reads it back."""

    def make(split="train", scenes=20, expressions_per_scene=10, seed=0, **settings):
        folder = tmp_path_factory.mktemp("shapes")
        write_split(folder, split, SplitSettings(scenes, expressions_per_scene, seed, **settings))
        records = {
            name: json.loads((folder / name / f"shapes_{split}_{name}.json").read_text())[name]
            for name in ("scenes", "refexps")
        }
        scene_of = {scene["image_filename"]: scene for scene in records["scenes"]}
        pairs = [(scene_of[each["image_filename"]], each) for each in records["refexps"]]
        return SimpleNamespace(images=folder / "images" / split, pairs=pairs, **records)

    return make


@pytest.fixture(scope="session")
def usual(make_split):
    return make_split(scenes=300)


@pytest.fixture(scope="session")
def crowded(make_split):
    return make_split(min_objects=20, max_objects=20)


@pytest.fixture(scope="session")
def deep(make_split):
    return make_split(scenes=50, min_hops=4, max_hops=5)
