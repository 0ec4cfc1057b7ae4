"""Makes a `LanguageGraph` of a finished draft."""

from functools import lru_cache

from ..graph import NO_HEAD, Edge, LanguageGraph, Node
from . import lexicon, ordinals
from .draft import IDENTITY, Draft, Mention
from .sentence import Sentence

# Edges are frozen, which makes them slow to build, and few of them differ.
_edge = lru_cache(maxsize=2048)(Edge)


def assemble(draft: Draft, tokens: list[str], referent: Mention) -> LanguageGraph:
    sentence, links = draft.sentence, draft.links
    if not links and len(draft.mentions) == 1:
        return LanguageGraph(tuple(tokens), (_node(sentence, referent, "and", True),), (), 0)
    with_or: set[Mention] = set()
    with_and: set[Mention] = set()
    for link in links:
        (with_or if link.alternative else with_and).add(link.subject)
    nodes: list[Node] = []
    index: dict[Mention, int] = {}
    for mention in draft.mentions:
        index[mention] = len(nodes)
        combine = "or" if mention in with_or and mention not in with_and else "and"
        nodes.append(_node(sentence, mention, combine, mention is referent))
    edges = []
    # A node joins all its edges one way, so "in a hat, and either … or" needs a second node.
    or_nodes: dict[Mention, int] = {}
    for link in links:
        subject = index[link.subject]
        if link.alternative and link.subject in with_and:
            if link.subject not in or_nodes:
                or_nodes[link.subject] = len(nodes)
                edges.append(Edge(subject, len(nodes), IDENTITY, identity=True))
                nodes.append(Node("", nodes[subject].head, nodes[subject].span, "or"))
            subject = or_nodes[link.subject]
        target, relation, second = index[link.object], link.relation, None
        if link.second is not None:
            relation, second = relation.replace("in the middle of", "between"), index[link.second]
        edges.append(
            _edge(subject, target, relation, link.identity, link.negated, link.anchor, second)
        )
    return LanguageGraph(tuple(tokens), tuple(nodes), tuple(edges), index[referent])


def _node(sentence: Sentence, mention: Mention, combine: str, is_referent: bool) -> Node:
    ordinal, words = None, mention.words
    if sentence.has_position or mention.distance >= 0:
        ordinal, words = ordinals.split_ordinal(sentence, mention)
    number: str | int | None = None
    if is_referent and ordinal:
        number = (
            ordinal.count if ordinal.count > 1 else ordinals.grammatical_number(sentence, mention)
        )
    elif is_referent:
        number, words = ordinals.split_numeral(sentence, mention, words)
        number = number or ordinals.grammatical_number(sentence, mention)
    if mention.noun in lexicon.STAND_INS:
        words = [i for i in words if sentence.words[i] != mention.noun]
    shown = words or mention.words
    head = sentence.words[mention.head] if mention.head >= 0 else sentence.phrase_of(shown[:1])
    if not shown:
        return Node("", head or NO_HEAD, (0, 0), combine, ordinal, number)
    first, last = shown[0], shown[-1]
    if len(words) == 1:
        text = sentence.words[first]
    elif words and words == [*range(first, last + 1)]:
        text = " ".join(sentence.words[first : last + 1])
    else:
        text = sentence.phrase_of(words)
        first, last = _run_around(shown, mention.head)
    span = sentence.positions[first], sentence.positions[last] + 1
    return Node(text, head, span, combine, ordinal, number)


def _run_around(words: list[int], head: int) -> tuple[int, int]:
    """A node's span is the unbroken run of its words around its head."""
    first = last = head if head in words else words[0]
    while first - 1 in words:
        first -= 1
    while last + 1 in words:
        last += 1
    return first, last
