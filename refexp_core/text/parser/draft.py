"""The graph while it is being built, and its conversion to a `LanguageGraph`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from refexp_core.text.graph import Edge, LanguageGraph, Node, Ordinal
from refexp_core.text.parser import lexicon, tags
from refexp_core.text.parser.sentence import Chunk, Sentence, find_head, split_possessors

IDENTITY = "is"

# "tallest", "far left", "furthest to the right", "closest to us"
_SUPERLATIVE = tags.pattern("""
    (?: PREPOSITION DETERMINER?)?
    (?P<direction> SUPERLATIVE+ (?:
        PLACE+
        | ADVERB? PREPOSITION DETERMINER? [SUPERLATIVE PLACE]* PLACE
        | ADVERB? PREPOSITION VIEWER+)?)
""")
# "from left", "on the right", "to last"
_DIRECTION = tags.pattern("PREPOSITION DETERMINER? [SUPERLATIVE PLACE]+")
_AFTER_RANK = tags.pattern("RANK ([SUPERLATIVE PLACE]+)")


@dataclass(slots=True, eq=False)
class Mention:
    """A node under construction. Indices count the sentence's words."""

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
    """An edge under construction."""

    subject: Mention
    object: Mention
    relation: str
    identity: bool = False
    relative: bool = False  # opened by "that", "which" or "who"
    verbal: bool = False
    alternative: bool = False  # one side of an "or"


class Draft:
    """The mentions and links that have been read so far."""

    def __init__(self, sentence: Sentence) -> None:
        self.sentence = sentence
        self.mentions: list[Mention] = []
        self.links: list[Link] = []

    def new_mention(self) -> Mention:
        self.mentions.append(Mention())
        return self.mentions[-1]

    def introduce(self, link: Link) -> None:
        """Adds the link that introduces its object."""
        link.object.link = link
        self.add_link(link)

    def add_link(self, link: Link) -> None:
        """Adds a link without changing which link introduced its object."""
        link.subject.last_modifier = link
        self.links.append(link)

    def name(self, mention: Mention, chunk: Chunk) -> None:
        """Gives `mention` the noun phrase's words. Owners, as in "the man's hat", hang from it."""
        for start, end in reversed(split_possessors(self.sentence, chunk.start, chunk.end)):
            if end < chunk.end:
                owned, mention = mention, self.new_mention()
                self.introduce(Link(owned, mention, "'s"))
            mention.words += range(self._skip_determiners(start, end), end)
            mention.head = find_head(self.sentence, start, end)
            mention.noun = self.sentence.words[mention.head]

    def describe(self, mention: Mention, start: int, end: int) -> None:
        """Adds words that are no node of their own to the mention's text."""
        start = self._skip_determiners(start, end)
        if mention.words and self.sentence.tags[start - 1] == tags.CONJUNCTION:
            start -= 1
        mention.words += range(start, end)

    def _skip_determiners(self, start: int, end: int) -> int:
        while self.sentence.tags[start] == tags.DETERMINER and start + 1 < end:
            start += 1
        return start

    def antecedent_of(self, chunk: Chunk) -> Mention | None:
        """The earlier mention that "that same table" or "that table" points back to."""
        words = self.sentence.words
        phrase = words[chunk.start : chunk.end]
        if "same" not in phrase and phrase[0] not in ("that", "those"):
            return None
        wanted = set(words[self._skip_determiners(chunk.start, chunk.end) : chunk.end]) - {"same"}
        for mention in reversed(self.mentions):
            if mention.noun == phrase[-1] and wanted <= {words[i] for i in mention.words}:
                return mention
        return None

    def to_graph(self, tokens: list[str], referent: Mention) -> LanguageGraph:
        index = {mention: i for i, mention in enumerate(self.mentions)}
        with_or = {link.subject for link in self.links if link.alternative}
        with_and = {link.subject for link in self.links if not link.alternative}
        only_or = with_or - with_and
        nodes = [_node(self.sentence, m, "or" if m in only_or else "and") for m in self.mentions]
        edges = []
        # A node joins all its edges one way, so "in a hat, and either … or" needs a second node.
        or_nodes: dict[Mention, int] = {}
        for link in self.links:
            subject = index[link.subject]
            if link.alternative and link.subject in with_and:
                if link.subject not in or_nodes:
                    or_nodes[link.subject] = len(nodes)
                    edges.append(Edge(subject, len(nodes), IDENTITY, identity=True))
                    original = nodes[subject]
                    nodes.append(Node(original.text, original.head, original.span, "or"))
                subject = or_nodes[link.subject]
            edges.append(Edge(subject, index[link.object], link.relation, link.identity))
        return LanguageGraph(tuple(tokens), tuple(nodes), tuple(edges), index[referent])


def _node(sentence: Sentence, mention: Mention, combine: str) -> Node:
    ordinal, words = _split_ordinal(sentence, mention.words)
    head = sentence.words[mention.head if mention.head >= 0 else words[0]]
    # The span is the unbroken run of the node's words around its head.
    first = last = words.index(mention.head) if mention.head in words else 0
    while first > 0 and words[first - 1] == words[first] - 1:
        first -= 1
    while last + 1 < len(words) and words[last + 1] == words[last] + 1:
        last += 1
    span = sentence.positions[words[first]], sentence.positions[words[last]] + 1
    return Node(sentence.phrase_of(words), head, span, combine, ordinal)


def _split_ordinal(sentence: Sentence, indices: list[int]) -> tuple[Ordinal | None, list[int]]:
    """The ordinal in the words at `indices`, and the indices that it leaves."""
    tagged = "".join([sentence.tags[i] for i in indices])
    rank = tagged.find(tags.RANK)
    if rank >= 0 and (span := _direction(sentence, indices, tagged, rank)):
        start, end = span
        direction = sentence.phrase_of(indices[start:end])
        ordinal = Ordinal(lexicon.rank_of(sentence.words[indices[rank]]), direction)
        rest = indices[:rank] + indices[rank + 1 : start] + indices[end:]
    elif tags.SUPERLATIVE in tagged and (match := _SUPERLATIVE.search(tagged)):
        ordinal = Ordinal(1, sentence.phrase_of(indices[match.start("direction") : match.end()]))
        rest = indices[: match.start()] + indices[match.end() :]
    else:
        return None, indices
    return ordinal, _without_one_of(sentence, rest) or indices


def _direction(
    sentence: Sentence, indices: list[int], tagged: str, rank: int
) -> tuple[int, int] | None:
    spans = [match.span() for match in _DIRECTION.finditer(tagged, rank)]
    for span in spans:
        if sentence.words[indices[span[0]]] == "from":
            return span
    adjacent = _AFTER_RANK.match(tagged, rank)  # "second tallest", "second left"
    return adjacent.span(1) if adjacent else next(iter(spans), None)


def _without_one_of(sentence: Sentence, indices: list[int]) -> list[int]:
    """Drops the "one of the" that remains of "the second one of the balls"."""
    start = 0
    if len(indices) > 1 and sentence.words[indices[0]] == "one":
        start = int(sentence.tags[indices[1]] == tags.OF)
    skipped = tags.OF + tags.DETERMINER + tags.JOINER
    while start < len(indices) and sentence.tags[indices[start]] in skipped:
        start += 1
    return indices[start:]
