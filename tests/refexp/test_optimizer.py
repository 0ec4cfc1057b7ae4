"""The choice of optimiser, frozen parts, and a rate for each part."""

import pytest
from flax.traverse_util import flatten_dict

import refexp
from refexp.run import Run
from tests.refexp.training.runs import assert_same_weights, logged
from tests.scenes import make_scenes, tiny, tiny_config


def train(folder, model="cnn", **recipe):
    config = tiny_config(model)
    config.train.update(schedule="constant", log_every=1, **recipe)
    refexp.train(config, folder, scenes=make_scenes(3))  # every batch holds them all
    return flatten_dict(Run.open(folder).variables("latest"), sep=".")


def first_weights(model):
    return flatten_dict(tiny(model).variables, sep=".")


def test_each_optimizer_lowers_the_loss_in_its_own_way_and_resumes_exactly(tmp_path):
    last = set()
    for name in ("adam", "lion", "sgd"):
        whole, resumed = tmp_path / name, tmp_path / f"{name} resumed"
        for folder, steps in ((whole, 12), (resumed, 5), (resumed, 12)):
            train(folder, optimizer=name, steps=steps)
        losses = [loss for _, loss in logged(whole, "train/loss")]
        assert losses[-1] < 0.99 * losses[0], name
        assert_same_weights(resumed, whole)
        last.add(losses[-1])
    assert len(last) == 3


def test_a_frozen_part_keeps_its_weights_and_statistics_also_after_a_resume(tmp_path):
    for steps in (2, 4):
        after = train(tmp_path, "cnn_lstm", freeze=("objects",), weight_decay=0.1, steps=steps)
    before = first_weights("cnn_lstm")
    frozen = {name for name in before if ".objects." in name}
    kept = {name for name in before if before[name].tobytes() == after[name].tobytes()}
    assert frozen <= kept
    for names in (frozen, before.keys() - kept):
        assert {name.split(".")[0] for name in names} == {"params", "batch_stats"}


def test_the_innermost_named_part_sets_the_rate(tmp_path):
    """Lion moves every weight by just its rate."""
    rates = ("objects=0.5", "objects.mlp.linear_2=3")
    recipe = {"optimizer": "lion", "learning_rate": 0.01, "part_rates": rates, "steps": 1}
    after, multiples = train(tmp_path, "cnn_lstm", **recipe), set()
    for name, before in first_weights("cnn_lstm").items():
        if name.endswith("kernel"):
            multiple = 3 if ".objects.mlp.linear_2." in name else 0.5 if ".objects." in name else 1
            assert abs(after[name] - before).max() == pytest.approx(0.01 * multiple, rel=1e-3), name
            multiples.add(multiple)
    assert len(multiples) == 3


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ({"freeze": ("lok",)}, "no part 'lok'; its parts are .*objects"),
        ({"part_rates": ("lok=2",)}, "no part 'lok'"),
        ({"part_rates": ("objects",)}, "PART=MULTIPLE"),
        ({"optimizer": "adamw"}, "choose from adam, lion, sgd"),
    ],
)
def test_mistakes_are_refused_and_leave_nothing(tmp_path, recipe, message):
    with pytest.raises(refexp.InputError, match=message):
        train(tmp_path / "run", "cnn_lstm", **recipe)
    assert not list(tmp_path.iterdir())
