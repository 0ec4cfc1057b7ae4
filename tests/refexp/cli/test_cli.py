"""The command line, from a user's side."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import pytest
from PIL import Image

from data_pipelines.readers import READERS
from refexp import registry
from refexp.cli.commands import COMMANDS
from refexp.cli.main import main
from refexp.config_files import load_config
from refexp.evaluation.evaluate import _moved
from tests.scenes import make_scenes, new_run, tiny_config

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
@pytest.mark.parametrize("model", registry.MODELS)
def test_every_bundled_config_is_valid_and_survives_json(model, size):
    for dataset in READERS:
        config = load_config(f"{model}:{dataset}{size}")
        assert load_config(json.loads(json.dumps(config.to_dict()))) == config
        assert type(registry.make_model(config.model, 10)) is registry.MODELS[model]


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


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("c.train.stepz = 1", 'line 4 (c.train.stepz = 1): unknown field "stepz"; Did you mean'),
        ("c.trian.steps = 1", "unknown field 'trian'; Did you mean"),
        ("c.train.update(zzz=1)", 'unknown field "zzz"'),
        ("c.train.steps = 'many'", "line 4 (c.train.steps = 'many')"),
        ("c.unlock().train.stepz = 1", "unknown config field train.stepz;"),
        ("c.model.modules = (1, 2)", "model.modules must hold values like 'att'"),
        ("c = {'model': 'logic'}", "model.name is not set"),
        ("c = {'model': {'name': 'cnn'}, 'data': 'shapes'}", "data is a section"),
        ("c = None", "must define get_config(), which returns a config"),
    ],
)
def test_mistakes_in_a_config_file(capsys, tmp_path, body, message):
    lines = ["c = refexp.get_config('mganet:shapes')", body, "return c"]
    file = tmp_path / "mine.py"
    file.write_text("\n    ".join(["import refexp\ndef get_config():", *lines]))
    line = error_of(capsys, "prepare", f"--config={file}")
    assert message in line and str(file) in line and "Other fields" not in line


@pytest.mark.parametrize("name", COMMANDS)
def test_a_flag_with_two_values_is_refused(capsys, name):
    flags = COMMANDS[name].flags
    for flag in (flag for flag in flags if not flag.repeated):
        others = [f"--{other.name}=x" for other in flags if other.required and other != flag]
        line = error_of(capsys, name, *others, f"--{flag.name}=a", f"-{flag.name}", "b")
        assert f"--{flag.name} takes one value, but is given more than once: 'a', 'b'" in line


def test_eval_takes_several_splits_and_checkpoints(run, capsys, tmp_path):
    flags = [f"--workdir={run}", f"--predictions={tmp_path}/a.json"]
    assert "no split 'tset'" in error_of(capsys, "eval", *flags, "--split=val,tset")
    assert "empty name" in error_of(capsys, "eval", *flags, "--split=val,")
    assert not list(tmp_path.iterdir())
    several = ["--split=val, train", "--checkpoint=best", "--checkpoint=latest"]
    results = output_of(capsys, "eval", *flags, *several)
    assert results[2] == output_of(capsys, "eval", f"--workdir={run}", "--split=train")
    names = ["val-best", "val-latest", "train-best", "train-latest"]
    for name, result in zip(names, results, strict=True):
        assert name.startswith(result["split"])
        assert len(json.loads((tmp_path / f"a-{name}.json").read_text())) == result["count"]


def test_score_reads_what_eval_wrote(run, capsys, tmp_path):
    flags = [f"--workdir={run}", f"--predictions={tmp_path}/a.json"]
    evaluated, scored = (output_of(capsys, command, *flags) for command in ("eval", "score"))
    assert scored.keys() - evaluated.keys() == {"predictions", "missing"}
    assert all(scored[key] == evaluated[key] for key in scored.keys() & evaluated.keys())


def test_a_field_with_two_values_is_refused(capsys):
    line = error_of(capsys, "prepare", *TINY, "--config.train.steps=4")
    assert "--config.train.steps takes one value" in line


def test_no_path_may_be_a_url(run, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (8, 8)).save("a.png")
    Path("boxes.json").write_text("[[0, 0, 4, 4]]")
    Path("graphs.json").write_text("{}")
    config = {"config": "cnn:shapes,small"}
    valid = {
        "train": config | {"workdir": "new"},
        "prepare": config,
        "eval": {"workdir": run},
        "score": {"workdir": run, "predictions": "boxes.json"},
        "predict": {"workdir": run, "expression": "a", "image": "a.png", "boxes": "boxes.json"},
        "find": {},
        "parse": {},
        "generate": {"scene_graphs": "graphs.json", "output": "new"},
        "sweep": {"table": "mganet_5", "data": "shapes,small", "workdir": "new"},
        "export": {"workdir": run, "format": "safetensors", "output": "new"},
        "import": {"checkpoint": "a.png", "workdir": "new"},
    }
    paths = [
        (name, flag.name)
        for name, command in COMMANDS.items()
        for flag in command.flags
        if flag.value.startswith(("FILE", "DIR", "RUN")) or flag.name in ("config", "detector")
    ]
    fields = "data.source data.images data.cache_dir data.features data.detections text.glove"
    paths += [
        ("train", f"config.{field}")
        for field in [*fields.split(), "text.graphs", "train.init_from"]
    ]
    passed = []
    for name, flag in [*paths, ("find", "output")]:
        flags = valid[name] | {flag: "gs://bucket/x.png"}
        if flag == "detector":
            del flags["boxes"]
        words = ["a", "a.png"] if name == "find" else []
        line = error_of(capsys, name, *words, *(f"--{key}={value}" for key, value in flags.items()))
        passed += [] if "is a URL" in line else [(name, flag, line)]
    assert not passed
    assert {path.name for path in tmp_path.iterdir()} == {"a.png", "boxes.json", "graphs.json"}


@pytest.mark.parametrize("arguments", ["--help", "parse cup"])
@pytest.mark.parametrize(("redirect", "cause"), [(">&-", "closed"), (">/dev/full", "No space")])
def test_an_unusable_stdout_is_one_line(arguments, redirect, cause):
    script = f'"$0" -m refexp {arguments} {redirect}'
    result = subprocess.run(["sh", "-c", script, sys.executable], capture_output=True, text=True)
    [line] = result.stderr.splitlines()
    assert result.returncode == 1 and "standard output" in line and cause in line


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "refexp", "parse", "cup"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


def test_another_source_does_not_get_the_runs_pictures():
    run = new_run(tiny_config("cnn"), make_scenes(1))
    run.config.data.update(dataset="custom", source="/a", images="/pictures")
    assert _moved(run, source="/a", features="").data.images == "/pictures"
    assert _moved(run, source="/b", features="").data.images == ""
    assert _moved(run, source="/b", images="/c", features="").data.images == "/c"


def test_eval_names_its_devices(run, capsys):
    main(["eval", f"--workdir={run}"])
    assert f"devices: {jax.device_count()} x " in capsys.readouterr().err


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
