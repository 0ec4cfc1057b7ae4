import dataclasses
from collections import Counter

import numpy as np
import pytest

from refexp_core.errors import MAX_EDGES, MAX_NODES, MAX_OBJECTS, MAX_TOKENS
from refexp_core.batching.batcher import Batcher, TrainingBatches
from refexp_core.batching.encoder import Encoder
from refexp_core.batching.lanes import assign_lanes
from refexp_core.batching.order import Order
from refexp_core.errors import InputError
from refexp_core.text.phrasing import Phraser
from refexp_core.text.tokens import Vocabulary
from tests.scenes import FEATURE_SIZE, TEXTS, make_scene


def random_scenes(seed, count=40):
    random = np.random.default_rng(seed)
    sizes = np.minimum(random.geometric(0.1, (count, 2)), 60)
    return [make_scene(f"s{i}", n, random.choice(TEXTS, k)) for i, (n, k) in enumerate(sizes)]


def batcher(devices=1, phrasing="parts"):
    return Batcher(Encoder(Reader(phrasing), Vocabulary()), FEATURE_SIZE, True, devices)


def all_ids(scenes):
    return Counter(e.id for scene in scenes for e in scene.expressions)


def assert_holds_its_examples(padded):
    for batch, examples in zip(padded.batches, padded.examples, strict=True):
        assert batch.expression_mask.sum() == len(examples)
        for row, (scene, expression) in enumerate(examples):
            image = batch.image_index[row]
            np.testing.assert_array_equal(batch.boxes[image][batch.object_mask[image]], scene.boxes)
            assert tuple(np.flatnonzero(batch.referents[row])) == expression.referents
        filler = len(batch.packing.phrases) * batch.tokens.shape[-1]
        assert (batch.packing.lanes < filler).sum() == np.count_nonzero(batch.tokens)


@pytest.mark.parametrize(("seed", "devices"), [(0, 1), (1, 3), (2, 8)])
def test_a_pass_holds_every_expression_once(seed, devices):
    scenes, seen = random_scenes(seed), Counter()
    for padded in batcher(devices).once(scenes):
        assert_holds_its_examples(padded)
        seen.update(e.id for examples in padded.examples for _, e in examples)
    assert seen == all_ids(scenes)


@pytest.mark.parametrize("group_size", [0, 1, 4])
def test_each_epoch_holds_every_expression_once_in_a_new_order(group_size):
    scenes = random_scenes(0)
    order = Order(scenes, group_size, seed=0)
    size = order.groups_per_epoch
    epochs = [
        [e.id for at in range(start, start + size) for e in order.take(at, 1)[0].expressions]
        for start in (0, size)
    ]
    assert Counter(epochs[0]) == Counter(epochs[1]) == all_ids(scenes)
    assert epochs[0] != epochs[1]
    assert Order(scenes, group_size, seed=1).take(0, 5) != order.take(0, 5)


def test_training_batches_depend_on_the_step_alone_and_have_few_shapes():
    scenes = random_scenes(3, count=200)
    first, second = (
        TrainingBatches(batcher(2), scenes, images=16, group_size=2, seed=0) for _ in range(2)
    )
    shapes = set()
    for step in range(150):
        assert_holds_its_examples(padded := first[step])
        shapes.add(padded.batches[0].packing.candidate_pairs.shape)
    assert len(shapes) <= 3
    np.testing.assert_equal(second[149].batches, padded.batches)


def test_lanes_are_nearly_full_and_never_overlap():
    lengths = np.random.default_rng(0).integers(1, 59, 200)
    lane, offset, count = assign_lanes(lengths.tolist(), 58)
    slots = [(lane[i], offset[i] + t) for i, length in enumerate(lengths) for t in range(length)]
    assert len(set(slots)) == len(slots) > 0.9 * count * 58
    assert (offset + lengths).max() <= 58


def test_an_expression_past_the_limit_is_refused_by_id():
    scene = make_scene("long", 2, ["word " * (MAX_TOKENS + 1)])
    with pytest.raises(InputError, match=r"expression long\.0: .*513 tokens; the limit is 512"):
        batcher(phrasing="sentence").once([scene])


def test_labels_go_by_name_and_unknown_ones_add_nothing():
    labels = Vocabulary().grown(Counter(["red", "cube"]))
    scene = dataclasses.replace(make_scene("s", 2, []), labels=(("red", "cube"), ("sofa", "red")))
    features = Encoder(Reader("sentence"), Vocabulary(), labels).features(scene)
    named = [[labels.names[i] for i in np.flatnonzero(row)] for row in features]
    assert named == [["cube", "red"], ["red"]]
