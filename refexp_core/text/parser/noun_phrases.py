"""The rules for a noun phrase or a pronoun that is the object of no relation."""

from . import attachment, coordination, lexicon, tags
from .draft import Link, Mention
from .reader import Reader
from .sentence import Chunk, find_head

_VERB_CHUNKS = ("copula", "relation")


class NounPhrases(Reader):
    def noun(self, chunk: Chunk) -> None:
        context, cues = self.context, self.context.cues
        if not cues and chunk.end - chunk.start > 1 and self.ahead[-1].kind in _VERB_CHUNKS:
            chunk = self._split_off_clause(chunk)
        if context.negated and self._denies_all(chunk):
            context.keep_denial()
        if context.negated or (cues and self._continues_denial()):
            self._denied_noun(chunk)
        elif context.subject.head < 0 and not (cues and self._is_conjoined(chunk)):
            is_choice = cues.get("conjunction") == "or" and context.subject.words  # "red or a cube"
            self.name(self.add_identity(context.subject) if is_choice else context.subject, chunk)
        elif "stop" in cues:
            context.start_sentence(self.draft.new_mention())
            self.name(context.subject, chunk)
        elif "copula" in cues:
            self._predicate_noun(context.host(chunk), chunk)
        elif self._continues_predicate(chunk):
            context.close_pair(context.latest)
            self._predicate_noun(context.latest, chunk)
        elif "relative" in cues or (not cues and self._opens_clause(chunk)):
            self._relative_clause(chunk)
        elif "conjunction" in cues and self._opens_main_clause(chunk):
            self.add(Link(context.subject, self.draft.new_mention(), cues["conjunction"]), chunk)
            context.inner_subject = context.latest
        elif "conjunction" in cues or ("comma" in cues and self._is_listed(chunk)):
            coordination.conjoin_noun(self.draft, context, chunk, self.ahead[-1])
        else:
            self.describe(attachment.of_place(context.latest), chunk.start, chunk.end)

    def pronoun(self, chunk: Chunk) -> None:
        context = self.context
        if context.negated and context.antecedent:  # "Find the cube; everything except it"
            self.draft.exclude(context.subject, context.antecedent)
        elif context.negated:
            self.name(self.add_identity(context.subject), chunk)
        elif not context.cues and self._clause_lacks_object():  # "the pizza she is holding"
            self.open_clause(context.latest, "that", chunk)
        else:
            context.latest = context.subject  # "… and it is red" goes on about the subject

    def _denies_all(self, chunk: Chunk) -> bool:
        """In "not all cubes" some are meant, and the sentence does not say which."""
        words = self.sentence.words
        is_all = words[chunk.start] in ("all", "every", "everything", "everyone")
        return is_all and words[chunk.start - 1] == "not" and "copula" not in self.context.cues

    def _head(self, chunk: Chunk) -> str:
        return self.sentence.words[find_head(self.sentence, chunk.start, chunk.end)]

    def _split_off_clause(self, chunk: Chunk) -> Chunk:
        """Leaves "stool" of "stool | boy is standing on", and reads the rest as a clause."""
        words, tagged, last = self.sentence.words, self.sentence.tags, chunk.end - 1
        if words[last] not in lexicon.BEINGS:
            return chunk
        first = tagged.rfind(tags.NOUN, chunk.start, last)
        if first < 0 or words[first] in lexicon.BEINGS or tags.POSSESSIVE in tagged[first:last]:
            return chunk
        if tags.OF in tagged[first:last] or not self._clause_lacks_object():
            return chunk
        self.ahead.append(Chunk("noun", first + 1, chunk.end))
        return Chunk("noun", chunk.start, first + 1)

    def _clause_lacks_object(self) -> bool:
        """Whether the next verb is left without the object that it needs: "is standing on"."""
        at = -1 - (self.ahead[-1].kind == "copula")
        verb, after = self.ahead[at], self.ahead[at - 1]
        if verb.kind != "relation" or after.kind not in ("stop", "comma"):
            return False
        last = self.sentence.words[verb.end - 1]
        return last in lexicon.TRANSITIVE or last in lexicon.STRANDED

    def _opens_clause(self, chunk: Chunk) -> bool:
        """Whether a verb follows, as in "the chair | the man | is sitting on"."""
        tagged, following = self.sentence.tags, self.ahead[-1]
        verb_follows = tagged[following.start] in (tags.COPULA, tags.FINITE_VERB)
        if verb_follows and following.end and tagged[chunk.start] == tags.DETERMINER:
            return True
        return self._clause_lacks_object()

    def _relative_clause(self, chunk: Chunk) -> None:
        context = self.context
        pronoun = context.cues.get("relative", "that")
        if "conjunction" in context.cues:
            host = context.host_of_conjunct()
        else:
            host = attachment.of_relative_clause(context.latest, pronoun)
        self.open_clause(host, pronoun, chunk)

    def _opens_main_clause(self, chunk: Chunk) -> bool:
        """As in "a man is eating soup and | a woman | is reading"."""
        context, following = self.context, self.ahead[-1]
        if following.kind not in _VERB_CHUNKS:
            return False
        tag = self.sentence.tags[following.start]
        if context.cues["conjunction"] in ("while", "whilst"):
            return tag in tags.COPULA + tags.VERBS
        if tag in (tags.COPULA, tags.FINITE_VERB):
            return context.has_main_verb
        link = context.latest.link  # "a man eating soup and a woman reading"
        is_actor = self._head(chunk) in lexicon.PEOPLE and context.latest.noun not in lexicon.BEINGS
        return tag == tags.PARTICIPLE and is_actor and link is not None and link.verbal

    def _is_conjoined(self, chunk: Chunk) -> bool:
        """Whether a noun goes with the phrase before it, though the subject has no noun yet."""
        context, tagged = self.context, self.sentence.tags
        conjunction = context.cues.get("conjunction")
        if context.latest.link:  # "behind the cube or | the ball"
            return conjunction not in (None, "but") or self._list_goes_on()
        if conjunction not in ("and", "or") or not context.subject.words:
            return False
        first = chunk.start + (tagged[chunk.start] == tags.DETERMINER)
        last = tagged[context.subject.words[-1]]  # "the largest and | the smallest cube"
        return tagged[first] == last or (last in tags.POSITIONS and tagged[first] in tags.POSITIONS)

    def _is_listed(self, chunk: Chunk) -> bool:
        """Whether the comma before a noun parts a list, rather than adding a description."""
        latest = self.context.latest
        if latest.link:
            return True
        noun = self._head(chunk)
        if noun in lexicon.ON_THE_BODY or latest.noun in lexicon.ON_THE_BODY:
            return False
        are_plural = lexicon.is_plural(noun) and lexicon.is_plural(latest.noun)
        if self._list_goes_on():
            return True
        goes_on = tags.CONJUNCTION + tags.DETERMINER in self.sentence.tags[chunk.end :]
        goes_on &= self.sentence.tags[chunk.start] == tags.DETERMINER
        return (are_plural or goes_on) and noun not in lexicon.ONES

    def _list_goes_on(self) -> bool:
        kinds = [chunk.kind for chunk in self.ahead[:-4:-1]]
        return kinds[0] in ("comma", "conjunction") and "noun" in kinds

    def _continues_predicate(self, chunk: Chunk) -> bool:
        """As in "things that are red or | cubes"."""
        latest = self.context.latest
        if "conjunction" not in self.context.cues or self.sentence.words[chunk.start] == "the":
            return False
        link = latest.last_modifier
        if latest.described_from < 0:
            is_predicate = link is not None and link.identity and link.relative
        else:
            before = self.sentence.tags[latest.words[latest.described_from] - 1]
            is_predicate = before in (tags.COPULA, tags.CORRELATIVE)
        is_bare = chunk.end - chunk.start == 1 or self.sentence.words[chunk.start] in ("a", "an")
        is_whole = self.ahead[-1].kind != "relative"
        return is_predicate and is_whole and is_bare and latest.noun in lexicon.GENERIC

    def _predicate_noun(self, host: Mention, chunk: Chunk) -> None:
        """In "that are red things" the noun is a node; in "that is wood" it only describes."""
        if self.sentence.phrase(chunk.start, chunk.end) in lexicon.STAND_INS:
            return  # "that are anything | but red"
        is_counted = self.sentence.tags[chunk.start] == tags.DETERMINER
        is_counted |= lexicon.is_plural(self.sentence.words[chunk.end - 1])
        if is_counted or self.ahead[-1].kind == "relative":
            self.name(self.add_identity(host), chunk)
        else:
            self.predicate(host, chunk.start, chunk.end)

    def _continues_denial(self) -> bool:
        """After "neither red nor" a noun is denied too, though it stands beside no other."""
        link = self.context.latest.link
        return self.context.cues.get("conjunction") == "nor" and not (link and link.negated)

    def _denied_noun(self, chunk: Chunk) -> None:
        context, cues = self.context, self.context.cues
        noun = self._head(chunk)
        if cues.get("negation") == "no" and "copula" not in cues:
            if self._clause_lacks_object():  # "the pizza no one is touching"
                self._relative_clause(chunk)
                return
            if not self.is_excluded(context.subject, chunk, self.ahead[-1]):
                self._missing_part(chunk)
                return
        last = chunk.end - 1
        is_bare = self.sentence.tags[chunk.start] == tags.ADJECTIVE and context.subject.head < 0
        if is_bare and cues.get("conjunction") == "nor":  # "neither red nor | blue | cubes"
            self.predicate(context.subject, chunk.start, last)
            self.name(context.subject, Chunk("noun", last, chunk.end))
            return
        if "exception" in cues or {"copula", "relative", "conjunction"}.isdisjoint(cues):
            host = attachment.of_exception(context.latest, context.subject, noun)
        else:
            host = context.host(chunk)
            host = attachment.of_being(host) if noun in lexicon.BEINGS else host
        self.name(self.add_identity(host), chunk)
        if self.sentence.tags[chunk.start] != tags.DETERMINER and noun in lexicon.MATERIALS:
            context.latest = host  # "not metal" is an adjective, which nothing describes

    def _missing_part(self, chunk: Chunk) -> None:
        """As in "man no hat" and "no hat man"."""
        context, last = self.context, chunk.end - 1
        host = context.latest if context.latest.noun in lexicon.BEINGS else context.subject
        if host.head < 0 and last > chunk.start and self.sentence.words[last] in lexicon.BEINGS:
            self.name(host, Chunk("noun", last, chunk.end))
            chunk = Chunk("noun", chunk.start, last)
        self.add(Link(host, self.draft.new_mention(), "with"), chunk)
