from collections import Counter

import numpy as np

from refexp_core.batching.batcher import TrainingBatches
from tests.refexp_core.batching.test_batcher import all_ids, batcher, random_scenes

LIMIT = 1500


def limited(scenes):
    return TrainingBatches(batcher(), scenes, images=6, group_size=0, seed=0, pairs=LIMIT)


def test_an_epoch_keeps_to_the_limit_and_holds_every_expression_once():
    scenes = random_scenes(0)
    batches, seen, sizes = limited(scenes), Counter(), []
    for step in range(batches.steps_per_epoch):
        [examples] = batches[step].examples
        sizes.append(sum(len(scene.boxes) * (len(scene.boxes) - 1) for scene, _ in examples))
        assert sizes[-1] <= LIMIT or len(examples) == 1
        assert len({scene.id for scene, _ in examples}) <= 6
        seen.update(expression.id for _, expression in examples)
    assert seen == all_ids(scenes)
    assert np.mean(sizes) > LIMIT / 2


def test_a_batch_depends_on_the_step_alone():
    scenes = random_scenes(1, count=10)
    walked, jumped = limited(scenes), limited(scenes)
    in_order = [walked[step].batches for step in range(4 * walked.steps_per_epoch)]
    for step in (len(in_order) - 1, 0, walked.steps_per_epoch + 1):
        np.testing.assert_equal(jumped[step].batches, in_order[step])
