"""Makes a `LanguageGraph` of a finished draft."""

from refexp_core.text.graph import Edge, LanguageGraph, Node
from refexp_core.text.parser import lexicon, ordinals, tags
from refexp_core.text.parser.draft import IDENTITY, Draft, Link, Mention
from refexp_core.text.parser.sentence import Sentence


def assemble(draft: Draft, tokens: list[str], referent: Mention) -> LanguageGraph:
    sentence, mentions, links = draft.sentence, draft.mentions, draft.links
    if len(mentions) == 1:
        return LanguageGraph(tuple(tokens), (_node(sentence, referent, "and", True),), (), 0)
    index = {mention: i for i, mention in enumerate(mentions)}
    with_or = {link.subject for link in links if link.alternative}
    with_and = {link.subject for link in links if not link.alternative} if with_or else with_or
    only_or = with_or - with_and
    nodes = [_node(sentence, m, "or" if m in only_or else "and", m is referent) for m in mentions]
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
        edges.append(_edge(link, subject, index))
    return LanguageGraph(tuple(tokens), tuple(nodes), tuple(edges), index[referent])


def _edge(link: Link, subject: int, index: dict[Mention, int]) -> Edge:
    second = None if link.second is None else index[link.second]
    return Edge(
        subject, index[link.object], link.relation, link.identity, link.negated, link.anchor, second
    )


def _node(sentence: Sentence, mention: Mention, combine: str, is_referent: bool) -> Node:
    ordinal, words = ordinals.split_ordinal(sentence, mention)
    number: str | int | None = None
    if is_referent:
        if ordinal:
            number = ordinal.count if ordinal.count > 1 else 0
        elif tags.NUMBER in sentence.tags or mention.noun in lexicon.NUMERALS:
            number, words = ordinals.split_numeral(sentence, mention, words)
        number = number or ordinals.grammatical_number(sentence, mention)
        if ordinal and number == "plural":  # "the largest of the cubes"
            number = None
    if mention.noun in lexicon.STAND_INS:
        words = [i for i in words if sentence.words[i] != mention.noun]
    shown = words or mention.words
    head = sentence.words[mention.head] if mention.head >= 0 else sentence.phrase_of(shown[:1])
    span = _span(sentence, shown, mention.head)
    return Node(sentence.phrase_of(words), head, span, combine, ordinal, number)


def _span(sentence: Sentence, words: list[int], head: int) -> tuple[int, int]:
    """The unbroken run of a node's words around its head."""
    if not words:
        return 0, 0
    first = last = head if head in words else words[0]
    while first - 1 in words:
        first -= 1
    while last + 1 in words:
        last += 1
    return sentence.positions[first], sentence.positions[last] + 1
