"""The graph while it is being built, and its conversion to a `LanguageGraph`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from refexp_core.text.graph import Edge, LanguageGraph, Node
from refexp_core.text.parser.ordinals import split_ordinal
from refexp_core.text.parser.sentence import Sentence

IDENTITY = "is"


@dataclass(slots=True, eq=False)
class Mention:
    """A node to be. Indices count the sentence's words."""

    words: list[int] = field(default_factory=list)
    head: int = -1  # until its noun is read
    noun: str = ""
    link: Link | None = None  # the one that introduced it
    last_modifier: Link | None = None
    partner: Mention | None = None  # the man, for the woman of "a man and a woman"

    def chain(self) -> Iterator[Mention]:
        """This mention, the one that it modifies, and so on up to its sentence's subject."""
        mention = self
        yield mention
        while mention.link is not None:
            mention = mention.link.subject
            yield mention


@dataclass(slots=True, eq=False)
class Link:
    """An edge to be."""

    subject: Mention
    object: Mention
    relation: str
    identity: bool = False
    relative: bool = False  # opened by "that", "which" or "who"
    verbal: bool = False
    alternative: bool = False  # one side of an "or"


def finish(
    tokens: list[str],
    sentence: Sentence,
    mentions: list[Mention],
    links: list[Link],
    referent: Mention,
) -> LanguageGraph:
    index = {mention: i for i, mention in enumerate(mentions)}
    choosers = {link.subject for link in links if link.alternative}
    mixed = choosers & {link.subject for link in links if not link.alternative}
    nodes = [
        _node(sentence, mention, "or" if mention in choosers and mention not in mixed else "and")
        for mention in mentions
    ]
    edges = []
    # A node joins all its edges one way, so "in a hat, and either … or" needs a second node.
    stand_ins: dict[Mention, int] = {}
    for link in links:
        subject = index[link.subject]
        if link.alternative and link.subject in mixed:
            if link.subject not in stand_ins:
                stand_ins[link.subject] = len(nodes)
                edges.append(Edge(subject, len(nodes), IDENTITY, identity=True))
                original = nodes[subject]
                nodes.append(Node(original.text, original.head, original.span, "or"))
            subject = stand_ins[link.subject]
        edges.append(Edge(subject, index[link.object], link.relation, link.identity))
    return LanguageGraph(tuple(tokens), tuple(nodes), tuple(edges), index[referent])


def _node(sentence: Sentence, mention: Mention, combine: str) -> Node:
    ordinal, words = split_ordinal(sentence, mention.words)
    head = sentence.words[mention.head if mention.head >= 0 else words[0]]
    # The span is the unbroken run of the node's words around its head.
    first = last = words.index(mention.head) if mention.head in words else 0
    while first > 0 and words[first - 1] == words[first] - 1:
        first -= 1
    while last + 1 < len(words) and words[last + 1] == words[last] + 1:
        last += 1
    span = sentence.positions[words[first]], sentence.positions[words[last]] + 1
    return Node(sentence.phrase_of(words), head, span, combine, ordinal)
