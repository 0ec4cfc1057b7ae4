import json
import signal
import subprocess
import sys
from collections import Counter
from random import Random

import pytest

from data_pipelines.generator import writing
from data_pipelines.generator.lists import load_lists
from data_pipelines.generator.matching import Facts
from data_pipelines.generator.sampling import Frequencies, Sampler, quotas
from data_pipelines.scene_graphs import read_scene_graphs
from data_pipelines.settings import DataSettings
from refexp.cli.main import main
from tests.data_pipelines.generator import naive
from tests.data_pipelines.generator.made_up_graphs import crowded_scenes, run, scene
from tests.data_pipelines.made_up import read, refused, write_json


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def texts(folder):
    return " ".join(entry["expression"] for entry in naive.all_expressions(folder))


def test_the_output_depends_on_the_seed_and_not_on_the_workers(tmp_path):
    scenes = crowded_scenes(200)
    alone, several, other = (
        contents(run(tmp_path / f"{seed}-{n}", scenes, seed=seed, workers=n, per_image=2)[0])
        for seed, n in ((0, 1), (0, 2), (1, 1))
    )
    assert len(alone) == 5
    assert alone == several != other


def test_the_reader_gets_the_objects_back_and_splits_share_no_image(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "_IMAGES_PER_FILE", 7)
    scenes = crowded_scenes(20)
    folder, _ = run(tmp_path, scenes, val_share=0.2, test_share=0.1)
    images = {}
    for split, entries in naive.read_expressions(folder).items():
        for each in read(DataSettings("ref_reasoning", str(folder)), split):
            assert images.setdefault(each.id, split) == split
            objects = scenes[each.id]["objects"].values()
            assert each.boxes.tolist() == [[o[key] for key in "xywh"] for o in objects]
            assert each.labels == tuple((o["name"], *o["attributes"]) for o in objects)
            for expression in each.expressions:
                entry = entries[expression.id]
                assert expression.referents == (entry["target_index"],)
                assert expression.difficulty == entry["difficulty"]
    assert Counter(images.values()) == {"train": 14, "val": 4, "test": 2}


def test_what_is_left_out_is_counted(tmp_path):
    scenes = {
        "empty": scene(),
        "twins": scene(["cup", "near 1"], ["cup", "near 0"]),
        "flawed": scene(["cup", "on 0", "on 9", "near 8", "on 1"], ["table"]),
        "face": scene(["nose", "to the left of 1"], ["eyes", "in 2"], ["air"]),
    }
    folder, statistics = run(tmp_path, scenes)
    assert statistics["left_out"] == {
        "empty_scenes": 1,
        "scenes_without_unique_referent": 1,
        "relations_to_missing_objects": 2,
        "self_relations": 1,
        "objects_of_dropped_classes": 1,
        "dropped_edges": 2,
    }
    assert {entry["image_id"] for entry in naive.all_expressions(folder)} == {"flawed", "face"}
    assert {"left", "air"}.isdisjoint(texts(folder).split())


def test_names_that_read_the_same_are_the_same(tmp_path):
    twins = scene(["Man", "wear 2"], ["man", "wearing 3"], ["hat"], ["HAT"])
    with refused("no expression could be made", "other 1"):
        run(tmp_path, {"1": twins})


def test_lists_can_be_replaced(tmp_path):
    lists = tmp_path / "lists.toml"
    lists.write_text('dropped_classes = ["Cup"]\n[attribute_kinds]\nsize = ["big"]\n')
    things = scene(["cup"], ["big red air"], ["big red box"])
    said = texts(run(tmp_path, {"1": things}, lists=str(lists))[0])
    assert "air" in said and "the same size as" in said
    assert "cup" not in said and "color" not in said


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("colours = []", "unknown list 'colours'"),
        ('verbs = "sit"', "verbs in"),
        ("verbs = [", "malformed"),
        ('[[dropped_edges]]\nrelations = ["on"]', "lacks the key 'classes'"),
    ],
)
def test_bad_lists_are_refused(tmp_path, text, cause):
    (tmp_path / "lists.toml").write_text(text)
    with refused("lists.toml", cause):
        load_lists(str(tmp_path / "lists.toml"))


