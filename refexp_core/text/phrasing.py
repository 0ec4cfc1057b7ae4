"""How each kind of model reads an expression: as one sentence, or as the steps of its graph."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ..errors import InputError
from .constructions import (
    CONSTRUCTIONS,
    as_words,
    constructions_of,
    negation_in,
    unparsed_negation,
    without_places,
)
from .graph import NO_HEAD, Edge, LanguageGraph
from .parser import parse_or_none, single_node
from .parser.doubts import doubts_about, fraction_in, states_absence
from .tokens import (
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


class Step(NamedTuple):
    """A leaf, or one edge of a node. `batch.Steps` describes `source`, `continues`, `second`."""

    node: int
    edge: Edge | None
    source: int
    continues: bool
    completes: bool
    second: int = -1


def plan(graph: LanguageGraph) -> list[Step]:
    """The graph's leaves and edges in inference order. An anchor is its node's last edge."""
    edges: list[list[Edge]] = [[] for _ in graph.nodes]
    for edge in sorted(graph.edges, key=lambda edge: edge.anchor):
        edges[edge.subject].append(edge)
    steps: list[Step] = []
    completed_by: dict[int, int] = {}
    for node in graph.inference_order():
        if not edges[node]:
            steps.append(Step(node, None, -1, continues=False, completes=True))
        for place, edge in enumerate(edges[node], start=1):
            source, *second = (completed_by[end] for end in edge.objects)
            steps.append(Step(node, edge, source, place > 1, place == len(edges[node]), *second))
        completed_by[node] = len(steps) - 1
    return steps


def _triple(graph: LanguageGraph, step: Step) -> Phrase:
    """A leaf's own words, or an edge's subject, relation and object in a row."""
    words = _noun_phrase(graph, step.node)
    if step.edge:
        words += step.edge.relation.split() + _landmark(graph, step.edge.object)
    return words


def _landmark(graph: LanguageGraph, index: int) -> Phrase:
    """A union has no words of its own, so its members stand for it."""
    if words := _noun_phrase(graph, index):
        return words
    members = [edge.object for edge in graph.edges if edge.subject == index and edge.identity]
    return " or ".join(" ".join(_noun_phrase(graph, member)) for member in members).split()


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


def _node_without_place(graph: LanguageGraph, step: Step) -> Phrase:
    """The leftmost cube is "the cube on the left" even where all cubes stand on the right."""
    words, ordinal = _node(graph, step), graph.nodes[step.node].ordinal
    if ordinal and ordinal.implied:
        return f" {' '.join(words)} ".replace(f" {ordinal.direction} ", " ", 1).split()
    return words


def _relation(graph: LanguageGraph, step: Step) -> Phrase:
    return step.edge.relation.split() if step.edge and not step.edge.identity else []


def _direction(graph: LanguageGraph, step: Step) -> Phrase:
    ordinal = graph.nodes[step.node].ordinal
    return ordinal.direction.split() if ordinal and step.completes else []


def _sentence(graph: LanguageGraph, step: Step) -> Phrase:
    return list(graph.tokens) if step.node == graph.referent and step.completes else []


def _head(graph: LanguageGraph, step: Step) -> Phrase:
    head = graph.nodes[step.node].head
    return head.split() if _sentence(graph, step) and head != NO_HEAD else []


def _number(graph: LanguageGraph, step: Step) -> Phrase:
    """Whether the grammar asks for several objects, even with a noun that is new to the model."""
    node = graph.nodes[step.node]
    if not _sentence(graph, step):
        return []
    if node.combine == "or" and not node.text:
        return ["both"]
    return ["several"] * (node.number not in (None, "singular", 1))


SENTENCE_PHRASINGS: dict[str, Callable[[str], Phrase]] = {
    "sentence": lambda text: [START, *split_words(text), END],
    "mganet_release": lambda text: [START, *split_like_mganet_release(text), END],
}
# A step has one phrase, which may be empty, for each role.
GRAPH_PHRASINGS: dict[str, tuple[Callable[[LanguageGraph, Step], Phrase], ...]] = {
    "triples": (_triple,),
    "parts": (_node_without_place, _relation, _direction),
    "parts_and_sentence": (_node, _relation, _direction, _sentence),
    "open": (_node, _relation, _direction, _sentence, _head, _number),
}


class Reading(NamedTuple):
    phrases: list[Phrase]
    graph: LanguageGraph | None = None
    steps: Sequence[Step] = ()
    unstructured: bool = False  # the parser could make nothing but one node of it
    executed: frozenset[str] = frozenset()  # its constructions that the run has rules for
    lacking: frozenset[str] = frozenset()  # those that the run reads as mere words
    stray_negation: str = ""  # words of negation that the graph leaves in a phrase

    @property
    def lack(self) -> str:
        """What a message says of the missing rules; empty if none is."""
        names = [words for name, words in CONSTRUCTIONS.items() if name in self.lacking]
        return f"the run has no rule for {', nor for '.join(names)}" if names else ""

    @property
    def refusal(self) -> str:
        """Why no answer to the parser's graph could be right; empty if one could."""
        if self.stray_negation:
            return (
                f"the parser cannot tell what {self.stray_negation!r} denies here, and the "
                "answer might be the opposite; write it as in 'the cats that are not on the bed'"
            )
        if fraction := self.graph and fraction_in(self.graph):
            return f"{fraction!r} does not say which are meant; write it as in 'the two left cats'"
        if self.graph and states_absence(self.graph):
            return "it says what is absent; name what to find, as in 'the bed with no cat on it'"
        return ""

    @property
    def doubts(self) -> list[str]:
        """What the sentence says and no graph can."""
        return doubts_about(self.graph) if self.graph else []


