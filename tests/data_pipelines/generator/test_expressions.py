"""What is generated, checked against the scene graphs by other means."""

import json
from collections import Counter

import pytest

from data_pipelines.generator import GeneratorSettings, generate
from refexp_core.text.parser import parse
from tests.data_pipelines.generator import naive
from tests.data_pipelines.generator.made_up_graphs import crowded_scenes, run


@pytest.fixture(
    scope="module",
    params=["made_up", "gqa", "vrd/val", pytest.param("vrd", marks=pytest.mark.slow)],
)
def generated(request, tmp_path_factory):
    """Every expression with its image's objects, and the statistics."""
    root = tmp_path_factory.mktemp("generated")
    if request.param == "made_up":
        scenes = crowded_scenes(60)
        folder, statistics = run(root, scenes, workers=1)
    else:
        name, _, split = request.param.partition("/")
        files = sorted((request.getfixturevalue("excerpts") / name).glob(f"{split}*Graphs.json"))
        scenes = {key: s for path in files for key, s in json.loads(path.read_text()).items()}
        folder, statistics = root, generate(files, root, GeneratorSettings(workers=1))
    entries = naive.all_expressions(folder)
    assert len(entries) == statistics["expressions"] > 500
    return [(entry, scenes[entry["image_id"]]["objects"]) for entry in entries], statistics


def conditions(entry):
    return naive.conditions(dict(enumerate(entry["program"])))


def test_a_naive_matcher_finds_the_referent_alone_and_the_same_difficulty(generated):
    for entry, objects in generated[0]:
        nodes, edges = conditions(entry)
        assert naive.matches(objects, nodes, edges, 0) == {entry["referent_id"]}, entry
        assert naive.difficulty(objects, nodes, edges) == entry["difficulty"], entry
        assert len(nodes) == entry["num_nodes"]
        assert list(objects)[entry["target_index"]] == entry["referent_id"]
        assert entry["bbox"] == [objects[entry["referent_id"]][key] for key in "xywh"]


def test_every_step_has_the_answer_of_its_sub_expression(generated):
    for entry, objects in generated[0]:
        for number, step in enumerate(entry["program"]):
            nodes, edges = naive.conditions(naive.steps_behind(entry["program"], number))
            stated = {list(objects)[index] for index in step["output"]}
            assert stated == naive.matches(objects, nodes, edges, step["node"]), entry
        assert step["output"] == [entry["target_index"]]


def test_the_graph_says_what_the_program_does(generated):
    for entry, _ in generated[0]:
        nodes, edges = conditions(entry)
        graph = entry["graph"]
        for number, node in enumerate(graph["nodes"]):
            words = set(node["text"].split()) - {"another", "other"}
            assert words == set(" ".join(nodes[number]).split())
        relations = {(edge["subject"], edge["object"]): edge["relation"] for edge in graph["edges"]}
        assert len(relations) == len(edges)
        for subject, name, other in edges:
            words = relations[subject, other].split()
            assert any(word[:2] == part[:2] for word in words for part in name.split()), entry


def test_the_parser_recovers_the_graph(generated):
    recovered = [parse(e["expression"]).to_json() == e["graph"] for e, _ in generated[0]]
    assert sum(recovered) / len(recovered) >= 0.97


def test_no_attribute_gives_away_a_same_attribute_edge(generated):
    checked = 0
    for entry, _ in generated[0]:
        nodes, edges = conditions(entry)
        for subject, relation, other in edges:
            if relation.startswith("same "):
                spoken = nodes[subject][1:] + nodes[other][1:]
                assert set(spoken).isdisjoint(naive.KINDS[relation.removeprefix("same ")])
                checked += 1
    has_attributes = any(o["attributes"] for _, objects in generated[0] for o in objects.values())
    assert bool(checked) == has_attributes


def test_the_set_is_balanced_and_its_statistics_are_true(generated):
    entries, statistics = [entry for entry, _ in generated[0]], generated[1]
    cells = Counter((entry["num_nodes"], entry["difficulty"]) for entry in entries)
    table = statistics["by_nodes_and_difficulty"]
    assert cells == {(int(n), int(d)): count for n in table for d, count in table[n].items()}
    assert abs(cells[2, 1] - cells[2, 2]) <= 1
    assert max(table, key=statistics["by_nodes"].get) == "3"
    assert set(table) == set("12345")
    assert set(statistics["by_layout"]) == {"single", "chain", "branch", "shared"}
    assert len({(e["image_id"], e["expression"]) for e in entries}) == len(entries)
