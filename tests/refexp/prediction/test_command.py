import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import refexp
from refexp import demo
from refexp.cli.main import main
from refexp_core.text.parser import parse
from tests.refexp.prediction.runs import picture_of, shapes_run


@pytest.fixture
def example(tmp_path_factory, tmp_path):
    """The flags that name the run and its first scene, the run, and that scene."""
    run, (scene, *_) = shapes_run(tmp_path_factory)
    image, boxes = picture_of(run, scene), tmp_path / "boxes.json"
    boxes.write_text(json.dumps(scene.boxes.tolist()))
    return (
        ["predict", f"--workdir={run.folder}", f"--image={image}", f"--boxes={boxes}"],
        run,
        scene,
    )


def test_from_pixels_it_gives_the_scores_of_eval_and_a_figure_each(example, tmp_path, capsys):
    flags, run, scene = example
    refexp.evaluate(run.folder, predictions=tmp_path / "answers.json")
    answers = json.loads((tmp_path / "answers.json").read_text())
    expressions = scene.expressions[:2]
    main([*flags, *(f"--expression={e.text}" for e in expressions), f"--figure={tmp_path}/why.png"])

    records = json.loads(capsys.readouterr().out)["predictions"]
    for expression, record in zip(expressions, records, strict=True):
        scores = [entry["score"] for entry in sorted(record["ranking"], key=lambda e: e["object"])]
        np.testing.assert_allclose(scores, answers[expression.id]["scores"], rtol=1e-3, atol=1e-7)
        assert record["set"] == answers[expression.id]["set"]
        assert Image.open(record["figure"]).format == "PNG"
    assert sorted(path.name for path in tmp_path.glob("*.png")) == ["why-1.png", "why-2.png"]


def test_it_follows_a_given_graph_and_imports_nothing_heavy(example, tmp_path):
    graph = parse("the cube").to_json()
    graph["nodes"][0]["text"] = "ball"
    (tmp_path / "graphs.jsonl").write_text(json.dumps(graph))
    barred = "sys.modules.update(dict.fromkeys(['tensorflow', 'matplotlib', 'torch']))"
    code = f"import sys; {barred}; from refexp.cli.main import main; main()"
    flags = [*example[0], "--expression=The cube", f"--graphs={tmp_path}/graphs.jsonl"]
    result = subprocess.run([sys.executable, "-c", code, *flags], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    (record,) = json.loads(result.stdout)["predictions"]
    assert (record["expression"], record["parse"]) == ("The cube", graph)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "either --image"),
        (["--size=wide"], "as in 480x320"),
        (["--image=a.png", "--figure=why.gif"], "must end in one of .png, .pdf, .svg"),
        (["--image=a.png", "--figure=./a.png"], "would overwrite the input"),
        (["--image=a.png", "--boxes=b.json", "--detector=d"], "either --boxes or --detector"),
        (["--image=a.png", "--graphs=g.jsonl"], "no graph in g.jsonl"),
        (["--image=a.png"], "holds no run"),
    ],
)
def test_a_mistake_is_one_line(flags, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.png").touch()
    (tmp_path / "g.jsonl").write_text(json.dumps(parse("the ball").to_json()))
    with pytest.raises(SystemExit):
        main(["predict", "--workdir=run", "--expression=the cube", *flags])
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_unknown_words_come_before_the_box_and_go_to_stderr(example, capsys):
    flags, _, scene = example
    main([*flags, "--expression=the man in a shirt", f"--expression={scene.expressions[0].text}"])
    printed = capsys.readouterr()
    unknown, known = json.loads(printed.out)["predictions"]
    assert list(unknown)[:3] == ["expression", "warning", "unknown_words"]
    assert "'man'" in unknown["warning"] and "'shirt'" in unknown["warning"]
    assert "warning" not in known
    [line] = printed.err.splitlines()
    assert unknown["warning"] in line


def test_the_demo_keeps_a_datasets_boxes(tmp_path):
    (tmp_path / "boxes.json").write_text("{}")
    with pytest.raises(refexp.InputError, match="would overwrite"):
        demo.run_demo(tmp_path)


def test_the_demo_draws_its_example_and_leaves_the_inputs_beside_it(example):
    folder = example[1].folder
    assert Image.open(demo.draw_example(folder)).width > 800
    assert Image.open(folder / "scene.jpg").size == (example[2].width, example[2].height)
    assert np.shape(json.loads((folder / "boxes.json").read_text()))[1] == 4
