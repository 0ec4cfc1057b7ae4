"""The mentions and links read so far, and how a noun phrase joins them."""

from refexp_core.text.parser import tags
from refexp_core.text.parser.chunks import Chunk, find_head, split_possessors
from refexp_core.text.parser.draft import Link, Mention
from refexp_core.text.parser.tagger import Sentence


class Mentions:
    def __init__(self, sentence: Sentence) -> None:
        self.sentence = sentence
        self.all: list[Mention] = []
        self.links: list[Link] = []

    def new(self) -> Mention:
        self.all.append(Mention())
        return self.all[-1]

    def name(self, mention: Mention, chunk: Chunk) -> Mention:
        """Gives `mention` the noun phrase's words. Owners, as in "the man's hat", hang from it."""
        owned = None
        for start, end in reversed(split_possessors(self.sentence, chunk.start, chunk.end)):
            current = mention
            if owned is not None:
                current = self.new()
                self.link(Link(owned, current, "'s"))
            current.words += self.content(start, end)
            current.head = find_head(self.sentence, start, end)
            current.noun = self.sentence.words[current.head]
            owned = current
        return mention

    def content(self, start: int, end: int) -> range:
        """The indices of a phrase without its opening determiners."""
        while self.sentence.tags[start] == tags.DETERMINER and start + 1 < end:
            start += 1
        return range(start, end)

    def link(self, link: Link, introduces: bool = True) -> None:
        self.links.append(link)
        if introduces:
            link.object.link = link

    def named_again(self, chunk: Chunk) -> Mention | None:
        """The earlier mention that "that same table" or "that table" points back to."""
        words = self.sentence.words[chunk.start : chunk.end]
        if "same" not in words and words[0] not in ("that", "those"):
            return None
        wanted = {self.sentence.words[i] for i in self.content(chunk.start, chunk.end)} - {"same"}
        for mention in reversed(self.all):
            if mention.noun == words[-1] and wanted <= {
                self.sentence.words[i] for i in mention.words
            }:
                return mention
        return None