def test_common_classes_and_relations_are_drawn_less_often(tmp_path):
    things = scene(["cup", "on 1", "near 2"], ["box"], ["bag"])
    [graph] = read_scene_graphs(write_json(tmp_path / "graphs.json", {"1": things}))
    frequencies = Frequencies(Counter(cup=100, box=1, bag=1), Counter(on=100, near=1))
    lists = load_lists()
    sampler = Sampler(Facts(graph, lists), lists, frequencies, Random(0))
    patterns = [found.pattern for _ in range(5000) for found in sampler.candidates(1)]
    drawn = Counter(p.relations or p.nodes[0] for p in patterns)
    assert drawn["near",] > 5 * drawn["on",] > 0
    assert drawn["box",] > 5 * drawn["cup",] > 0


def test_scarce_difficulties_are_kept_whole_and_the_others_share_the_rest():
    supply = {(1, 1): 5, (3, 1): 900, (3, 2): 100, (3, 3): 4}
    assert quotas(supply, 100) == {(1, 1): 5, (3, 1): 13, (3, 2): 13, (3, 3): 4}


STOPPED = """
import os, signal, sys
from data_pipelines.generator import pipeline
from refexp.cli.main import main
# The first result is in, so the workers are running.
pipeline.pickle = type("Spool", (), {"dump": lambda *_: os.killpg(0, signal.SIGTERM)})
main(sys.argv[1:])
"""


def test_sigterm_leaves_no_worker_and_no_file(tmp_path):
    source = write_json(tmp_path / "graphs.json", crowded_scenes(70))
    flags = [f"--scene_graphs={source}", f"--output={tmp_path}/out", "--per_image=1", "--workers=2"]
    command = [sys.executable, "-c", STOPPED, "generate", *flags]
    # The pipes stay open, and this times out, for as long as any worker lives.
    result = subprocess.run(command, capture_output=True, start_new_session=True, timeout=60)
    assert result.returncode == -signal.SIGTERM
    assert b"Traceback" not in result.stderr and b"leaked" not in result.stderr
    assert list(tmp_path.iterdir()) == [source]


def test_the_command_takes_several_files(tmp_path, capsys):
    scenes = list(crowded_scenes(6).items())
    write_json(tmp_path / "folder/train_sceneGraphs.json", dict(scenes[:4]))
    write_json(tmp_path / "more.json", dict(scenes[4:]))
    sources = [f"--scene_graphs={tmp_path / name}" for name in ("folder", "more.json")]
    main(["generate", *sources, f"--output={tmp_path / 'out'}", "--test_share=0"])
    statistics = json.loads(capsys.readouterr().out)
    images = {split: counts["images"] for split, counts in statistics["splits"].items()}
    assert images == {"train": 5, "val": 1}


@pytest.mark.parametrize(
    ("flags", "change", "cause"),
    [
        (["--seed=x"], {}, "--seed must be of type int"),
        (["--val_share=0.6", "--test_share=0.5"], {}, "test_share must be"),
        (["--scene_graphs=graphs.json"], {}, "image 1 is in graphs.json and again"),
        (["--output=."], {}, "exists already"),
        ([], {"w": -1}, "object 0 of image 1 of graphs.json is malformed"),
        ([], {"attributes": "red"}, "not a list"),
        ([], {"relations": [{"name": "on"}]}, "lacks the key 'object'"),
    ],
)
def test_a_mistake_ends_in_one_line_and_leaves_nothing(
    tmp_path, monkeypatch, capsys, flags, change, cause
):
    monkeypatch.chdir(tmp_path)
    things = scene(["cup"])
    things["objects"]["0"] |= change
    write_json(tmp_path / "graphs.json", {"1": things})
    output = [] if "--output=." in flags else ["--output=out"]
    with pytest.raises(SystemExit):
        main(["generate", "--scene_graphs=graphs.json", *output, *flags])
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line
    assert [path.name for path in tmp_path.iterdir()] == ["graphs.json"]
