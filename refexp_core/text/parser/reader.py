"""The state that the rules for noun phrases and for relations share, and their common steps."""

from . import coordination, lexicon
from .attachment import Context
from .draft import IDENTITY, Draft, Link, Mention
from .sentence import Chunk, Sentence, split_chunks

END = Chunk("stop", 0, 0)
_PADDING = (END,) * 4  # lets a rule look ahead at the end


class Reader:
    def __init__(self, sentence: Sentence) -> None:
        self.sentence = sentence
        self.ahead = [*_PADDING, *split_chunks(sentence)]  # the next chunk is last
        self.draft = Draft(sentence)
        self.context = Context(sentence, self.draft.new_mention())

    def name(self, mention: Mention, chunk: Chunk) -> None:
        self.draft.name(mention, chunk)
        self.context.latest = mention

    def add(self, link: Link, chunk: Chunk) -> None:
        """Adds a link to a new mention of the noun phrase at `chunk`."""
        if self.context.cues:
            coordination.join(self.draft, self.context, link)
        self.draft.introduce(link)
        self.draft.name(link.object, chunk)
        self.context.latest = link.object

    def describe(self, mention: Mention, start: int, end: int) -> None:
        self.draft.describe(mention, start, end)
        self.context.latest = mention

    def predicate(self, host: Mention, start: int, end: int) -> None:
        """Words that describe `host`. After "not" or "or" they need a node of their own."""
        if self.context.cues and self.needs_node(host):
            self.draft.describe(self.add_identity(host), start, end)
            self.context.latest = host
        else:
            self.describe(host, start, end)

    def needs_node(self, host: Mention) -> bool:
        conjunction, previous = self.context.cues.get("conjunction"), host.last_modifier
        if conjunction == "or":
            return previous is not None or host.described_from >= 0 or self.context.negated
        continues_pair = conjunction and previous is not None and previous.pair == "not both"
        return self.context.negated or conjunction == "nor" or bool(continues_pair)

    def add_identity(self, host: Mention) -> Mention:
        """A new mention that `host` is, or is not, as the cues say."""
        link = Link(host, Mention([]), IDENTITY, identity=True)
        link.relative = "relative" in self.context.cues
        coordination.join(self.draft, self.context, link)
        self.draft.mentions.append(link.object)
        self.draft.introduce(link)
        return link.object

    def open_clause(self, host: Mention, opening: str, subject: Chunk) -> None:
        self.add(Link(host, self.draft.new_mention(), opening, relative=True), subject)
        self.context.inner_subject = self.context.latest

    def is_excluded(self, host: Mention, chunk: Chunk, following: Chunk) -> bool:
        """Whether "no" or "without" leaves objects out, as in "the cubes without the red one"."""
        noun = self.sentence.words[chunk.end - 1]
        if noun in lexicon.ONES or lexicon.is_same_kind(noun, host.noun):
            is_had = noun in ("thing", "anything") and bool(host.words)  # unlike "nothing red"
            return not is_had and following.kind != "relation"
        is_many = host.noun in lexicon.STAND_INS or (
            host.noun in lexicon.GENERIC and lexicon.is_plural(host.noun)
        )
        is_many |= not host.words and lexicon.is_plural(noun)  # "no cubes"
        if len(self.context.cues) > 1 and host.last_modifier is None:  # "cubes, but no balls"
            is_many |= lexicon.is_plural(host.noun) and host.noun not in lexicon.PEOPLE
        is_set = lexicon.is_plural(noun) or self.sentence.words[chunk.start] == "the"
        is_whole = following.kind != "relation" and noun not in lexicon.ON_THE_BODY
        return is_many and is_set and is_whole
