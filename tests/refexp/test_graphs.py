"""Users' own language graphs."""

import json

import pytest

from refexp import InputError
from refexp.graphs import read_graphs
from refexp_core.text.phrasing import Phraser


def graph(*edges):
    nodes = [{"text": word, "head": word, "span": [0, 1]} for word in ("mug", "desk")]
    links = [{"subject": s, "object": o, "relation": "under"} for s, o in edges]
    return json.dumps({"tokens": ["A", "cup"], "nodes": nodes, "edges": links, "referent": 0})


def read(tmp_path, *lines):
    (tmp_path / "graphs.jsonl").write_text("\n".join(lines))
    return read_graphs(tmp_path / "graphs.jsonl")


def test_a_given_graph_replaces_the_parse_of_its_sentence_alone(tmp_path):
    phraser = Phraser("triples", read(tmp_path, graph((0, 1)), "", graph((0, 1))))
    assert phraser.read("a  Cup").phrases == [["desk"], ["mug", "under", "desk"]]
    assert phraser.read("the cup").phrases == [["the", "cup"]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (graph((0, 1), (1, 0)), "line 2: .*cycle"),
        (graph(), "line 2: .*second referent"),
        (graph((0, 1), (0, 1)), "line 2: .*another graph"),
        (graph((0, 1))[:-5], "line 2: "),
    ],
)
def test_bad_graphs_are_named_by_line(tmp_path, line, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, graph((0, 1)), line)