class Phraser:
    """Cuts sentences into phrases. A graph among `graphs` replaces the parse of its sentence.

    Attributes:
        rules: The `CONSTRUCTIONS` that the model executes. It reads the others as words.
    """

    def __init__(
        self, name: str, graphs: Iterable[LanguageGraph] = (), rules: Iterable[str] = ()
    ) -> None:
        known = [*SENTENCE_PHRASINGS, *GRAPH_PHRASINGS]
        if name not in known:
            raise InputError(f"unknown phrasing {name!r}; there are {', '.join(known)}")
        self.name = name
        self.follows_graphs = name in GRAPH_PHRASINGS
        self.roles = GRAPH_PHRASINGS.get(name, ())
        # The roles whose phrases an encoder looks for in the picture.
        self.visual = [role in (_node, _sentence, _head) for role in self.roles] * (name == "open")
        # A model that reads the parts joins edges by "or" without being taught.
        self.rules = frozenset(rules).union(["union"] if _relation in self.roles else [])
        if unknown := self.rules.difference(CONSTRUCTIONS):
            raise InputError(f"this refexp has no rule for {min(unknown)!r}: upgrade it")
        self.graphs: dict[str, LanguageGraph] = {}
        self.add_graphs(graphs)

    def add_graphs(self, graphs: Iterable[LanguageGraph]) -> None:
        self.graphs |= {key_of(" ".join(graph.tokens)): graph for graph in graphs}
        if self.graphs and not self.follows_graphs:
            raise InputError("language graphs were given, but this model reads whole sentences")

    def keeping(self, rules: Iterable[str]) -> "Phraser":
        """A copy with only these of its rules."""
        return Phraser(self.name, self.graphs.values(), self.rules.intersection(rules))

    def read(self, text: str) -> Reading:
        words = split_expression(text)
        if not words:
            raise InputError("the expression is empty")
        if not self.follows_graphs:
            lacking = frozenset(["negation"] if negation_in(words) else [])
            return Reading([SENTENCE_PHRASINGS[self.name](text)], lacking=lacking)
        graph = self.graphs.get("".join(words)) or parse_or_none(text)
        unstructured, graph = graph is None, graph or single_node(text)
        if "place" in (found := constructions_of(graph)):
            found = constructions_of(graph := without_places(graph, self.rules))
        lacking = frozenset(found - self.rules)
        stray = unparsed_negation(graph)
        if lacking:
            graph = as_words(graph, lacking)
        steps = plan(graph)
        phrases = [role(graph, step) for step in steps for role in self.roles]
        return Reading(phrases, graph, steps, unstructured, self.rules & found, lacking, stray)

    @staticmethod
    def as_text(phrase: Iterable[str]) -> str:
        return " ".join(word for word in phrase if word not in (START, END))

    def attends_to(self, word: str) -> bool:
        if not self.follows_graphs:
            return True
        return word not in FUNCTION_WORDS and any(map(str.isalnum, word))


def noun_phrases(text: str) -> list[str]:
    """What a sentence asks a detector for: the referent's noun, each node's words, and itself."""
    reading = Phraser("open", rules=CONSTRUCTIONS).read(text)
    assert reading.graph is not None
    roles = (_head, _node, _sentence)
    phrases = (role(reading.graph, step) for role in roles for step in reversed(reading.steps))
    return list(dict.fromkeys(" ".join(phrase) for phrase in phrases if phrase))


def check_open_sentence(text: str) -> None:
    """Refuses what a model with an open vocabulary would answer wrongly, and with confidence."""
    if not re.search("[a-z0-9]", " ".join(split_words(text))):
        raise InputError(f"{text!r:.60} has no English word, and the model reads English")


def key_of(text: str) -> str:
    """What is left of a sentence whichever way it was split into tokens."""
    return "".join(split_words(text))
