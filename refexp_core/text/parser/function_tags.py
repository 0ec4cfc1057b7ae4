"""The tag of a function word that has several uses, such as "and", "not" or "that"."""

from . import lexicon, tags
from .neighbours import (
    ADJECTIVAL,
    ENDS_NOUN_PHRASE,
    NEEDS_NOUN,
    NOMINAL,
    PARTICIPIAL,
    QUANTIFIERS,
    Neighbours,
)

_BEFORE_OBJECT = tags.VERBS + tags.PREPOSITIONS
_BEFORE_PREDICATE = tags.COPULA + tags.CORRELATIVE + tags.NOUN + tags.NOT


class FunctionRules(Neighbours):
    def joiner(self, i: int) -> str:
        """An "and" or a comma may stay within a phrase: "black and white", "top, left"."""
        word = self.words[i]
        if word == "but" and self.is_exception(i):
            return tags.EXCEPT
        following = i + 1 + (self.tags[i + 1] == tags.CONJUNCTION)
        if self.tags[i - 1] in (tags.ADJECTIVE, tags.JOINER) and word not in ("while", "nor"):
            anchor = self.before_modifiers(i)
            predicative = self.tags[anchor] in _BEFORE_PREDICATE
            # "Not red | and big" and "red or blue | and big" end there, but not two colours.
            has_scope = self.tags[anchor] == tags.NOT
            has_scope |= predicative and "or" in (self.words[i - 2], self.words[i + 2])
            is_pair = word == "and" and lexicon.are_rivals(self.words[i - 1], self.words[i + 1])
            if has_scope and word in ("and", "but") and not is_pair:
                return self.tags[i]
            joinable = ADJECTIVAL + tags.NON * (word != "or")
            if not predicative and self.words[anchor] not in lexicon.CLOTHED_IN:
                joinable += PARTICIPIAL + tags.NOUN + tags.ADVERB
                joinable += tags.NOT * (word != "or" and self.denies_adjective(following))
            if self.tags[following] in joinable:
                return tags.JOINER
        if self.tags[i - 1] == self.tags[i + 1] == tags.PLACE and self.tags[i + 2] != tags.OF:
            return tags.JOINER
        return self.tags[i]

    def is_exception(self, i: int) -> bool:
        """As the "but" of "all but the cube" and the "besides" of "the cubes besides it"."""
        previous, following = self.tags[i - 1], self.tags[i + 1]
        if following in tags.NOT + tags.NO + tags.ADVERB + tags.COPULA:
            return False
        if self.words[i - 1] in lexicon.STAND_INS:
            return True
        before = self.words[max(0, i - 12) : i]
        if self.words[i] == "but" and "not" in before:  # "not the cubes but the balls"
            return False
        is_many = not (lexicon.UNIVERSAL | lexicon.STAND_INS | {"other"}).isdisjoint(before)
        is_many |= any(lexicon.is_plural(w) and w in lexicon.GENERIC for w in before)
        if following == tags.DETERMINER or self.words[i] != "but":
            return is_many or (previous == tags.NOUN and lexicon.is_plural(self.words[i - 1]))
        opens_phrase = following in NOMINAL + tags.DOUBTFUL and self.words[i + 2] != "than"
        return is_many and previous == tags.NOUN and opens_phrase

    def denies_adjective(self, i: int) -> bool:
        """Whether an adjective and then its noun follow word `i`."""
        end = i + 1
        while self.tags[end] in ADJECTIVAL + tags.PAST_FORM and end < i + 4:
            end += 1
        return end > i + 1 and self.tags[end] in tags.NOUN + tags.PRESENT_FORM

    def negation(self, i: int) -> str:
        """Within a noun phrase it denies one word: "the not red cube"."""
        previous = self.tags[i - 1]
        is_within = previous in NEEDS_NOUN and self.tags[i + 1] in NOMINAL + PARTICIPIAL
        opens = i == 0 or previous in QUANTIFIERS + tags.ADJECTIVE
        opens = opens and self.tags[self.before_modifiers(i)] in tags.STOP + tags.DETERMINER
        return tags.NON if is_within or (opens and self.denies_adjective(i)) else tags.NOT

    def no(self, i: int) -> str:
        """Before digits it is short for "number"."""
        return tags.NOUN if self.words[i + 1].isdigit() else tags.NO

    def all(self, i: int) -> str:
        """A determiner in "all the cubes", a noun in "all but one", else as in "all black"."""
        previous, following = self.tags[i - 1], self.tags[i + 1]
        if following == tags.OF and self.tags[i + 2] != tags.PRONOUN:
            self.tags[i + 1] = tags.DETERMINER
            return tags.DETERMINER
        if following in (tags.DETERMINER, tags.DOUBTFUL):
            return tags.DETERMINER
        if previous == tags.STOP:
            return tags.DETERMINER if self.noun_follows(i) else tags.NOUN
        is_plural = any(map(lexicon.is_plural, self.words[i + 1 : i + 4]))
        is_worn = self.words[i - 1] in lexicon.CLOTHED_IN
        return tags.DETERMINER if is_plural and not is_worn else tags.NUMBER

    def doubtful(self, i: int) -> str:
        word, following = self.words[i], self.tags[i + 1]
        if word == "besides":  # often typed for "beside"
            is_set = self.words[i + 1] == "the" and self.tags[i - 1] not in tags.VERBS + tags.COPULA
            return tags.EXCEPT if is_set or self.is_exception(i) else tags.PREPOSITION
        is_placed = following == tags.PLACE and self.tags[i + 2] == tags.OF
        is_alone = (
            following in tags.RELATIVE + tags.THAT + tags.PREPOSITION + tags.NOT + tags.COPULA
        )
        is_alone |= following in PARTICIPIAL + tags.SUPERLATIVE and not self.noun_follows(i + 1)
        return tags.NOUN if is_placed or is_alone else tags.DETERMINER

    def adverb(self, i: int) -> str:
        following = self.tags[i + 1]
        if self.words[i] == "most" and self.words[i + 1] in ("to", "on", "towards", "in"):
            return tags.SUPERLATIVE
        if self.tags[i - 1] in NEEDS_NOUN or following in (tags.ADJECTIVE, tags.SUPERLATIVE):
            return tags.ADJECTIVE
        can_be_modified = following in (tags.NOUN, tags.MODIFYING_NOUN, tags.PAST_FORM)
        if not can_be_modified or self.tags[i - 1] in tags.VERBS:
            return tags.ADVERB
        return tags.ADJECTIVE if self.awaits_noun(i) and self.noun_follows(i) else tags.ADVERB

    def preposition(self, i: int) -> str:
        """After a determiner it may be no preposition: "the down pillow", "the inside of a bus"."""
        if self.noun_follows(i) or self.adjective_is_joined(i):
            return tags.ADJECTIVE
        return tags.PLACE if self.words[i - 1] == "the" else tags.PREPOSITION

    def number(self, i: int) -> str:
        """By itself it is a noun: "behind the other"."""
        is_alone = self.tags[i + 1] in ENDS_NOUN_PHRASE + tags.PREPOSITION
        return tags.NOUN if is_alone else tags.NUMBER

    def same(self, i: int) -> str:
        for end in range(i + 1, i + 4):
            if self.words[end] == "as":
                self.tags[i + 1 : end] = tags.PREPOSITION * (end - i - 1)
                return tags.SAME
            if self.tags[end] in tags.SEPARATORS + tags.STOP + tags.DETERMINER + tags.PREPOSITION:
                break
        return tags.ADJECTIVE

    def that(self, i: int) -> str:
        following = self.tags[i + 1]
        opens_phrase = self.tags[i - 1] in _BEFORE_OBJECT + tags.STOP
        if following == tags.SAME or (opens_phrase and following in NOMINAL + tags.PLACE):
            return tags.DETERMINER
        ends_in_s = following == tags.NOUN and self.words[i + 1].endswith("s")
        if ends_in_s and self.tags[i + 2] in (tags.DETERMINER, tags.PREPOSITION, tags.PRONOUN):
            self.tags[i + 1] = tags.FINITE_VERB  # an unlisted verb: "that dwarfs the car"
        return tags.RELATIVE

    def her(self, i: int) -> str:
        owns = self.tags[i + 1] in NOMINAL + tags.PRESENT_FORM + tags.PAST_FORM + tags.PLACE
        return tags.DETERMINER if owns else tags.PRONOUN

    def apostrophe(self, i: int) -> str:
        if self.words[i - 1] == "it" and self.tags[i - 2] in tags.PREPOSITIONS + tags.PARTICIPLE:
            self.tags[i - 1] = tags.DETERMINER  # "on it's ear"
            return tags.DETERMINER
        is_verb = self.tags[i - 1] in (tags.RELATIVE, tags.PRONOUN)
        is_verb |= self.tags[i + 1] in (tags.DETERMINER, tags.PREPOSITION, tags.NOT)
        return tags.COPULA if is_verb else tags.POSSESSIVE
