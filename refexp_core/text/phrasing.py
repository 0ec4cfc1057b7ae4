"""How each kind of model reads an expression: as one sentence, or as the steps of its graph."""

from collections.abc import Callable
from typing import NamedTuple

from refexp_core.text.graph import Edge, LanguageGraph, Node
from refexp_core.text.tokens import split_like_mganet_release, split_words
from refexp_core.text.vocabulary import END, START

Phrase = list[str]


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


def _triple(graph: LanguageGraph, step: Step) -> list[Phrase]:
    """A leaf's own words, or an edge's subject, relation and object in a row."""
    words = _with_ordinal(graph.nodes[step.node])
    if step.edge:
        words += step.edge.relation.split() + _with_ordinal(graph.nodes[step.edge.object])
    return [words]


def _with_ordinal(node: Node) -> Phrase:
    if node.ordinal is None:
        return node.text.split()
    rank = node.ordinal.rank
    rank_word = {1: "first", 2: "second", 3: "third"}.get(rank, f"{rank}th")
    return [rank_word, *node.text.split(), *node.ordinal.direction.split()]


SENTENCE_PHRASINGS: dict[str, Callable[[str], Phrase]] = {
    "sentence": lambda text: [START, *split_words(text), END],
    "mganet_release": lambda text: [START, *split_like_mganet_release(text), END],
}
# Each gives the same number of phrases for every step.
GRAPH_PHRASINGS: dict[str, Callable[[LanguageGraph, Step], list[Phrase]]] = {"triples": _triple}

# These go through the LSTM, but a graph's phrases give them no attention. Nor does punctuation.
FUNCTION_WORDS = frozenset(
    {"a", "an", "the", "this", "that", "these", "those", "some", "any", "and", "or", "while"}
)
