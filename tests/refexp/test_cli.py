"""The command line, from a user's side."""

import json
import shutil
import subprocess
import sys

import pytest

import refexp
from refexp import models
from refexp.cli.commands import COMMANDS
from refexp.cli.main import main
from refexp.configs import datasets
from refexp.configs.loading import load_config
from refexp.settings import Settings

TINY = [
    "--config=cnn_lstm:shapes,small",
    "--config.data.shapes.train_scenes=12",
    "--config.data.shapes.val_scenes=45",
    "--config.data.patch_size=4",
    "--config.train.steps",
    "3",
]


def output_of(capsys, *arguments):
    capsys.readouterr()
    main([str(argument) for argument in arguments])
    return json.loads(capsys.readouterr().out)


def error_of(capsys, *arguments):
    capsys.readouterr()
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    printed = capsys.readouterr()
    assert stop.value.code
    assert not printed.out
    [line] = printed.err.splitlines()
    return line


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    main(["train", *TINY, f"--workdir={folder}"])
    return folder


def test_eval_counts_every_expression_once(run, capsys, tmp_path):
    counts = output_of(capsys, "prepare", *TINY)["val"]
    file = tmp_path / "new" / "answers.json"
    result = output_of(capsys, "eval", f"--workdir={run}", f"--predictions={file}")
    assert result["count"] == counts["with_one_referent"] > 200  # more than one batch
    assert result["count"] + sum(result["left_out"].values()) == counts["expressions"]
    assert sum(category["count"] for category in result["by_category"].values()) == result["count"]
    named = [result[key] for key in ("dataset", "split", "boxes", "features")]
    assert named == ["shapes", "val", "ground_truth", "patch"]

    answers = json.loads(file.read_text()).values()
    assert len(answers) == result["count"]
    right = [a["scores"].index(max(a["scores"])) == a["referents"][0] for a in answers]
    assert right == [a["correct"] for a in answers]
    assert result["accuracy"] == sum(right) / len(right)


def test_mistakes_about_a_run(run, capsys, tmp_path):
    workdir = f"--workdir={run}"
    assert "no split 'test'; it has train, val" in error_of(capsys, "eval", workdir, "--split=test")
    assert "no checkpoint 7; choose" in error_of(capsys, "eval", workdir, "--checkpoint=7")
    assert "seed (0, now 1)" in error_of(capsys, "train", *TINY, "--config.seed=1", workdir)
    assert f"{tmp_path} holds no run" in error_of(capsys, "eval", f"--workdir={tmp_path}")
    copy = shutil.copytree(run, tmp_path / "copy", ignore=shutil.ignore_patterns("checkpoints"))
    assert f"{copy} has no checkpoint" in error_of(capsys, "eval", f"--workdir={copy}")
    (copy / "config.json").write_text('{"seed')
    assert "config.json" in error_of(capsys, "eval", f"--workdir={copy}")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--config=mganet", "MODEL:DATASET[,small]"),
        ("--config=magnet:shapes", "unknown model 'magnet'"),
        ("--config=mganet:clever", "unknown dataset 'clever'"),
        ("--config=mganet:shapes,tiny", "unknown config"),
        ("--config=nowhere.py", "nowhere.py does not exist"),
        ("--config=mganet:shapes --config.train.step=1", "unknown config field train.step;"),
        ("--config=mganet:shapes --config.train.steps=many", "train.steps must be of type int"),
        ("--config=mganet:shapes --config.train.steps=-1", "train.steps must be a number of 0"),
        ("--config=mganet:shapes --config.model.width=0", "model.width must be above 0"),
        ("--config=mganet:shapes --config.model.modules=att,size", "model.modules"),
        ("--config=sgmn:shapes --config.model.merge=mean", "model.merge is 'mean'"),
        ("--config=mganet:clevr_ref", "data.source"),
        ("--config=mganet:clevr_ref --config.data.source=/no/such", "/no/such"),
        ("--config=mganet:shapes --epochs=3", "epochs"),
        ("--config=mganet:shapes --train.steps=3", "--config.FIELD=VALUE"),
        ("--config=mganet:shapes --profile=", "--profile is empty"),
        ("", "--config=NAME is required"),
    ],
)
def test_mistakes_in_a_config(capsys, tmp_path, arguments, message):
    assert message in error_of(capsys, "train", f"--workdir={tmp_path}/run", *arguments.split())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("size", ["", ",small"])
@pytest.mark.parametrize("model", models.MODELS)
def test_every_bundled_config_is_valid_and_survives_json(model, size):
    for dataset in datasets.NAMES:
        settings = Settings.from_dict(refexp.get_config(f"{model}:{dataset}{size}").to_dict())
        assert Settings.from_dict(json.loads(json.dumps(settings.to_dict()))) == settings
        assert type(models.build_model(settings.model, 10)) is models.MODELS[model]


def test_a_users_config_file(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text(
        "import refexp\n"
        "def get_config(steps):\n"
        "    config = refexp.get_config('mganet:shapes')\n"
        "    config.model.steps = int(steps)\n"
        "    return config\n"
    )
    config = load_config(f"{file}:5", {"model.modules": "('att', 'loc')"})
    assert (config.model.steps, config.model.modules) == (5, ("att", "loc"))


def test_parse_prints_one_graph_for_each_line(capsys, tmp_path):
    graph = output_of(capsys, "parse", "the cup on the table")
    assert [node["head"] for node in graph["nodes"]] == ["cup", "table"]
    (tmp_path / "lines.txt").write_bytes(b"\xef\xbb\xbfthe cup on the table\r\n\r\nred\r\n")
    main(["parse", f"--input={tmp_path / 'lines.txt'}"])
    graphs = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [graphs[0], graphs[1]["tokens"], graphs[2]["tokens"]] == [graph, [], ["red"]]


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example(capsys, name):
    main([name, "--help"])
    assert f"  refexp {name} " in capsys.readouterr().out


def test_help_and_parse_import_nothing_heavy():
    script = (
        "import sys; sys.modules.update(jax=None, tensorflow=None, numpy=None)\n"
        "from refexp.cli.main import main; main(['--help']); main(['parse', 'a cup'])"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
