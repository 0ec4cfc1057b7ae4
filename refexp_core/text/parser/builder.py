"""Builds a draft graph from a sentence's chunks, from left to right."""

from dataclasses import replace

from refexp_core.errors import MAX_NODES
from refexp_core.text.parser import attachment, lexicon, tags
from refexp_core.text.parser.attachment import Context
from refexp_core.text.parser.draft import IDENTITY, Draft, Link, Mention
from refexp_core.text.parser.sentence import Chunk, Sentence, split_chunks

_PADDING = [Chunk("stop", 0, 0)] * 3  # lets the builder look ahead at the end
_CUES = {"copula", "relative", "conjunction", "correlative", "comma", "stop"}


class GraphBuilder:
    """Has a method for each construction; `_noun` and `_relation` choose among them."""

    def __init__(self, sentence: Sentence) -> None:
        self.sentence = sentence
        self.ahead = _PADDING + split_chunks(sentence)[::-1]  # the next chunk is last
        self.draft = Draft(sentence)
        self.context = Context(sentence, self.draft.new_mention())

    def build(self) -> None:
        """Reads to the end, or until there are more mentions than a graph may have."""
        context = self.context
        while len(self.ahead) > len(_PADDING) and len(self.draft.mentions) <= MAX_NODES:
            chunk = self.ahead.pop()
            if chunk.kind in _CUES:
                context.cues[chunk.kind] = self.sentence.words[chunk.start]
                continue
            if chunk.kind == "noun":
                self._noun(chunk)
            elif chunk.kind == "relation":
                self._relation(chunk)
            elif chunk.kind == "pronoun" and context.subject.words:
                context.latest = context.subject  # "… and it is red" goes on about the subject
            else:
                is_place = self.sentence.tags[chunk.end - 1] in tags.POSITIONS
                self._describe(context.host(chunk, is_place), chunk.start, chunk.end)
            context.cues = {}

    def _noun(self, chunk: Chunk) -> None:
        """A noun phrase that is the object of no relation."""
        context, cues = self.context, self.context.cues
        if context.subject.head < 0:
            self._name(context.subject, chunk)
        elif "stop" in cues:
            context.start_sentence(self.draft.new_mention())
            self._name(context.subject, chunk)
        elif "copula" in cues:
            self._predicate_noun(chunk)
        elif "relative" in cues or (not cues and self._opens_clause(chunk)):
            pronoun = cues.get("relative", "that")
            if "conjunction" in cues:
                host = context.host_of_conjunct()
            else:
                host = attachment.of_relative_clause(context.latest, pronoun)
            self._open_clause(host, pronoun, chunk)
        elif "conjunction" in cues or ("comma" in cues and context.latest.link):
            self._conjoined_noun(chunk, cues.get("conjunction", "and"))
        else:
            self._describe(attachment.of_place(context.latest), chunk.start, chunk.end)

    def _opens_clause(self, chunk: Chunk) -> bool:
        """Whether a verb follows, as in "the chair | the man | is sitting on"."""
        tagged, following = self.sentence.tags, self.ahead[-1]
        verb_follows = tagged[following.start] in (tags.COPULA, tags.FINITE_VERB)
        return verb_follows and tagged[chunk.start] == tags.DETERMINER

    def _open_clause(self, host: Mention, opening: str, subject: Chunk) -> None:
        self._add(Link(host, self.draft.new_mention(), opening, relative=True), subject)
        self.context.inner_subject = self.context.latest

    def _predicate_noun(self, chunk: Chunk) -> None:
        """In "that are red things" the noun is a node; in "that is wood" it only describes."""
        host = self.context.host(chunk)
        is_counted = self.sentence.tags[chunk.start] == tags.DETERMINER
        is_counted |= lexicon.is_plural(self.sentence.words[chunk.end - 1])
        if is_counted or self.ahead[-1].kind == "relative":
            link = Link(host, self.draft.new_mention(), IDENTITY, identity=True)
            link.relative = "relative" in self.context.cues
            self._add(link, chunk)
        else:
            self._describe(host, chunk.start, chunk.end)

    def _conjoined_noun(self, chunk: Chunk, conjunction: str) -> None:
        context, draft = self.context, self.draft
        sibling = attachment.sibling_of_noun(context.latest, conjunction)
        if sibling.link is None and conjunction == "or":
            # "the cube or the ball" needs a referent that is either of them.
            context.subject = draft.new_mention()
            context.subject.words, context.subject.head = [chunk.start - 1], sibling.head
            draft.introduce(Link(context.subject, sibling, IDENTITY, identity=True))
        added = draft.new_mention()
        if sibling.link is None:
            if sibling.last_modifier is None and sibling.words[-1] == sibling.head:
                sibling.partner, added.partner = added, sibling
            self._add(Link(sibling, added, conjunction), chunk)
        else:
            context.close_pair(sibling.link.subject)
            sibling.link.alternative |= conjunction == "or"
            self._add(replace(sibling.link, object=added), chunk)

    def _relation(self, chunk: Chunk) -> None:
        ahead, context = self.ahead, self.context
        if ahead[-1].kind == "correlative" and ahead[-2].kind == "noun":
            ahead.pop()  # "near either a cup or a plate"
        elif self._shares_object(chunk):
            chunk = Chunk(chunk.kind, chunk.start, ahead[-2].end)
            del ahead[-2:]
        target = ahead[-1]
        if target.kind == "noun" or self._stands_for_noun(chunk, target):
            self._relate(chunk, ahead.pop(), self.draft.antecedent_of(target))
        elif target.kind == "pronoun" and self.sentence.words[target.start] not in lexicon.PEOPLE:
            self._relate(chunk, ahead.pop(), context.antecedent or context.subject)
        elif target.kind == "relative" and self._is_fronted(chunk, target):
            opening = self.sentence.phrase(chunk.start, ahead.pop().end)
            self._open_clause(context.latest, opening, ahead.pop())
        elif target.kind in ("modifiers", "viewer"):
            self._place(chunk, ahead.pop())
        else:
            self._objectless(chunk)

    def _shares_object(self, chunk: Chunk) -> bool:
        """As in "behind and to the left of the ball"."""
        if self.ahead[-1].kind != "conjunction" or self.context.inner_subject:
            return False
        ends_in_preposition = self.sentence.tags[chunk.end - 1] in tags.PREPOSITIONS
        return (
            ends_in_preposition
            and self.sentence.words[chunk.end - 1] not in lexicon.PARTICLES
            and (self.ahead[-2].kind, self.ahead[-3].kind) == ("relation", "noun")
        )

    def _stands_for_noun(self, relation: Chunk, target: Chunk) -> bool:
        """Whether adjectives name an object: "next to the blonde", but not "in the red"."""
        if target.kind != "modifiers" or self.sentence.words[relation.end - 1] == "in":
            return False
        tagged = self.sentence.tags[target.start : target.end]
        is_described = tagged[0] == tags.DETERMINER and tagged[-1] in (tags.ADJECTIVE, tags.NUMBER)
        return is_described and tags.PLACE not in tagged

    def _is_fronted(self, relation: Chunk, pronoun: Chunk) -> bool:
        """As in "the table on which a cup stands"."""
        return (
            self.sentence.tags[relation.start] in tags.PREPOSITIONS
            and self.sentence.words[pronoun.start] in ("which", "whom")
            and self.ahead[-2].kind == "noun"
        )

    def _relate(self, chunk: Chunk, target: Chunk, earlier: Mention | None) -> None:
        """Links the relation's host to `earlier`, or else to a new mention of `target`."""
        cues, host = self.context.cues, self.context.host(chunk)
        if earlier is not None and earlier in host.chain():
            self._refer_back(host, chunk.start, target.end)
            return
        link = Link(host, earlier or self.draft.new_mention(), self._relation_words(chunk))
        link.relative = "relative" in cues
        link.verbal = self.sentence.tags[chunk.start] in tags.VERBS + tags.ADVERB
        if host.last_modifier and ("conjunction" in cues or "comma" in cues):
            link.relative |= host.last_modifier.relative
            if cues.get("conjunction") == "or":
                link.alternative = host.last_modifier.alternative = True
        if earlier is None:
            self._add(link, target)
        else:
            self.draft.add_link(link)
            self.context.latest = earlier if self.ahead[-1].kind == "relative" else host
        if host.partner is not None:  # "a man and a woman on a bench" are both on it
            self.draft.add_link(replace(link, subject=host.partner))

    def _refer_back(self, host: Mention, start: int, end: int) -> None:
        """In "a plate with sauce on it" an edge back would close a cycle, so one edge says both."""
        if host.link is None:
            self._describe(host, start, end)
        else:
            host.link.relation += " " + self.sentence.phrase(start, end)
            self.context.latest = host.link.subject

    def _relation_words(self, chunk: Chunk) -> str:
        start = chunk.start
        same = self.sentence.tags.find(tags.SAME, start, chunk.end)
        if same > 0 and lexicon.LIGHT_WORDS.issuperset(self.sentence.words[start:same]):
            start = same
        return self.sentence.phrase(start, chunk.end)

    def _place(self, chunk: Chunk, target: Chunk) -> None:
        """A relation to something that is no object: "on the left", "in red", "facing us"."""
        tagged = self.sentence.tags
        if self.sentence.words[chunk.start] == "from" and not self.context.cues:
            for mention in self.context.latest.chain():
                if tags.RANK in [tagged[i] for i in mention.words]:
                    self._describe(mention, chunk.start, target.end)
                    return
            if (
                tagged[chunk.start : target.end + 1]
                == tags.PREPOSITION + tags.PLACE + tags.RELATIVE
            ):
                return  # "the cubes from front that …" has a direction but no rank
        is_place = tags.PLACE in tagged[target.start : target.end]
        self._describe(self.context.host(chunk, is_place), chunk.start, target.end)

    def _objectless(self, chunk: Chunk) -> None:
        """A verb that describes its subject, or that ends a clause: "that the man is holding"."""
        context, cues = self.context, self.context.cues
        link = context.inner_subject.link if context.inner_subject else None
        is_finite = "copula" in cues or self.sentence.tags[chunk.start] == tags.FINITE_VERB
        if link is None or not is_finite or "relative" in cues:
            self._describe(context.host(chunk), chunk.start, chunk.end)
            return
        start = chunk.start - (self.sentence.tags[chunk.start - 1] == tags.COPULA)
        link.relation += " " + self.sentence.phrase(start, chunk.end)
        context.latest, context.inner_subject = link.subject, None

    def _add(self, link: Link, chunk: Chunk) -> None:
        self.draft.introduce(link)
        self._name(link.object, chunk)

    def _name(self, mention: Mention, chunk: Chunk) -> None:
        self.draft.name(mention, chunk)
        self.context.latest = mention

    def _describe(self, mention: Mention, start: int, end: int) -> None:
        self.draft.describe(mention, start, end)
        self.context.latest = mention
