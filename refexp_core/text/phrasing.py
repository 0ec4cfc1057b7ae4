"""How each kind of model reads an expression: as one sentence, or as the steps of its graph."""

import dataclasses
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from refexp_core.errors import InputError
from refexp_core.text.graph import Edge, LanguageGraph
from refexp_core.text.parser import parse_or_none, single_node
from refexp_core.text.tokens import (
    END,
    START,
    split_expression,
    split_like_mganet_release,
    split_words,
)

Phrase = list[str]

DETERMINERS = frozenset({"a", "an", "the", "this", "that", "these", "those", "some", "any"})
# These go through the LSTM, but a graph's phrases give them no attention. Nor does punctuation.
FUNCTION_WORDS = DETERMINERS | {"and", "or", "while"}
_NEGATION = re.compile(r"(?<!\S)(?:not|no|non|without|\w+n 't)(?!\S)")
_EXCLUSION = re.compile(
    r"\b(except|excluding|other than|(apart|aside) from|(all|(any|every)(thing|one|body)) but)\b"
)


class Step(NamedTuple):
    """A leaf, or one edge of a node. `batch.Steps` describes `source` and `continues`."""

    node: int
    edge: Edge | None
    source: int
    continues: bool
    completes: bool


def plan(graph: LanguageGraph) -> list[Step]:
    """The graph's leaves and edges in inference order."""
    edges: list[list[Edge]] = [[] for _ in graph.nodes]
    for edge in graph.edges:
        edges[edge.subject].append(edge)
    steps: list[Step] = []
    completed_by: dict[int, int] = {}
    for node in graph.inference_order():
        if not edges[node]:
            steps.append(Step(node, None, -1, continues=False, completes=True))
        for place, edge in enumerate(edges[node], start=1):
            source = completed_by[edge.object]
            steps.append(Step(node, edge, source, place > 1, place == len(edges[node])))
        completed_by[node] = len(steps) - 1
    return steps


def _triple(graph: LanguageGraph, step: Step) -> Phrase:
    """A leaf's own words, or an edge's subject, relation and object in a row."""
    words = _noun_phrase(graph, step.node)
    if step.edge:
        words += step.edge.relation.split() + _noun_phrase(graph, step.edge.object)
    return words


def _noun_phrase(graph: LanguageGraph, index: int) -> Phrase:
    """A node's words with its determiner and its ordinal, which the graph keeps apart."""
    node = graph.nodes[index]
    words = node.text.split()
    if node.ordinal:
        rank = node.ordinal.rank
        rank_word = {1: "first", 2: "second", 3: "third"}.get(rank, f"{rank}th")
        words = [rank_word, *words, *node.ordinal.direction.split()]
    start = node.span[0]
    if start and graph.tokens[start - 1] in DETERMINERS - set(words[:1]):
        words.insert(0, graph.tokens[start - 1])
    return words


def _node(graph: LanguageGraph, step: Step) -> Phrase:
    return graph.nodes[step.node].text.split() if step.completes else []


def _relation(graph: LanguageGraph, step: Step) -> Phrase:
    return step.edge.relation.split() if step.edge and not step.edge.identity else []


def _direction(graph: LanguageGraph, step: Step) -> Phrase:
    ordinal = graph.nodes[step.node].ordinal
    return ordinal.direction.split() if ordinal and step.completes else []


def _sentence(graph: LanguageGraph, step: Step) -> Phrase:
    return list(graph.tokens) if step.node == graph.referent and step.completes else []


def _affirmed(graph: LanguageGraph, step: Step) -> Phrase:
    """The "dog" in "dog not black"."""
    node = graph.nodes[step.node]
    return (_NEGATION.split(node.text)[0].strip() or node.head).split() if step.completes else []


def _denied(graph: LanguageGraph, step: Step) -> Phrase:
    """The "black" in "dog not black"."""
    return "".join(_NEGATION.split(" ".join(_node(graph, step)))[1:]).split()


def _plain_relation(graph: LanguageGraph, step: Step) -> Phrase:
    relation = " ".join(_relation(graph, step))
    return _NEGATION.sub("", relation).split() or ["with"] * bool(relation)


def _negation(graph: LanguageGraph, step: Step) -> Phrase:
    return ["not"] if step.edge and _NEGATION.search(step.edge.relation) else []


