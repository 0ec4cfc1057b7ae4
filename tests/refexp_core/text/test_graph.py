import json

import pytest

from refexp_core.errors import MAX_EDGES, MAX_NODES, MAX_TOKENS, InputError
from refexp_core.text.graph import Edge, LanguageGraph, Node, Ordinal

NODE = {"text": "cup", "head": "cup", "span": [0, 1]}


def graph_json(pairs=((0, 1),), nodes=2, **changes):
    return {
        "tokens": ["cup"],
        "nodes": [NODE] * nodes,
        "edges": [{"subject": s, "object": o, "relation": "near"} for s, o in pairs],
        "referent": 0,
        **changes,
    }


def with_node(**changes):
    return {**graph_json(), "nodes": [NODE, {**NODE, **changes}]}


def with_edge(**changes):
    return graph_json(edges=[{"subject": 0, "object": 1, "relation": "near", **changes}])


def test_json_round_trip_leaves_defaults_out():
    graph = LanguageGraph(
        ("cubes", "balls", "rings"),
        (
            Node("cubes", "cubes", (0, 1), combine="or"),
            Node("balls", "balls", (1, 2), ordinal=Ordinal(2, "from left")),
            Node("rings", "rings", (2, 3)),
        ),
        (Edge(0, 1, "is", identity=True), Edge(0, 2, "near")),
        0,
    )
    data = json.loads(json.dumps(graph.to_json()))
    assert LanguageGraph.from_json(data) == graph
    assert data["nodes"][2] == {"text": "rings", "head": "rings", "span": [2, 3]}
    assert data["edges"][1] == {"subject": 0, "object": 2, "relation": "near"}


def test_every_field_survives_json():
    nodes = (
        Node("", "", (0, 0), ordinal=Ordinal(1, "nearest", count=2), number=2),
        Node("cup", "cup", (0, 1), ordinal=Ordinal(1, "middle", middle=True, implied=True)),
        Node("cup", "cup", (0, 1), number="plural"),
    )
    edges = (Edge(0, 1, "to", anchor=True), Edge(0, 1, "between", negated=True, second=2))
    graph = LanguageGraph(("cup",), nodes, edges, 0)
    assert LanguageGraph.from_json(json.loads(json.dumps(graph.to_json()))) == graph
    assert graph.inference_order() == [1, 2, 0]


def test_defaults_may_be_spelled_out():
    plain = LanguageGraph.from_json(graph_json())
    assert LanguageGraph.from_json(with_node(combine="and", ordinal=None)) == plain
    assert LanguageGraph.from_json(with_edge(identity=False)) == plain


def test_phrases_as_people_type_them_become_tokens():
    graph = LanguageGraph.from_json(with_node(text=" Man's  Red,tall cup"))
    assert graph.nodes[1].text == "man 's red , tall cup"


def test_a_shared_node_comes_once_and_before_all_that_it_modifies():
    pairs = [(2, 0), (2, 3), (3, 0), (0, 1)]
    graph = LanguageGraph.from_json(graph_json(pairs, nodes=4, referent=2))
    assert graph.inference_order() == [1, 0, 3, 2]


def test_the_largest_graph_is_accepted():
    pairs = [(i, i + 1) for i in range(MAX_NODES - 1)]
    pairs += [(0, 1)] * (MAX_EDGES - len(pairs))
    graph = LanguageGraph.from_json(graph_json(pairs, MAX_NODES, tokens=["cup"] * MAX_TOKENS))
    assert graph.inference_order() == list(range(MAX_NODES))[::-1]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (graph_json([(0, 1), (1, 0)]), "cycle through node 0"),
        (graph_json([(0, 1), (1, 1)]), "cycle through node 1"),
        (graph_json([(1, 2), (2, 1)], nodes=3), r"cycle among nodes \[1, 2\]"),
        (graph_json([]), "second referent.*node 1"),
        (graph_json([(0, 1), (2, 1)], nodes=3), "second referent.*node 2"),
        (graph_json([(1, 0)]), "second referent.*node 1"),
        (graph_json(referent=[0, 1]), '"referent" must be an integer'),
        (graph_json(referent=True), '"referent" must be an integer'),
        (graph_json(referent=2), '"referent" must be from 0 to 1, not 2'),
        (graph_json([], nodes=0), "no nodes"),
        (graph_json(nodes=MAX_NODES + 1), f"nodes; the limit is {MAX_NODES}"),
        (graph_json([(0, 1)] * (MAX_EDGES + 1)), f"edges; the limit is {MAX_EDGES}"),
        (graph_json(tokens=["a"] * (MAX_TOKENS + 1)), f"tokens; the limit is {MAX_TOKENS}"),
        (graph_json(tokens="cup"), '"tokens" must be a list'),
        (graph_json(tokens=[1]), "only strings"),
        (graph_json(root=0), "unknown key 'root'"),
        ({"tokens": []}, 'lacks "nodes"'),
        ([], "must be a JSON object"),
        (with_node(text=None), 'node 1: "text" must be a string'),
        (with_node(text="a " * (MAX_TOKENS + 1)), f"node 1.*the limit is {MAX_TOKENS}"),
        (with_node(span=[0, 2]), 'node 1: "span"'),
        (with_node(span=[1, 0]), 'node 1: "span"'),
        (with_node(span=[0]), 'node 1: "span"'),
        (with_node(combine="xor"), '"and" or "or"'),
        (with_node(ordinal={"rank": 0, "direction": "left"}), '"rank" must be from 1'),
        (with_node(ordinal={"rank": 1}), 'ordinal of node 1 lacks "direction"'),
        (with_edge(object=-1), 'edge 0: "object" must be from 0 to 1'),
        (with_edge(identity="yes"), "true or false"),
        (with_edge(second=0), "cycle through node 0"),
        (with_edge(second=2), '"second" must be from 0 to 1'),
        (with_edge(second=1, identity=True), "only one of"),
        (with_edge(anchor=True), "node 0 has an anchor, but no ordinal"),
        (with_edge(anchor=True, negated=True), "cannot be negated"),
        (with_node(number="few"), '"number" must be'),
        (with_node(number=True), '"number" must be'),
        (with_node(ordinal={"rank": 1, "direction": "left", "count": 0}), '"count" must be'),
        (with_node(ordinal={"rank": 2, "direction": "mid", "middle": True}), '"rank" must be 1'),
    ],
)
def test_a_bad_graph_is_refused_in_one_line(data, message):
    with pytest.raises(InputError, match=message) as refusal:
        LanguageGraph.from_json(data)
    assert "\n" not in str(refusal.value)
