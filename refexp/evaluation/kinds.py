"""The kinds of a sentence: what it relies on to single out its object. It may be of several."""

import functools
import re

from refexp_core.errors import InputError
from refexp_core.text.constructions import negation_in
from refexp_core.text.graph import Edge, LanguageGraph, Node
from refexp_core.text.parser import lexicon, parse, tags

KINDS = ("position", "appearance", "relation", "negation", "ordinal", "other")


@functools.lru_cache(maxsize=1 << 17)  # the summary, the predictions and the report all ask
def kinds_of(text: str) -> tuple[str, ...]:
    """By the built-in parser alone, so that every model gets the same groups."""
    try:
        graph = parse(text)
    except InputError:  # past a limit, which matters only to a model that reads this parse
        return ("other",)
    ranks = [node.ordinal for node in graph.nodes if node.ordinal and not node.ordinal.implied]
    places = [word for node in graph.nodes for word in _places(node)]
    words = [word for node in graph.nodes for word in node.text.split()]
    found = {
        "position": places,
        "appearance": any(map(_describes, words)) or any(_is_worn(graph, e) for e in graph.edges),
        "relation": any(not (edge.identity or _is_worn(graph, edge)) for edge in graph.edges),
        "negation": negation_in(graph.tokens) or any(edge.negated for edge in graph.edges),
        "ordinal": ranks,
    }
    return tuple(kind for kind, present in found.items() if present) or ("other",)


def _places(node: Node) -> list[str]:
    """Its words for a place in the picture, which "a white top" is not."""
    words = node.text.split()
    if words[-1:] == [node.head] and node.head in lexicon.PLACE_NOUNS:
        words = words[:-1] if any(map(_describes, words[-2:-1])) else words
    words += node.ordinal.direction.split() if node.ordinal else []
    stems = (re.sub(r"(?<=\w)-?most$", "", word) for word in words)
    return [stem for stem in stems if lexicon.tag_of(stem) in tags.PLACE + tags.CLOCK]


def _describes(word: str) -> bool:
    return lexicon.tag_of(word) in tags.ADJECTIVE + tags.MODIFYING_NOUN or word in lexicon.WORN


def _is_worn(graph: LanguageGraph, edge: Edge) -> bool:
    """True of "the man with a hat" and "the man in red"."""
    return edge.relation in lexicon.HAVING and _describes(graph.nodes[edge.object].head)
