from random import Random

import pytest

from data_pipelines.generator.layouts import LAYOUTS, Pattern
from data_pipelines.generator.lists import load_lists
from data_pipelines.generator.wording import indefinite_article, predicate, put_into_words
from refexp_core.text.parser import parse

LISTS = load_lists()


def wordings(edges, nodes, relations):
    pairs = [(int(pair[0]), int(pair[1])) for pair in edges.split()]
    layout = next(number for number, each in enumerate(LAYOUTS) if each.edges == pairs)
    pattern = Pattern(layout, tuple(tuple(node.split()[::-1]) for node in nodes), relations)
    return {put_into_words(pattern, LISTS, Random(seed))[0] for seed in range(100)}


@pytest.mark.parametrize(
    ("edges", "nodes", "relations", "expected"),
    [
        ("", ["wood old table"], (), "there is an old wood table"),
        ("", ["red shoes"], (), "there are some red shoes"),
        ("01", ["men", "grass"], ("sit on",), "the men who are sitting on grass"),
        ("01", ["cars", "wheels"], ("has",), "the cars that have wheels"),
        ("01", ["kite", "sky"], ("in",), "the kite in the sky"),
        ("01", ["cup", "cup"], ("same color",), "the cup that is the same color as another cup"),
        ("01 12", ["sock", "leg", "man"], ("on", "of"), "the sock on a leg of a man"),
        (
            "01 02 21",
            ["cup", "table", "plate"],
            ("on", "near", "on"),
            "the cup that is both on a table and near a plate that is on that same table",
        ),
        (
            "01 02 03",
            ["man", "hat", "umbrella", "dog"],
            ("wear", "hold", "has"),
            "the man who is wearing a hat, is holding an umbrella and has a dog",
        ),
    ],
)
def test_sentences(edges, nodes, relations, expected):
    assert expected in wordings(edges, nodes, relations)


@pytest.mark.parametrize("number", range(len(LAYOUTS)))
def test_every_template_of_a_layout_parses_to_its_graph(number):
    layout, rng = LAYOUTS[number], Random(0)
    nouns = [("man",), ("cup", "red"), ("trees",), ("grass",), ("shirt",), ("dog",), ("girl",)]
    of_things = ["on", "has", "same material", "to the left of", "taller than"]
    # The parser takes "holding" and "wearing" for what the nearest person or animal does.
    relations_of = dict.fromkeys(["man", "dog", "girl"], (*of_things, "hold", "wear"))
    for _ in range(50):
        nodes = tuple(rng.sample(nouns, layout.size))
        relations = (rng.choice(relations_of.get(nodes[i][0], of_things)) for i, _ in layout.edges)
        pattern = Pattern(number, nodes, tuple(relations))
        text, graph = put_into_words(pattern, LISTS, rng)
        assert parse(text) == graph, text


def test_verbs_are_inflected():
    names = ["ride", "lie on", "hit", "carries", "watches", "cover", "lying on", "park next", "by"]
    assert [predicate(name, LISTS).words for name in names] == [
        *("riding", "lying on", "hitting", "carrying", "watching", "covering", "lying on"),
        *("parked next to", "by"),
    ]


def test_articles_go_by_sound():
    assert {indefinite_article(w) for w in ("uniform", "utensil", "used car", "horse")} == {"a"}
    assert {indefinite_article(w) for w in ("umbrella", "urn", "unripe pear", "hour")} == {"an"}
