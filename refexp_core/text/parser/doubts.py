"""Notices what a sentence says and its graph cannot, so that an answer can carry a warning."""

import re
from collections.abc import Iterator

from ..graph import Edge, LanguageGraph, Node
from . import lexicon, tags
from .converses import opposite_of

_BEFORE_NOUN = tags.MODIFIERS + tags.MODIFYING_NOUN
_AMOUNT = ("most", "fewest", "least", "more", "fewer", "less")
_COMPARISON = re.compile(
    r"\b(?:(?:twice|times) as|each other|one another|(?:the|a) (?:same|different) "
    r"(?:colou?r|size|shape|material)s?(?! \w))\b"
)
_RANK = re.compile(r"(first|second|third|fourth|fifth|\d+(st|nd|rd|th))\b(?! base| floor| row)")
_FRACTION = re.compile(
    r"(?:^|\b(?:about|only|just|and|or|find|select|pick|me) )"
    r"(half|(?:a|one|two|three) (?:half|third|quarter)s?)(?: of)?(?: all| the| these| those)+ (.*)"
)
_ABSENCE = re.compile(r"there ?(?:is|are|was|were|' ?s)(?: not?| nothing|n ?' ?t)\b")
_NO_COMPARISON = "the graph compares only an object with a landmark, as in 'taller than the boy'"


def doubts_about(graph: LanguageGraph) -> list[str]:
    """Each way in which the graph may mean something else than its sentence."""
    doubts = list(_of_referent(graph))
    for index, node in enumerate(graph.nodes):
        if node.ordinal:
            doubts += _of_ordinal(graph, index)
        elif rank := _RANK.match(node.text):
            doubts.append(f"the sentence does not say from where {rank[0]!r} counts")
    for edge in graph.edges:
        doubts += _of_edge(graph, edge)
    if _COMPARISON.search(" ".join(graph.tokens)):
        doubts.append(_NO_COMPARISON)
    return list(dict.fromkeys(doubts))


def fraction_in(graph: LanguageGraph) -> str:
    """The "half" of "half of the balls", which does not say which of them; else empty."""
    found = _FRACTION.search(" ".join(graph.tokens))
    if not found:
        return ""
    nouns = (word for word in found[2].split() if lexicon.tag_of(word) not in _BEFORE_NOUN)
    noun = next(nouns, "")
    return found[1] if lexicon.is_plural(noun) and noun not in lexicon.WORN else ""


def states_absence(graph: LanguageGraph) -> bool:
    """True of "there is no cube", whose graph would ask for all that has no cube."""
    return bool(_ABSENCE.match(" ".join(graph.tokens)))


def _of_referent(graph: LanguageGraph) -> Iterator[str]:
    opening = graph.nodes[graph.referent].text.partition(" ")[0]
    if opening in lexicon.OTHERS and not any(edge.negated for edge in graph.edges):
        yield f"the sentence does not say what {opening!r} leaves out"


def _of_ordinal(graph: LanguageGraph, index: int) -> Iterator[str]:
    node = graph.nodes[index]
    assert node.ordinal is not None
    words = [*node.ordinal.direction.split(), *node.text.split()]
    words += [w for e in graph.edges if e.subject == index for w in e.relation.split()[:1]]
    extremes = [w for w in words if w.endswith("st") and lexicon.tag_of(w) == tags.SUPERLATIVE]
    if len(orders := sorted(set(extremes) - {"last"})) > 1:
        yield f"the graph cannot order by both {orders[0]!r} and {orders[1]!r}"
    elif node.ordinal.count == 1 and _picks_several(graph, node):
        yield f"{node.ordinal.direction!r} picks one object unless a numeral says how many"


def _picks_several(graph: LanguageGraph, node: Node) -> bool:
    """True of "the largest cubes", unlike "the largest of the cubes" or "… and smallest cubes"."""
    assert node.ordinal is not None
    if node.ordinal.rank > 1:
        return "every" in _before(graph, node, 2)
    may_be_one = node.head in lexicon.WORN | {"sheep"} or "pair" in node.text.split()
    if may_be_one or not _is_plural(node) or node.number == "singular":
        return False
    before = _before(graph, node, 3)
    is_picked = node.ordinal.direction in before[-1:] and "and" not in before
    return node.number == "plural" or is_picked


def _of_edge(graph: LanguageGraph, edge: Edge) -> Iterator[str]:
    target = graph.nodes[edge.object]
    if edge.relation.partition(" ")[0] == "than":  # "closer to the ball | than to the box"
        yield _NO_COMPARISON
    if edge.second == edge.object:  # "between two balls"
        if target.combine == "or":
            yield "'between' needs a noun phrase for each side, as in 'the red and the blue ball'"
    elif amount := _amount(graph, edge):
        yield f"the graph cannot count, so {amount!r} is read as 'at least one'"
    elif not edge.identity and (word := _universal(graph, edge)):
        yield f"the graph reads {word!r} as 'at least one' here"


def _amount(graph: LanguageGraph, edge: Edge) -> str:
    """The text of "three apples", "only one apple" and "the most apples"."""
    node = graph.nodes[edge.object]
    words = node.text.split()
    is_named = edge.identity and _before(graph, node, 1) == ("the",)  # "all but the two dogs"
    if is_named or node.ordinal or node.head not in words:
        return ""
    before = words[: words.index(node.head)]
    if _is_plural(node):
        is_counted = any(lexicon.numeral_of(word) > 1 or word == "dozen" for word in before)
        is_counted |= " ".join(before) in _AMOUNT
    else:
        is_counted = before[:2] in (["exactly", "one"], ["only", "one"])
        is_exact = edge.identity or edge.relation.endswith(("than", "only", "exactly"))
        is_counted |= before == ["one"] and is_exact
    return node.text if is_counted else ""


def _universal(graph: LanguageGraph, edge: Edge) -> str:
    """The word by which a relation should hold of all its objects, where the graph has "some"."""
    node = graph.nodes[edge.object]
    if edge.relation == "most of":
        return "most"
    if not node.text:
        return ""
    before = [word for word in _before(graph, node, 3) if word not in ("of", "the")][-1:]
    is_both = before == ["both"] and _is_plural(node) and "and" not in graph.tokens[node.span[1] :]
    if is_both or before in (["all"], ["every"], ["each"]):
        return "" if opposite_of(edge.relation) else before[0]
    is_rest = node.text.split()[0] in lexicon.OTHERS and (_is_plural(node) or node.head == "rest")
    is_compared = edge.relation.endswith(" than") and not edge.negated
    if is_compared and before == ["any"]:
        return "any"
    return node.text if is_rest and is_compared else ""


def _is_plural(node: Node) -> bool:
    return lexicon.is_plural(node.head) and not node.head.endswith("(s)")


def _before(graph: LanguageGraph, node: Node, count: int) -> tuple[str, ...]:
    return graph.tokens[max(0, node.span[0] - count) : node.span[0]]
