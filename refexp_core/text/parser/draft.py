"""The graph while it is being built."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from . import tags
from .sentence import Chunk, Sentence, find_head, split_possessors

IDENTITY = "is"


@dataclass(slots=True, eq=False)
class Mention:
    """A node under construction. Indices count the sentence's words."""

    words: list[int]
    head: int = -1  # until its noun is read
    noun: str = ""
    determiner: str = ""
    link: Link | None = None  # the one that introduced it
    last_modifier: Link | None = None
    described_from: int = -1  # where in `words` its last condition starts, if that is no link
    has_clause: bool = False  # a relative one
    distance: int = -1  # the "closest" of "closest to the door"
    beside: Mention | None = None  # the man, for the woman of "a man and a woman"
    union: Mention | None = None  # the mention for both of them
    members: tuple[Mention, ...] = ()  # of a union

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
    negated: bool = False
    anchor: bool = False
    universal: bool = False  # stated of every object, and turned round into a denial
    second: Mention | None = None
    pair: str = ""  # the "either", "both" or "not both" before it
    listed_after: Link | None = None  # the link before its comma


class Draft:
    """The mentions and links that have been read so far."""

    def __init__(self, sentence: Sentence) -> None:
        self.sentence = sentence
        self.mentions: list[Mention] = []
        self.links: list[Link] = []

    def new_mention(self) -> Mention:
        self.mentions.append(mention := Mention([]))
        return mention

    def unlink(self) -> None:
        """Breaks the cycles, which would leave every draft to the slow garbage collector."""
        for mention in self.mentions:
            mention.link = mention.last_modifier = mention.union = None

    def has_noun(self, mention: Mention) -> bool:
        return mention.head >= 0 and self.sentence.tags[mention.head] == tags.NOUN

    def lend_noun(self, lender: Mention, mention: Mention) -> None:
        mention.words.append(lender.head)
        mention.head, mention.noun, mention.described_from = lender.head, lender.noun, -1

    def introduce(self, link: Link) -> None:
        """Adds the link that introduces its object."""
        link.object.link = link
        self.add_link(link)

    def add_link(self, link: Link) -> None:
        """Adds a link without changing which link introduced its object."""
        link.subject.last_modifier, link.subject.described_from = link, -1
        self.links.append(link)

    def add_identity(self, host: Mention, words: list[int]) -> Link:
        """Links `host` to a new mention of `words`, which an "or" or a "not" can then act on."""
        link = Link(host, self.new_mention(), IDENTITY, identity=True)
        link.object.words = words
        self.introduce(link)
        return link

    def exclude(self, mention: Mention, earlier: Mention) -> None:
        self.links.append(Link(mention, earlier, IDENTITY, identity=True, negated=True))

    def last_condition(self, host: Mention) -> Link | None:
        """What was last said of `host`, which becomes a link if it was only words."""
        if host.described_from < 0:
            return host.last_modifier
        words = host.words[host.described_from :]
        del host.words[host.described_from :]
        return self.add_identity(host, words[self.sentence.tags[words[0]] == tags.CONJUNCTION :])

    def name(self, mention: Mention, chunk: Chunk, whole: bool = True) -> None:
        """Gives `mention` the noun phrase's words."""
        sentence, start, head = self.sentence, chunk.start, chunk.end - 1
        if sentence.has_owner and whole:
            self._name_with_owners(mention, chunk)
            return
        tagged = sentence.tags
        if tagged[start] == tags.DETERMINER and start < head:
            mention.determiner = sentence.words[start]
            while tagged[start] == tags.DETERMINER and start < head:
                start += 1
        if start < head and tagged.find(tags.NOUN, start) < head:
            head = find_head(sentence, start, chunk.end)
        mention.words += range(start, chunk.end)
        mention.head, mention.noun, mention.described_from = head, sentence.words[head], -1

    def _name_with_owners(self, mention: Mention, chunk: Chunk) -> None:
        """Owners, as in "the man's hat", hang from what they own."""
        for start, end in reversed(split_possessors(self.sentence, chunk.start, chunk.end)):
            if end < chunk.end:
                owned, mention = mention, self.new_mention()
                self.introduce(Link(owned, mention, "'s"))
            self.name(mention, Chunk("noun", start, end), whole=False)

    def describe(self, mention: Mention, start: int, end: int) -> None:
        """Adds words that are no node of their own to the mention's text."""
        if self.sentence.tags[start] == tags.DETERMINER:
            start = self._skip_determiners(start, end)
        if mention.described_from >= 0 and self.sentence.tags[start - 1] == tags.CONJUNCTION:
            start -= 1
        mention.described_from = len(mention.words)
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
