"""From an expression's text to the phrases that a model reads."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from refexp_core.errors import InputError
from refexp_core.text import phrasing
from refexp_core.text.graph import LanguageGraph
from refexp_core.text.parser import parse_or_none, single_node
from refexp_core.text.tokens import split_expression, split_words


class Reading(NamedTuple):
    phrases: list[phrasing.Phrase]
    graph: LanguageGraph | None = None
    steps: Sequence[phrasing.Step] = ()
    unstructured: bool = False  # the parser could make nothing but one node of it


class Reader:
    """Reads by one of the phrasings. A graph among `graphs` replaces the parse of its sentence."""

    def __init__(self, name: str, graphs: Iterable[LanguageGraph] = ()) -> None:
        known = [*phrasing.SENTENCE_PHRASINGS, *phrasing.GRAPH_PHRASINGS]
        if name not in known:
            raise InputError(f"unknown phrasing {name!r}; there are {', '.join(known)}")
        self.name = name
        self.follows_graphs = name in phrasing.GRAPH_PHRASINGS
        self.roles = phrasing.GRAPH_PHRASINGS.get(name, ())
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
            return Reading([phrasing.SENTENCE_PHRASINGS[self.name](text)])
        graph = self.graphs.get("".join(words)) or parse_or_none(text)
        unstructured, graph = graph is None, graph or single_node(text)
        steps = phrasing.plan(graph)
        phrases = [role(graph, step) for step in steps for role in self.roles]
        return Reading(phrases, graph, steps, unstructured)

    def attends_to(self, word: str) -> bool:
        if not self.follows_graphs:
            return True
        return word not in phrasing.FUNCTION_WORDS and any(map(str.isalnum, word))


def key_of(text: str) -> str:
    """What is left of a sentence whichever way it was split into tokens."""
    return "".join(split_words(text))
