"""The mentions and links read so far, and how a phrase's words join them."""

from refexp_core.text.parser import tags
from refexp_core.text.parser.chunks import Chunk, find_head, split_possessors
from refexp_core.text.parser.draft import Link, Mention
from refexp_core.text.parser.sentence import Sentence


class Mentions:
    def __init__(self, sentence: Sentence) -> None:
        self.sentence = sentence
        self.all: list[Mention] = []
        self.links: list[Link] = []

    def new(self) -> Mention:
        self.all.append(Mention())
        return self.all[-1]

    def add(self, link: Link) -> None:
        """Adds the link that introduces its object."""
        link.object.link = link
        self.share(link)

    def share(self, link: Link) -> None:
        """Adds a link to an object that has its place already."""
        link.subject.last_modifier = link
        self.links.append(link)

    def name(self, mention: Mention, chunk: Chunk) -> None:
        """Gives `mention` the noun phrase's words. Owners, as in "the man's hat", hang from it."""
        for start, end in reversed(split_possessors(self.sentence, chunk.start, chunk.end)):
            if end < chunk.end:
                owned, mention = mention, self.new()
                self.add(Link(owned, mention, "'s"))
            mention.words += range(self.after_determiners(start, end), end)
            mention.head = find_head(self.sentence, start, end)
            mention.noun = self.sentence.words[mention.head]

    def describe(self, mention: Mention, start: int, end: int) -> None:
        """Adds words that are no node of their own to the mention's text."""
        start = self.after_determiners(start, end)
        if mention.words and self.sentence.tags[start - 1] == tags.CONJUNCTION:
            start -= 1
        mention.words += range(start, end)

    def after_determiners(self, start: int, end: int) -> int:
        while self.sentence.tags[start] == tags.DETERMINER and start + 1 < end:
            start += 1
        return start

    def named_again(self, chunk: Chunk) -> Mention | None:
        """The earlier mention that "that same table" or "that table" points back to."""
        words = self.sentence.words
        phrase = words[chunk.start : chunk.end]
        if "same" not in phrase and phrase[0] not in ("that", "those"):
            return None
        wanted = set(words[self.after_determiners(chunk.start, chunk.end) : chunk.end]) - {"same"}
        for mention in reversed(self.all):
            if mention.noun == phrase[-1] and wanted <= {words[i] for i in mention.words}:
                return mention
        return None
