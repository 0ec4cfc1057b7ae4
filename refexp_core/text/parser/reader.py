"""Reads a sentence's chunks from left to right into mentions and links."""

from dataclasses import replace

from refexp_core.text.parser import attachment, lexicon, tags
from refexp_core.text.parser.chunks import Chunk, split_chunks
from refexp_core.text.parser.draft import IDENTITY, Link, Mention
from refexp_core.text.parser.mentions import Mentions
from refexp_core.text.parser.tagger import Sentence

_END = Chunk("stop", 0, 0)
_CUES = {"copula", "relative", "conjunction", "correlative", "comma", "stop"}


class Reader:
    """Words such as "that", "is" and "and" are cues: they say where the next phrase belongs."""

    def __init__(self, sentence: Sentence) -> None:
        self.sentence = sentence
        self.chunks = [_END] * 3 + split_chunks(sentence)[::-1]  # the next one is last
        self.mentions = Mentions(sentence)
        self.subject = self.mentions.new()  # of the current sentence
        self.latest = self.subject
        self.antecedent: Mention | None = None  # the subject of the sentence before
        self.cues: dict[str, str] = {}  # each kind's word, since the last phrase
        self.open_pairs: list[Mention] = []  # whose "both" or "either" awaits "and" or "or"
        self.listing: Mention | None = None  # whose relations are being parted by commas
        self.inner_subject: Mention | None = None  # the man of "the chair that the man is on"

    def read(self) -> None:
        while len(self.chunks) > 3:
            chunk = self.chunks.pop()
            if chunk.kind in _CUES:
                self.cues[chunk.kind] = self.sentence.words[chunk.start]
                continue
            if chunk.kind == "noun":
                self._noun(chunk)
            elif chunk.kind == "relation":
                self._relation(chunk)
            elif chunk.kind == "pronoun" and self.subject.head >= 0:
                self.latest = self.subject  # "… and it is red" goes on about the subject
            else:
                self._describe(self._host(chunk, is_dangling=True), chunk.start, chunk.end)
            self.cues = {}

    def _noun(self, chunk: Chunk) -> None:
        """A noun phrase that is the object of no relation."""
        cues = self.cues
        if self.subject.head < 0:
            self.latest = self.mentions.name(self.subject, chunk)
        elif "stop" in cues:
            self.antecedent, self.subject = self.subject, self.mentions.new()
            self.latest = self.mentions.name(self.subject, chunk)
            self.open_pairs, self.inner_subject = [], None
        elif "copula" in cues:
            self._predicate_noun(chunk)
        elif "relative" in cues or (not cues and self._opens_clause(chunk)):
            pronoun = cues.get("relative", "that")
            host = attachment.of_relative_clause(self.latest, pronoun)
            if "conjunction" in cues:
                host = self._host_of_conjunct(is_participle=False)
            self.inner_subject = self._add(Link(host, Mention(), pronoun, relative=True), chunk)
        elif "conjunction" in cues or ("comma" in cues and self.latest.link):
            self._conjoined_noun(chunk, cues.get("conjunction", "and"))
        else:
            self._extend(attachment.of_place(self.latest), chunk)

    def _opens_clause(self, chunk: Chunk) -> bool:
        """Whether a verb follows, as in "the chair | the man | is sitting on"."""
        following = self.chunks[-1]
        if self.sentence.tags[chunk.start] != tags.DETERMINER:
            return False
        return following.kind == "copula" or self.sentence.tags[following.start] == "Z"

    def _predicate_noun(self, chunk: Chunk) -> None:
        """ "… that are red things" is an identity; "… that is wood" only describes."""
        host = self._host(chunk)
        is_counted = self.sentence.tags[chunk.start] == tags.DETERMINER
        is_counted |= lexicon.is_plural(self.sentence.words[chunk.end - 1])
        if is_counted or self.chunks[-1].kind == "relative":
            self._add(Link(host, Mention(), IDENTITY, True, "relative" in self.cues), chunk)
        else:
            self._extend(host, chunk)

    def _conjoined_noun(self, chunk: Chunk, conjunction: str) -> None:
        sibling = attachment.sibling_of_noun(self.latest, conjunction)
        link = sibling.link
        if link is None:
            self._add(Link(sibling, Mention(partner=sibling), conjunction), chunk)
            return
        if self.open_pairs and self.open_pairs[-1] is link.subject:
            self.open_pairs.pop()
        link.alternative |= conjunction == "or"
        self._add(replace(link, object=Mention(partner=sibling.partner)), chunk)

    def _relation(self, chunk: Chunk) -> None:
        target = self.chunks[-1]
        if target.kind == "correlative" and self.chunks[-2].kind == "noun":
            self.chunks.pop()  # "near either a cup or a plate"
            target = self.chunks[-1]
        if target.kind == "noun" or self._names_object(chunk, target):
            self.chunks.pop()
            self._relate(chunk, target, self.mentions.named_again(target))
        elif target.kind == "pronoun" and self.sentence.words[target.start] not in lexicon.PEOPLE:
            self.chunks.pop()
            self._relate(chunk, target, self.antecedent or self.subject)
        elif target.kind == "relative" and self._is_fronted(chunk, target):
            self.chunks.pop()
            relation = " ".join(self.sentence.words[chunk.start : target.end])
            link = Link(self.latest, Mention(), relation, relative=True)
            self.inner_subject = self._add(link, self.chunks.pop())
        elif target.kind in ("modifiers", "viewer"):
            self.chunks.pop()
            self._place(chunk, target)
        else:
            self._objectless(chunk)

    def _names_object(self, relation: Chunk, target: Chunk) -> bool:
        """Whether adjectives stand for a noun: "next to the blonde", but not "in the red"."""
        if (
            target.kind != "modifiers"
            or self.sentence.words[relation.end - 1] in lexicon.CLOTHED_IN
        ):
            return False
        tagged = self.sentence.tags[target.start : target.end]
        return tagged[0] == tags.DETERMINER and tagged[-1] in "A#" and tags.PLACE not in tagged

    def _is_fronted(self, relation: Chunk, pronoun: Chunk) -> bool:
        """As in "the table on which a cup stands"."""
        is_preposition = self.sentence.tags[relation.start] in "PF" and "copula" not in self.cues
        is_object = self.sentence.words[pronoun.start] in ("which", "whom")
        return is_preposition and is_object and self.chunks[-2].kind == "noun"

    def _relate(self, chunk: Chunk, target: Chunk, earlier: Mention | None) -> None:
        host = self._host(chunk)
        if earlier is not None and earlier in host.chain():
            # An edge back would close a cycle: "a plate with sauce on it".
            if host.link is None:
                self._describe(host, chunk.start, target.end)
            else:
                host.link.relation += " " + " ".join(self.sentence.words[chunk.start : target.end])
                self.latest = host.link.subject
            return
        link = Link(host, earlier or Mention(), self._relation_words(chunk))
        link.relative = "relative" in self.cues
        link.verbal = self.sentence.tags[chunk.start] in "VZX"
        if self.cues.get("conjunction") == "or":
            sibling = next(
                (m.link for m in self.latest.chain() if m.link and m.link.subject is host), None
            )
            siblings = [other for other in self.mentions.links if other.subject is host]
            if sibling := sibling or (siblings[-1] if siblings else None):
                link.alternative = sibling.alternative = True
        elif "conjunction" in self.cues or "comma" in self.cues:
            link.relative = any(
                m.link and m.link.relative and m.link.subject is host for m in self.latest.chain()
            )
        if earlier is None:
            self._add(link, target)
        else:
            self.mentions.link(link, introduces=False)
            self.latest = host
        if host.partner is not None:  # "a man and a woman on a bench" are both on it
            self.mentions.link(replace(link, subject=host.partner), introduces=False)

    def _relation_words(self, chunk: Chunk) -> str:
        words = self.sentence.words[chunk.start : chunk.end]
        same = self.sentence.tags.find(tags.SAME, chunk.start, chunk.end) - chunk.start
        if same > 0 and lexicon.LIGHT_WORDS.issuperset(words[:same]):
            words = words[same:]
        return " ".join(words)

    def _place(self, chunk: Chunk, target: Chunk) -> None:
        """A relation to something that is no object: "on the left", "in red", "facing us"."""
        if self.sentence.words[chunk.start] == "from" and not self.cues:
            for mention in self.latest.chain():
                if any(self.sentence.tags[i] == tags.RANK for i in mention.words):
                    self._describe(mention, chunk.start, target.end)
                    return
            is_bare = self.sentence.tags[chunk.start : target.end] == "PL"
            if is_bare and self.chunks[-1].kind == "relative":
                return  # a direction with nothing to count along it
        is_place = tags.PLACE in self.sentence.tags[target.start : target.end]
        self._describe(self._host(chunk, is_dangling=is_place), chunk.start, target.end)

    def _objectless(self, chunk: Chunk) -> None:
        """ "… standing" describes its subject, or ends a clause: "that the man is holding"."""
        inner = self.inner_subject
        has_verb = "copula" in self.cues or self.sentence.tags[chunk.start] == tags.FINITE_VERB
        if (
            inner is not None
            and inner.link is not None
            and has_verb
            and "relative" not in self.cues
        ):
            words = [self.cues.get("copula", ""), *self.sentence.words[chunk.start : chunk.end]]
            inner.link.relation = " ".join([inner.link.relation, *filter(None, words)])
            self.latest, self.inner_subject = inner.link.subject, None
        else:
            self._describe(self._host(chunk), chunk.start, chunk.end)

    def _host(self, chunk: Chunk, is_dangling: bool = False) -> Mention:
        """The mention that the phrase at `chunk` describes, given the cues before it."""
        cues, tagged = self.cues, self.sentence.tags
        first = chunk.start
        while tagged[first] == tags.ADVERB and first + 1 < chunk.end:
            first += 1
        tag, word = tagged[first], self.sentence.words[first]
        if "stop" in cues:
            host = self.subject
        elif "conjunction" in cues or ("comma" in cues and "relative" not in cues):
            host = self._host_of_conjunct(tag == tags.PARTICIPLE and "copula" not in cues)
        elif "relative" in cues:
            host = attachment.of_relative_clause(self.latest, cues["relative"])
        elif "copula" in cues and cues["copula"] != "being" or tag == tags.FINITE_VERB:
            host, self.inner_subject = self.inner_subject or self.subject, None
        elif tag == tags.PARTICIPLE:
            host = attachment.of_participle(self.latest, word)
        elif is_dangling and tag not in "A#X":
            host = attachment.of_place(self.latest)
        else:
            host = attachment.of_preposition(self.latest, word)
        if "correlative" in cues:
            self.open_pairs.append(host)
        return host

    def _host_of_conjunct(self, is_participle: bool) -> Mention:
        has_conjunction = "conjunction" in self.cues
        listing, self.listing = self.listing, None
        if self.open_pairs:
            return self.open_pairs.pop() if has_conjunction else self.open_pairs[-1]
        if listing is not None:
            host = listing
        elif has_conjunction and "comma" in self.cues:
            host = self.subject
        else:
            host = attachment.of_conjunct(self.latest, is_participle)
        if not has_conjunction:
            self.listing = host
        return host

    def _add(self, link: Link, chunk: Chunk) -> Mention:
        """Introduces the link's object, which `chunk` names."""
        self.mentions.all.append(link.object)
        self.mentions.link(link)
        self.latest = self.mentions.name(link.object, chunk)
        return self.latest

    def _extend(self, host: Mention, chunk: Chunk) -> None:
        self._describe(host, self.mentions.content(chunk.start, chunk.end).start, chunk.end)

    def _describe(self, host: Mention, start: int, end: int) -> None:
        if not host.words:
            start = self.mentions.content(start, end).start
        elif self.sentence.tags[start - 1] == tags.CONJUNCTION:
            start -= 1
        host.words += range(start, end)
        self.latest = host
