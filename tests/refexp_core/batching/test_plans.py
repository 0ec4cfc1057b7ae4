"""Which expressions go into which batch."""

from collections import Counter

import numpy as np
import pytest

from refexp_core.batching.batcher import Batcher, Preprocessor
from refexp_core.batching.order import Order
from refexp_core.batching.plans import EvaluationPlan, TrainingPlan
from refexp_core.text.phrasing import Phraser
from refexp_core.text.tokens import Vocabulary
from tests.scenes import FEATURE_SIZE, TEXTS, examples_of, make_scene

LIMIT = 1500


def random_scenes(seed, count=40):
    random = np.random.default_rng(seed)
    sizes = np.minimum(random.geometric(0.1, (count, 2)), 60)
    return [make_scene(f"s{i}", n, random.choice(TEXTS, k)) for i, (n, k) in enumerate(sizes)]


def batcher(scenes):
    known = Preprocessor(Phraser("parts"), Vocabulary(), None, FEATURE_SIZE)
    return Batcher(examples_of(scenes, known.phraser), known, pairs=True)


def training(scenes, shards=1, images=6, group_size=0, pairs=LIMIT):
    sizes = {"images": images, "group_size": group_size, "pairs": pairs}
    return TrainingPlan(batcher(scenes), shards, seed=0, **sizes)


def all_ids(scenes):
    return Counter(e.id for scene in scenes for e in scene.expressions)


def examples_in(plan, step, scenes):
    """The step's scenes and expressions, after a check that its batches hold just these."""
    every, found = [(scene, e) for scene in scenes for e in scene.expressions], []
    for index, shard in enumerate(plan[step][0], start=step * plan.shards):
        batch, examples = plan.batch(index), [every[i] for i in shard.expressions]
        assert batch.expression_mask.sum() == len(examples)
        for row, (scene, expression) in enumerate(examples):
            objects = (batch.image_index[row], batch.object_mask[batch.image_index[row]])
            assert np.array_equal(batch.boxes[objects], scene.boxes)
            assert np.array_equal(batch.features[objects], scene.features)
            assert tuple(np.flatnonzero(batch.referents[row])) == expression.referents
        filler = len(batch.packing.phrases) * batch.tokens.shape[-1]
        assert (batch.packing.lanes < filler).sum() == np.count_nonzero(batch.tokens)
        found += examples
    return found


@pytest.mark.parametrize(("seed", "devices"), [(0, 1), (1, 3), (2, 8)])
def test_a_pass_holds_every_expression_once(seed, devices):
    scenes = random_scenes(seed)
    plan = EvaluationPlan(batcher(scenes), devices)
    seen = Counter(e.id for step in range(plan.steps) for _, e in examples_in(plan, step, scenes))
    assert seen == all_ids(scenes)


def test_more_padding_needs_fewer_shapes():
    def shapes(padding):
        sizes = {"images": 2, "group_size": 0, "pairs": 0}
        plan = TrainingPlan(batcher(random_scenes(0)), 1, seed=0, padding=padding, **sizes)
        return {plan[step][1] for step in range(100)}

    assert len(shapes(0.5)) > len(shapes(10)) == 1


@pytest.mark.parametrize("group_size", [0, 1, 4])
def test_each_epoch_holds_every_expression_once_in_a_new_order(group_size):
    source = batcher(random_scenes(0))

    def epoch(seed, number):
        order = Order(
            source.examples.image, source.pairs, seed=seed, groups=1, group_size=group_size
        )
        steps = range(number * order.groups_per_epoch, (number + 1) * order.groups_per_epoch)
        return np.concatenate([order[step] for step in steps]).tolist()

    assert sorted(epoch(0, 0)) == sorted(epoch(0, 1)) == list(range(len(source.examples)))
    assert epoch(0, 1) != epoch(0, 0) != epoch(1, 0)


def test_training_batches_depend_on_the_step_alone_and_have_few_shapes():
    scenes = random_scenes(3, count=200)
    first, second = (training(scenes, 2, images=16, group_size=2, pairs=0) for _ in range(2))
    for step in range(150):
        assert examples_in(first, step, scenes)
    assert len({first[step][1] for step in range(150)}) <= 3
    np.testing.assert_equal(second.batch(299), first.batch(299))


def test_an_epoch_keeps_to_the_limit_and_holds_every_expression_once():
    scenes = random_scenes(0)
    plan, sizes = training(scenes), []
    steps = range(int(np.ceil(plan.order.steps_per_epoch)))
    for step in steps:
        examples = examples_in(plan, step, scenes)
        sizes.append(sum(len(scene.boxes) * (len(scene.boxes) - 1) for scene, _ in examples))
        assert sizes[-1] <= LIMIT or len(examples) == 1
        assert len({scene.id for scene, _ in examples}) <= 6
    assert np.mean(sizes) > LIMIT / 2
    # The last step may reach into the next epoch.
    stream, count = [plan.order[step] for step in steps], len(plan.batcher.examples)
    assert sum(map(len, stream[:-1])) < count
    assert sorted(np.concatenate(stream)[:count]) == list(range(count))


def test_a_limited_batch_depends_on_the_step_alone():
    scenes = random_scenes(1, count=10)
    walked, jumped = training(scenes), training(scenes)
    epoch = int(walked.order.steps_per_epoch)
    in_order = [walked.batch(step) for step in range(4 * epoch)]
    for step in (len(in_order) - 1, 0, epoch + 1):
        np.testing.assert_equal(jumped.batch(step), in_order[step])


def test_a_limit_that_does_not_bind_changes_no_batch():
    scenes = [make_scene(f"s{i}", 3 + i % 9, TEXTS) for i in range(20)]
    free, limited = (training(scenes, images=7, group_size=2, pairs=x) for x in (0, 50_000))
    assert limited.order.steps_per_epoch == free.order.steps_per_epoch
    for step in range(30):  # into the fourth epoch
        np.testing.assert_equal(limited.batch(step), free.batch(step))
