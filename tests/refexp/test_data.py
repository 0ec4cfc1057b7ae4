import dataclasses

import pytest

from refexp.config_files import load_config
from refexp.data import Data, training_plan
from tests.scenes import TEXTS, make_scene


@pytest.mark.parametrize("name", ["mganet:custom", "logic:custom", "logic:custom,small"])
def test_crowded_images_give_batches_within_the_default_limit(name):
    labels = tuple((f"class {i % 5}",) for i in range(200))
    scenes = [
        dataclasses.replace(make_scene(f"s{i}", 200, TEXTS), labels=labels) for i in range(80)
    ]
    data = Data(load_config(name, {"data.features": "labels"}))
    training = data.training(scenes)
    plan = training_plan(data.new_run(training), training, devices=1)
    for step in range(100):
        [shard], shape = plan[step]
        padded = max(shape.pair_rows, shape.candidate_pair_rows)
        assert 0 < shard.needs().candidate_pair_rows <= padded <= data.config.train.pairs_per_batch
