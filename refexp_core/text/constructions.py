"""The constructions that need a rule of their own, and what a run without the rule reads."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from .graph import Edge, LanguageGraph, Node, Ordinal

# Each with the words by which a message names it.
CONSTRUCTIONS = {
    "negation": "'not', 'without' or 'except'",
    "union": "'or'",
    "count": "'the first two'",
    "middle": "'the middle one'",
    "anchor": "'closest to'",
    "between": "'between'",
    "place": "'the one on the left'",
}
# "Player no 5" and "no parking sign" deny nothing.
_NEGATION = re.compile(
    r"(?<!\S)(not|no(?! [.\d]| parking| smoking| entry)|non|without|\w+n ' ?t|isnt|arent|neither"
    r"|unless|except|exclud(ing|ed)|other than|(apart|aside) from|never|nobody|non-\w+|cannot|cant"
    r"|dont|doesnt|nothing(?! but)|none of|(all|(any|every)(thing|one|body)) but)(?!\S)"
)


def negation_in(words: Sequence[str]) -> str:
    """The first words of negation; empty if there are none."""
    found = _NEGATION.search(" ".join(words))
    return found[0] if found else ""


def unparsed_negation(graph: LanguageGraph) -> str:
    """Words of negation that are left in a phrase, where no rule acts on them."""
    phrases = [*(node.text for node in graph.nodes), *(edge.relation for edge in graph.edges)]
    phrases += [node.ordinal.direction for node in graph.nodes if node.ordinal]
    return negation_in([" | ".join(phrases)])


def constructions_of(graph: LanguageGraph) -> set[str]:
    found = set()
    for node in graph.nodes:
        if node.combine == "or":
            found.add("union")
        if node.ordinal:
            found |= _of_ordinal(node.ordinal)
    for edge in graph.edges:
        if edge.negated:
            found.add("negation")
        if edge.anchor:
            found.add("anchor")
        if edge.second is not None:
            found.add("between")
    return found


def _of_ordinal(ordinal: Ordinal) -> set[str]:
    has = {"count": ordinal.count > 1, "middle": ordinal.middle, "place": ordinal.implied}
    return {name for name, present in has.items() if present}


def without_places(graph: LanguageGraph, rules: Collection[str]) -> LanguageGraph:
    """Drops the implied ordinals that `rules` do not cover. Their words are still in the text."""
    nodes = (
        replace(node, ordinal=None)
        if node.ordinal and node.ordinal.implied and _of_ordinal(node.ordinal).difference(rules)
        else node
        for node in graph.nodes
    )
    return replace(graph, nodes=tuple(nodes))


def as_words(graph: LanguageGraph, lacking: Collection[str]) -> LanguageGraph:
    """The graph with these constructions as plain words, from which a model learns what it can."""
    nodes, edges = [_node_as_words(node, lacking) for node in graph.nodes], list[Edge]()
    for edge in graph.edges:
        if edge.negated and "negation" in lacking:
            relation = "not" if edge.identity else f"not {edge.relation}"
            edge = replace(edge, relation=relation, identity=False, negated=False)
        if edge.anchor and ("anchor" in lacking or not nodes[edge.subject].ordinal):
            nodes[edge.subject] = replace(nodes[edge.subject], ordinal=None)
            edge = replace(edge, anchor=False)
        if "between" in lacking:
            edges += [replace(edge, object=end, second=None) for end in dict.fromkeys(edge.objects)]
        else:
            edges.append(edge)
    return replace(graph, nodes=tuple(nodes), edges=tuple(edges))


def _node_as_words(node: Node, lacking: Collection[str]) -> Node:
    ordinal = node.ordinal
    if ordinal and ordinal.middle and "middle" in lacking:
        return replace(node, text=f"{ordinal.direction} {node.text}".strip(), ordinal=None)
    if ordinal and "count" in lacking:
        return replace(node, ordinal=replace(ordinal, count=1))
    return node