def _with_negated_edges(graph: LanguageGraph) -> LanguageGraph:
    """In "man with no hat", the node becomes "hat" and the edge "with no"."""
    nodes, edges = list(graph.nodes), list(graph.edges)
    for place, edge in enumerate(edges):
        if (node := graph.nodes[edge.object]).text.startswith("no "):
            nodes[edge.object] = dataclasses.replace(node, text=node.text.removeprefix("no "))
            edges[place] = dataclasses.replace(edge, relation=f"{edge.relation} no")
    return LanguageGraph(graph.tokens, tuple(nodes), tuple(edges), graph.referent)


def _head(graph: LanguageGraph, step: Step) -> Phrase:
    return graph.nodes[step.node].head.split() if _sentence(graph, step) else []


SENTENCE_PHRASINGS: dict[str, Callable[[str], Phrase]] = {
    "sentence": lambda text: [START, *split_words(text), END],
    "mganet_release": lambda text: [START, *split_like_mganet_release(text), END],
}
# A step has one phrase, which may be empty, for each role.
GRAPH_PHRASINGS: dict[str, tuple[Callable[[LanguageGraph, Step], Phrase], ...]] = {
    "triples": (_triple,),
    "parts": (_node, _relation, _direction),
    "parts_and_sentence": (_node, _relation, _direction, _sentence),
    "open": (_affirmed, _plain_relation, _direction, _sentence, _head, _denied, _negation),
}


class Reading(NamedTuple):
    phrases: list[Phrase]
    graph: LanguageGraph | None = None
    steps: Sequence[Step] = ()
    unstructured: bool = False  # the parser could make nothing but one node of it


class Phraser:
    """Cuts sentences into phrases. A graph among `graphs` replaces the parse of its sentence."""

    def __init__(self, name: str, graphs: Iterable[LanguageGraph] = ()) -> None:
        known = [*SENTENCE_PHRASINGS, *GRAPH_PHRASINGS]
        if name not in known:
            raise InputError(f"unknown phrasing {name!r}; there are {', '.join(known)}")
        self.name = name
        self.follows_graphs = name in GRAPH_PHRASINGS
        self.roles = GRAPH_PHRASINGS.get(name, ())
        self.graphs: dict[str, LanguageGraph] = {}
        self.add_graphs(graphs)

    def add_graphs(self, graphs: Iterable[LanguageGraph]) -> None:
        self.graphs |= {key_of(" ".join(graph.tokens)): graph for graph in graphs}
        if self.graphs and not self.follows_graphs:
            raise InputError("language graphs were given, but this model reads whole sentences")

    def read(self, text: str) -> Reading:
        words = split_expression(text)
        if not words:
            raise InputError("the expression is empty")
        if not self.follows_graphs:
            return Reading([SENTENCE_PHRASINGS[self.name](text)])
        graph = self.graphs.get("".join(words)) or parse_or_none(text)
        unstructured, graph = graph is None, graph or single_node(text)
        graph = _with_negated_edges(graph) if _negation in self.roles else graph
        steps = plan(graph)
        phrases = [role(graph, step) for step in steps for role in self.roles]
        return Reading(phrases, graph, steps, unstructured)

    @staticmethod
    def as_text(phrase: Iterable[str]) -> str:
        return " ".join(word for word in phrase if word not in (START, END))

    def attends_to(self, word: str) -> bool:
        if not self.follows_graphs:
            return True
        return word not in FUNCTION_WORDS and any(map(str.isalnum, word))


def noun_phrases(text: str) -> list[str]:
    """What a sentence asks a detector for: the referent's noun, each node's words, and itself."""
    reading = Phraser("open").read(text)
    assert reading.graph is not None
    roles = (_head, _affirmed, _sentence)
    phrases = (role(reading.graph, step) for role in roles for step in reversed(reading.steps))
    return list(dict.fromkeys(" ".join(phrase) for phrase in phrases if phrase))


def check_open_sentence(text: str) -> None:
    """Refuses what a model with an open vocabulary would answer wrongly, and with confidence."""
    words = " ".join(split_words(text))
    if not re.search("[a-z0-9]", words):
        raise InputError(f"{text!r:.60} has no English word, and the model reads English")
    if found := _EXCLUSION.search(words):
        raise InputError(
            f"the model cannot read {found[0]!r} and would find what it excludes; "
            "use 'not', as in 'the cats that are not on the bed'"
        )


def key_of(text: str) -> str:
    """What is left of a sentence whichever way it was split into tokens."""
    return "".join(split_words(text))
