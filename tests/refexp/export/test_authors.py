"""MGA-Net's best.pth, in and out, with the weights and scores of the authors' own classes."""

import json
import os
import shlex

import jax
import numpy as np
import pytest
import safetensors.torch
import torch

import refexp
from data_pipelines.prepare import load_split
from refexp.cli.main import main
from refexp.config_files import load_config
from refexp.run import Run
from refexp_core.errors import InputError
from tests.refexp.export.trained import documented

KERNEL = "sent_graph_matching.match_vis.weight"


@pytest.fixture(scope="module")
def expected(reference):
    return json.loads((reference / "mganet/expected.json").read_text())


@pytest.fixture
def download(reference, expected, tmp_path, monkeypatch):
    """Makes the current folder hold what the authors release. `change` edits the checkpoint."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "release").symlink_to(reference / "mganet/data")
    (tmp_path / "vocab.json").write_bytes((tmp_path / "release/vocab.json").read_bytes())

    def save(name="T3", change=lambda checkpoint: None):
        state = safetensors.torch.load_file(reference / f"mganet/weights_{name}.safetensors")
        checkpoint = {
            "model_state_dict": state,
            "opt": dict(expected[name]["opt"]),
            "optimizer_state_dict": torch.optim.Adam([torch.zeros(1)]).state_dict(),
            "epoch": 7,
            "best_acc": np.int64(8) / 10,
        }
        change(checkpoint)
        # The format of the PyTorch that the authors used.
        torch.save(checkpoint, "best.pth", _use_new_zipfile_serialization=False)
        return state

    return save


@pytest.mark.parametrize("name", ["T0", "T3"])
def test_eval_gives_the_authors_scores(download, expected, name, tmp_path, capsys):
    download(name)
    importing, evaluating = documented("The authors' MGA-Net", "sh").splitlines()
    main([*shlex.split(importing)[1:], f"--pool_length={expected['longest_expression']}"])
    capsys.readouterr()
    main([*shlex.split(evaluating)[1:], "--predictions=answers.json"])
    assert json.loads(capsys.readouterr().out)["count"] == 10
    answers = json.loads((tmp_path / "answers.json").read_text()).values()
    for answer, wanted in zip(answers, expected[name]["eval_scores"], strict=True):
        np.testing.assert_allclose(answer["scores"], wanted, atol=1e-5, rtol=0)


def test_an_export_gives_the_authors_their_files_back(download, tmp_path):
    state = download()
    refexp.import_run("best.pth", "run")
    assert refexp.export_run("run", "torch", "out")["start"] == "features"
    exported = torch.load("out/best.pth", weights_only=True)["model_state_dict"]
    weights = {name: x for name, x in exported.items() if "num_batches" not in name}
    torch.testing.assert_close(weights, {name: state[name] for name in weights}, atol=0, rtol=0)
    assert {name for name in state if "num_batches" not in name} == set(weights)
    norms = {name.removesuffix("running_var") for name in state if name.endswith("running_var")}
    assert exported.keys() - weights.keys() == {f"{norm}num_batches_tracked" for norm in norms}
    theirs, ours = (json.loads((tmp_path / x / "vocab.json").read_text()) for x in (".", "out"))
    assert ours == theirs

    refexp.import_run("out/best.pth", "again")
    first, again = Run.open("run"), Run.open("again")
    assert again.config == first.config
    jax.tree.map(np.testing.assert_array_equal, again.variables(), first.variables())


def test_the_run_has_the_authors_words_and_features(download):
    download()
    refexp.import_run("best.pth", "run")
    run = Run.open("run")
    assert (run.model.pool_length, run.model.phrasing) == (55, "mganet_release")
    assert run.config.data.features == "timm/resnet101.tv_in1k"
    assert run.config.data.resnet.jpeg_crops
    boxes, features = [[0, 0, 9, 9], [20, 5, 9, 9]], np.eye(2, 1024)
    prediction = refexp.load("run").predict((480, 320), "The big zebra", boxes, features)
    assert prediction.unknown_words == ["zebra"]
    assert prediction.scores.shape == (2,)


def test_training_goes_on_from_an_import(download, tmp_path):
    download("T0")
    refexp.import_run("best.pth", "runs/authors")
    names = {}
    setup, _ = documented("Training on").split("refexp.train(")
    exec(setup, names)
    config = names["config"]
    config.train.steps = 1
    scenes = load_split(load_config(config).data, "val")
    result = refexp.train(config, "runs/further", scenes=scenes)
    assert result["step"] == 1
    before, after = (Run.open(f"runs/{x}").variables()["params"] for x in ("authors", "further"))
    moved = jax.tree.leaves(jax.tree.map(lambda x, y: np.abs(x - y).max(), before, after))
    assert 0 < max(moved) < 1.1 * config.train.learning_rate


def _tensor(name, value):
    return lambda checkpoint: checkpoint["model_state_dict"].update({name: value})


class _Trap:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda checkpoint: checkpoint["model_state_dict"].pop(KERNEL), f"lacks {KERNEL}"),
        (_tensor("head.weight", torch.zeros(1)), "also holds head.weight"),
        (_tensor(KERNEL, torch.zeros(8, 9)), rf"{KERNEL} .* shape \(8, 9\), not \(8, 8\)"),
        (_tensor(KERNEL, torch.full((8, 8), torch.nan)), f"{KERNEL} .* NaN"),
        (_tensor(KERNEL, "text"), f"{KERNEL}' is not a tensor"),
        (lambda checkpoint: checkpoint["opt"].update(rounds=0), "also holds .*loc_GRU"),
        (lambda checkpoint: checkpoint["opt"].update(rnn_type="gru"), "rnn_type='gru'"),
        (lambda checkpoint: checkpoint.pop("opt"), "has no 'opt'"),
        (lambda checkpoint: checkpoint.update(epoch=_Trap()), "might run code"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(download, tmp_path, change, message):
    download(change=change)
    with pytest.raises(InputError, match=message):
        refexp.import_run("best.pth", "run")
    assert {file.name for file in tmp_path.iterdir()} == {"best.pth", "release", "vocab.json"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ({"zebra": 54}, "has 55 words, but rnn_encoder.embedding.weight .* has 54 rows"),
        ({"zebra": 60}, "no id 54"),
        ({"zebra": "54"}, "not a vocabulary"),
    ],
)
def test_a_vocabulary_that_does_not_fit_is_refused(download, tmp_path, words, message):
    download()
    file = tmp_path / "vocab.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | words))
    with pytest.raises(InputError, match=message):
        refexp.import_run("best.pth", "run")
    assert not (tmp_path / "run").exists()


def test_a_cut_file_or_bare_weights_are_refused(download, tmp_path):
    torch.save(download(), "bare.pth")
    with pytest.raises(InputError, match="holds weights alone"):
        refexp.import_run("bare.pth", "run")
    os.truncate("best.pth", (tmp_path / "best.pth").stat().st_size - 100)
    with pytest.raises(InputError, match="is damaged"):
        refexp.import_run("best.pth", "run")


@pytest.mark.parametrize("bare", [False, True])
def test_sgmns_checkpoint_is_named_as_such(tmp_path, bare):
    state = {"module.seq_encoder.embedding.weight": torch.zeros(5, 3)}
    torch.save(state if bare else {"model_state_dict": state}, tmp_path / "best.pth.tar")
    with pytest.raises(InputError, match="the authors' SGMN, which is not imported"):
        refexp.import_run(tmp_path / "best.pth.tar", tmp_path / "run")


def test_an_import_replaces_nothing(download):
    download()
    refexp.import_run("best.pth", "run")
    with pytest.raises(InputError, match="exists already"):
        refexp.import_run("best.pth", "run", pool_length=9)
    assert Run.open("run").model.pool_length == 55
