"""The rules for a relation, with its object or without one."""

from . import attachment, coordination, lexicon, tags
from .converses import FALLS_SHORT, converse_of, opposite_of
from .draft import Link, Mention
from .reader import Reader
from .sentence import Chunk

_BEFORE_OBJECT = ("correlative", "negation", "exception")
_VERBAL = tags.VERBS + tags.ADVERB
_QUANTIFIERS = frozenset({"all", "every", "each", "everything"})
_EXTREME_DISTANCES = ("closest to", "nearest to", "farthest from", "furthest from")
_BEFORE_ANCHOR = lexicon.DISTANCES | {"to", "from"}


class Relations(Reader):
    def relation(self, chunk: Chunk) -> bool:
        """False if the relation says nothing itself, as the "with" of "without smiling"."""
        ahead, context = self.ahead, self.context
        if ahead[-1].kind in _BEFORE_OBJECT and not self._read_determiner(chunk):
            return False
        target = ahead[-1]
        if self.sentence.words[chunk.start] == "than" and self._is_other(context.latest):
            context.read_cue(Chunk("exception", chunk.start, chunk.end))  # "other cubes than"
            return False
        if target.kind == "conjunction" and self._shares_object(chunk):
            self._relate_twice(chunk)
        elif target.kind == "noun" or self._stands_for_noun(chunk, target):
            self._relate(chunk, ahead.pop(), self.draft.antecedent_of(target))
        elif target.kind == "pronoun" and self._points_back(target):
            self._relate(chunk, ahead.pop(), context.meant_by_pronoun())
        elif target.kind == "relative" and self._is_fronted(chunk, target):
            opening = self.sentence.phrase(chunk.start, ahead.pop().end)
            self.open_clause(context.latest, opening, ahead.pop())
        elif target.kind in ("modifiers", "viewer"):
            self._place(chunk, ahead.pop())
        else:
            self._objectless(chunk)
        return True

    def _is_other(self, mention: Mention) -> bool:
        return bool(mention.words) and self.sentence.words[mention.words[0]] in ("other", "another")

    def _points_back(self, pronoun: Chunk) -> bool:
        return self.sentence.words[pronoun.start] not in lexicon.PEOPLE

    def _read_determiner(self, chunk: Chunk) -> bool:
        """Reads the word before the object in "near either a cup or …" and "with no hat"."""
        ahead, context, words = self.ahead, self.context, self.sentence.words
        last = words[chunk.end - 1]
        is_light = lexicon.LIGHT_WORDS.issuperset(words[chunk.start : chunk.end])
        if ahead[-1].kind == "correlative":
            if (ahead[-2].kind, ahead[-3].kind) == ("negation", "noun"):  # "neither"
                context.read_cue(ahead.pop(-2))
            if ahead[-2].kind == "noun":
                ahead.pop()
            return True
        if words[ahead[-1].start] != "no" or ahead[-2].kind != "noun":
            return not is_light
        takes_object = self.sentence.tags[chunk.end - 1] in tags.PREPOSITIONS
        takes_object &= last not in lexicon.PARTICLES
        if takes_object or last in lexicon.TRANSITIVE or last in lexicon.HAVING:
            context.read_cue(ahead.pop())
            return last != "with" or not self.is_excluded(context.subject, ahead[-1], ahead[-2])
        return True

    def _shares_object(self, chunk: Chunk) -> bool:
        """As in "behind and to the left of the ball"."""
        second = -2 - (self.ahead[-2].kind == "negation")
        return (
            self.context.inner_subject is None
            and self.sentence.tags[chunk.end - 1] in tags.PREPOSITIONS
            and self.sentence.words[chunk.end - 1] not in lexicon.PARTICLES
            and (self.ahead[second].kind, self.ahead[second - 1].kind) == ("relation", "noun")
        )

    def _relate_twice(self, chunk: Chunk) -> None:
        context, cues = self.context, [self.ahead.pop()]
        if self.ahead[-1].kind == "negation":
            cues.append(self.ahead.pop())
        second, target = self.ahead.pop(), self.ahead.pop()
        relation = self._relation_words(chunk)
        if relation.endswith(("left", "right")):  # "left or right of"
            relation += " of"
        first = Link(context.host(chunk), self.draft.new_mention(), relation)
        first.relative = "relative" in context.cues
        self.add(first, target)
        context.close_pair(first.subject)
        context.forget_cues()
        for cue in cues:
            context.read_cue(cue)
        link = Link(first.subject, first.object, self._relation_words(second))
        coordination.join(self.draft, context, link, first)
        self.draft.add_link(link)

    def _stands_for_noun(self, relation: Chunk, target: Chunk) -> bool:
        """Whether adjectives name an object: "next to the blonde", but not "in the red"."""
        words = self.sentence.words
        if target.kind != "modifiers" or words[relation.end - 1] == "in":
            return False
        tagged = self.sentence.tags[target.start : target.end]
        if words[target.start : target.end] == ["another"]:
            return words[relation.start - 1] != "one"  # unlike "one upon another"
        if tagged[0] != tags.DETERMINER or tags.PLACE in tagged:
            return False
        if tagged[-1] == tags.SUPERLATIVE:  # "behind the largest"
            is_landmark = not lexicon.LANDMARKS.isdisjoint(words[relation.start : relation.end])
            return is_landmark and self.ahead[-2].kind != "comma"
        return tagged[-1] in (tags.ADJECTIVE, tags.NUMBER)

    def _is_fronted(self, relation: Chunk, pronoun: Chunk) -> bool:
        """As in "the table on which a cup stands"."""
        return (
            self.sentence.tags[relation.start] in tags.PREPOSITIONS
            and self.sentence.words[pronoun.start] in ("which", "whom")
            and self.ahead[-2].kind == "noun"
        )

    def _relate(self, chunk: Chunk, target: Chunk, earlier: Mention | None) -> None:
        """Links the relation's host to `earlier`, or else to a new mention of `target`."""
        context, words = self.context, self.sentence.words
        host, relation = context.host(chunk), self._relation_words(chunk)
        if earlier is not None and earlier in host.chain():
            previous = host.last_modifier
            if "conjunction" not in context.cues or previous is None or previous.identity:
                self._refer_back(host, chunk, target)
                return
            earlier = previous.object  # "left of the ball and behind it"
        noun = words[target.end - 1]
        if noun in lexicon.WORN and relation in ("with", "in"):
            host = attachment.of_worn(host)
        elif (
            noun in lexicon.BODY_PARTS and relation in ("on", "around", "over") and not context.cues
        ):
            host = context.latest  # "a scarf around his neck" does not place him
        elif host.link and earlier is None and not context.cues and relation != "of":
            host = attachment.of_location(host, host.link, noun)
        if self.sentence.has_owner and relation in ("to", "on"):
            relation = self._owned_side(target) or relation
        link = Link(host, earlier or self.draft.new_mention(), relation)
        link.relative = "relative" in context.cues
        link.verbal = self.sentence.tags[chunk.start] in _VERBAL
        last = words[chunk.end - 1]
        if last in ("than", "as"):
            self._compare(link)
        elif last in _BEFORE_ANCHOR and not lexicon.DISTANCES.isdisjoint(words):
            self._measure_from(link, chunk)
        before = self.sentence.tokens[self.sentence.positions[target.start] - 1]  # not respelt
        if words[target.start] in _QUANTIFIERS or (
            before in ("than", "both") and self._means_all(target, before)
        ):
            self._hold_of_all(link)
        if earlier is None:
            self.add(link, target)
            if relation.endswith(lexicon.BETWEEN):
                self._between_several(link)
        else:
            coordination.join(self.draft, context, link)
            self.draft.add_link(link)
            context.latest = earlier if self.ahead[-1].kind == "relative" else host

    def _between_several(self, link: Link) -> None:
        """Reads "between the cubes" as between two of them, unless an "and" is still to come."""
        goes_on = "and" in self.sentence.words[link.object.head :]
        is_two = "two" in [self.sentence.words[i] for i in link.object.words]
        is_many = "between" in link.relation and lexicon.is_plural(link.object.noun)
        if (is_two and self.ahead[-1].kind != "conjunction") or (is_many and not goes_on):
            link.second = link.object

    def _compare(self, link: Link) -> None:
        """Reads "a bigger ball than" as "a ball bigger than", and "not as big as" as "smaller"."""
        if self.context.negated and link.relation in FALLS_SHORT:
            link.relation, link.negated = FALLS_SHORT[link.relation], True  # the cue undoes it
        elif link.relation in FALLS_SHORT:
            link.relation = "same size as"
        for i in link.subject.words if link.relation == "than" else ():
            if self.sentence.tags[i] == tags.SUPERLATIVE and len(link.subject.words) > 1:
                link.relation = f"{self.sentence.words[i]} than"
                link.subject.words.remove(i)
                link.subject.described_from = -1
                break

    def _hold_of_all(self, link: Link) -> None:
        """What is left of every cube is right of none."""
        if opposite := opposite_of(link.relation):
            link.relation, link.negated, link.universal = opposite, True, True

    def _means_all(self, target: Chunk, before: str) -> bool:
        """True of "left of both cubes", "taller than any cube" and "taller than the others"."""
        words, start = self.sentence.words, target.start
        noun = words[target.end - 1]
        if before == "both":
            return lexicon.is_plural(noun) and self.ahead[-1].kind != "conjunction"
        if self.context.negated or self.context.cues.get("conjunction") == "nor":
            return False  # "not taller than any cube" denies it of each
        is_group = words[start] == "the" and (lexicon.is_plural(noun) or noun == "rest")
        is_group &= tags.OF not in self.sentence.tags[start : target.end]  # "the largest of the …"
        return words[start] in ("any", "anything") or (is_group and noun not in lexicon.WORN)

    def _owned_side(self, target: Chunk) -> str:
        """Reads the side after the landmark of "to the cube's left"."""
        words, side = self.sentence.words, self.ahead[-2]
        is_owned = self.sentence.tags[target.end : target.end + 1] == tags.POSSESSIVE
        if not is_owned or side.kind != "modifiers" or side.start != target.end + 1:
            return ""
        if words[side.start] not in ("left", "right") or side.end > side.start + 1:
            return ""
        del self.ahead[-2:]
        return f"{words[side.start]} of"

    def _measure_from(self, link: Link, chunk: Chunk) -> None:
        """Makes an anchor of the door in "the cube closest to" and "the closest cube to" it."""
        words, tagged, host = self.sentence.words, self.sentence.tags, link.subject
        found = [i for i in range(chunk.start, chunk.end) if words[i] in lexicon.DISTANCES]
        is_early = not found and link.relation in ("to", "from", "away from")
        if is_early:
            last = host.last_modifier  # "not second closest | to"
            for host in [*link.subject.chain(), *([last.object] if last and last.identity else [])]:
                if found := [i for i in host.words if words[i] in lexicon.DISTANCES]:
                    break
        if not found:
            return
        if words[found[0]].endswith("er") and "than" in words[chunk.start :]:
            return
        is_ranked = any(tagged[i] == tags.SUPERLATIVE and i != found[0] for i in host.words)
        if self.context.cues and self.needs_node(host):
            link.subject = self.add_identity(host)
        elif is_ranked or host.distance >= 0:
            return
        else:
            link.subject = host
        if is_early:
            link.relation = f"{words[found[0]]} {link.relation}"
        link.subject.distance, link.anchor = found[0], True
        self.context.forget_cues()

    def _refer_back(self, host: Mention, relation: Chunk, pronoun: Chunk) -> None:
        """In "a plate with sauce on it" an edge back would close a cycle, so one edge says both."""
        link, words = host.link, self.sentence.phrase(relation.start, pronoun.end)
        if link is None or link.identity or link.anchor:
            self.predicate(host, relation.start, pronoun.end)
            return
        converse = converse_of(words) or converse_of(self._relation_words(relation))
        if converse and link.relation in lexicon.HAVING:
            link.relation = converse
        else:
            link.relation += " " + words
        link.negated ^= self.context.negated
        self.context.latest = link.subject

    def _relation_words(self, chunk: Chunk) -> str:
        start = chunk.start
        if tags.SAME not in self.sentence.tags:
            return " ".join(self.sentence.words[start : chunk.end])
        same = self.sentence.tags.find(tags.SAME, start, chunk.end)
        if same > 0 and lexicon.LIGHT_WORDS.issuperset(self.sentence.words[start:same]):
            start = same
        return self.sentence.phrase(start, chunk.end)

    def _place(self, chunk: Chunk, target: Chunk) -> None:
        """A relation to something that is no object: "on the left", "in red", "facing us"."""
        tagged, words, context = self.sentence.tags, self.sentence.words, self.context
        if words[chunk.start] == "from" and not context.cues:
            if ranked := self._ranked_mentions():
                for each in ranked:
                    self.describe(each, chunk.start, target.end)
                return
            if (
                tagged[chunk.start : target.end + 1]
                == tags.PREPOSITION + tags.PLACE + tags.RELATIVE
            ):
                return  # "the cubes from front that …" has a direction but no rank
        link = context.latest.link
        if link and link.relation in lexicon.HAVING:
            opening = words[target.start]
            if opening == "both-sides" and not link.negated:  # "with a ball on both sides"
                link.relation, link.second = "between", link.object
                return
            if opening in ("its", "their") and converse_of(
                self.sentence.phrase(chunk.start, target.end)
            ):
                self._refer_back(context.latest, chunk, target)  # "with a ball to its left"
                return
        is_place = tags.PLACE in tagged[target.start : target.end]
        is_place |= target.kind == "viewer" and tagged[chunk.start] != tags.PARTICIPLE
        # As a word of the node, the adverb of "right in the middle" would name the side.
        start = chunk.start + (words[chunk.start] == "right" and tagged[chunk.start] == tags.ADVERB)
        self.predicate(context.host(chunk, is_place), start, target.end)

    def _ranked_mentions(self) -> tuple[Mention, ...]:
        """The nearest mention with a rank, or the members of a union whose first has one."""
        mention, tagged = self.context.latest, self.sentence.tags
        while True:
            mentions = mention.members or (mention,)
            for i in mentions[0].words:
                if tagged[i] == tags.RANK:
                    return mentions
            if mention.link is None:
                return ()
            mention = mention.link.subject

    def _objectless(self, chunk: Chunk) -> None:
        """A verb that describes its subject, or that ends a clause: "that the man is holding"."""
        context, cues = self.context, self.context.cues
        link = context.inner_subject.link if context.inner_subject else None
        is_finite = "copula" in cues or self.sentence.tags[chunk.start] == tags.FINITE_VERB
        is_finite |= self.ahead[-1].kind == "stop" and link is not None and link.relation == "that"
        if link is None or not link.relative or not is_finite or "relative" in cues:
            self.predicate(context.host(chunk), chunk.start, chunk.end)
            return
        verb = self.sentence.phrase(chunk.start, chunk.end)
        is_plain = link.relation in ("that", "which")
        converse = converse_of(verb) if is_plain else None
        is_free = not (context.negated or link.negated) and link.subject.distance < 0
        if is_plain and is_free and verb in _EXTREME_DISTANCES:  # "that the ball is closest to"
            converse, link.anchor, link.subject.distance = verb, True, chunk.start
        opening = [link.relation, cues["copula"]] if "copula" in cues else [link.relation]
        link.relation = converse or " ".join([*opening, verb])
        link.negated ^= context.negated
        context.latest, context.inner_subject = link.subject, None
        context.has_main_verb = True
