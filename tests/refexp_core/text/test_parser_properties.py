import json
import random
import re
import tomllib
from importlib.resources import files

import pytest

from refexp_core.text.constructions import unparsed_negation
from refexp_core.text.graph import LanguageGraph
from refexp_core.text.parser import parse
from refexp_core.text.tokens import split_words

ODD_WORDS = [
    "猫",
    "кошка",
    "कुत्ता",
    "قطة",
    "İ",
    "🐈",
    "👩‍🚀",
    "½",
    "\0",
    "\ud800",
    "0th",
    "999th",
    "_",
]
GLUE = """
the a of that is and or it , ; . 's ' same as both either from left second which on
not no nor neither except but all two one other closest to between
""".split()  # noqa: SIM905


def word_lists():
    folder = files("refexp_core.text.parser")
    for name in ("function_words.toml", "content_words.toml"):
        for words in tomllib.loads((folder / name).read_text("utf-8")).values():
            yield [word.split("/")[-1].replace("_", " ") for word in words.split()]


def check_well_formed(text):
    graph = parse(text)
    assert list(graph.tokens) == split_words(text), text
    assert LanguageGraph.from_json(json.loads(json.dumps(graph.to_json()))) == graph, text
    if graph.tokens:
        assert all(node.head for node in graph.nodes), text
        implied = [node for node in graph.nodes if node.ordinal and node.ordinal.implied]
        assert all(node.ordinal.direction in node.text for node in implied), text
        assert all(edge.relation for edge in graph.edges), text
    return graph


@pytest.mark.parametrize("seed", range(3))
def test_any_order_of_words_gives_a_valid_graph_that_keeps_unknown_words(seed):
    rng = random.Random(seed)
    lists = [*word_lists(), *[GLUE] * 25, *[["cup", "holding", "parked"]] * 10, ODD_WORDS]
    for _ in range(2000):
        words = [rng.choice(rng.choice(lists)) for _ in range(rng.randrange(20))]
        unknown = rng.sample(["zork", "zorks", "zorking", "zorked", "zorkly"], rng.randrange(4))
        for word in unknown:
            words.insert(rng.randrange(len(words) + 1), word)
        text = " ".join(words)
        graph = check_well_formed(text)
        phrases = [node.text for node in graph.nodes] + [edge.relation for edge in graph.edges]
        phrases += [node.ordinal.direction for node in graph.nodes if node.ordinal]
        assert set(unknown) <= set(" ".join(phrases).split()), text


def test_a_negation_is_never_lost():
    rng = random.Random(0)
    words = ["the", "a", "cube", "balls", "red", "big", "largest", "one", "left of", "behind"]
    words += ["that is", "and", "or", "on the left", "closest to", "between", "with", "holding"]
    words += ["just", "only", "both", "either", "it", "is", "from", "very", "the ball", ",", "."]
    negations = ["not", "isn't", "no", "without", "except", "other than", "neither", "non-red"]
    negations += ["never", "nothing", "nobody", "cannot", "not just", "not only", "unless"]
    for _ in range(5000):
        parts = rng.choices(words, k=rng.randrange(7))
        parts.insert(rng.randrange(len(parts) + 1), rng.choice(negations))
        graph = parse(text := " ".join(parts))
        is_kept = any(edge.negated for edge in graph.edges) or unparsed_negation(graph)
        assert is_kept or re.match("(only |just )*no ,", text), text  # "no, the left one"


def test_any_characters_give_a_valid_graph():
    rng = random.Random(0)
    alphabet = [*"ast1 '-.()", *ODD_WORDS]
    for _ in range(2000):
        check_well_formed("".join(rng.choices(alphabet, k=rng.randrange(20))))


@pytest.mark.parametrize(
    "phrase", ["cup that is near the ", "red and ", "left ", "( ", "one of ", "not "]
)
@pytest.mark.parametrize("repeats", [30, 60])
def test_long_text_keeps_every_token(phrase, repeats):
    text = phrase * repeats + "cup"
    graph = parse(text)
    assert list(graph.tokens) == split_words(text)
    assert len(graph.inference_order()) == len(graph.nodes)


def test_a_tree_put_into_words_is_recovered():
    rng = random.Random(0)
    nouns = ["cup", "tall man", "red and white bus", "parked car", "street light", "metal watch"]
    relations = ["on", "to the left of", "next to", "wearing", "covered by", "sitting on top of"]

    def describe(depth, nodes, edges):
        index = len(nodes)
        nodes.append(rng.choice(nouns))
        clauses = []
        for _ in range(rng.randrange(3) if depth else 0):
            relation = rng.choice(relations)
            edges.append((index, len(nodes), relation))
            clauses.append(f"{relation} {describe(depth - 1, nodes, edges)}")
        opening = ["", " that is ", " that is both "][len(clauses)]
        return f"the {nodes[index]}{opening}{' and '.join(clauses)}"

    for _ in range(500):
        nodes, edges = [], []
        text = describe(3, nodes, edges)
        graph = parse(text)
        assert [node.text for node in graph.nodes] == nodes, text
        assert [(e.subject, e.object, e.relation) for e in graph.edges] == edges, text
