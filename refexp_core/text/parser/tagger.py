"""Gives each token one part of speech, settling ambiguous words by their neighbours."""

from collections.abc import Callable

from refexp_core.text.parser import lexicon, tags

# The words that `_RULES` decides: ambiguous ones, and others where their neighbours cast doubt.
_UNSETTLED = tags.pattern("""
    [AMBIGUOUS SEPARATORS ADVERB SAME]
    | (?<= DETERMINER) [PREPOSITION NUMBER]
    | (?<= [ADJECTIVE DETERMINER POSSESSIVE]) PLACE (?! [PLACE OF])
    | [SUPERLATIVE PLACE] (?= [DETERMINER PREPOSITION])
""")
_MAYBE_PARTITIVE = tags.pattern("[NOUN PLACE PRESENT_FORM MODIFYING_NOUN] OF")
_MAYBE_VERB = tags.pattern("NOUN NOUN (?= [DETERMINER PREPOSITION])")

_ADJECTIVAL = tags.ADJECTIVE + tags.MODIFYING_NOUN
_PARTICIPIAL = tags.ING_FORM + tags.PAST_FORM
_QUANTIFIERS = tags.NUMBER + tags.RANK + tags.SUPERLATIVE
# Words that can continue a noun phrase, whether their tags are guessed or settled.
_NOMINAL = _ADJECTIVAL + _QUANTIFIERS + tags.NOUN + tags.IMAGE + tags.CAMERA
_NEEDS_NOUN = tags.DETERMINER + tags.POSSESSIVE + tags.JOINER
_BEFORE_NOUN = _NEEDS_NOUN + tags.ADJECTIVE + tags.NUMBER + tags.STOP
_OPENS_NOUN_PHRASE = _NEEDS_NOUN + _QUANTIFIERS + tags.OF + tags.STOP
_ENDS_NOUN_PHRASE = tags.SEPARATORS + tags.STOP + tags.COPULA + tags.RELATIVE + tags.THAT
_AFTER_ADJECTIVE = _NOMINAL + _PARTICIPIAL + tags.PRESENT_FORM + tags.SEPARATORS
_BEFORE_FINITE_VERB = tags.RELATIVE + tags.PRONOUN + tags.VIEWER + tags.ADVERB
_BEFORE_OBJECT = tags.VERBS + tags.PREPOSITIONS
_OBJECT_STARTS = tags.DETERMINER + tags.PRONOUN + tags.VIEWER + tags.HER


def settle_tags(words: list[str], guesses: list[str]) -> str:
    """The words' final tags, given the lexicon's guesses."""
    return _Tagger(words, guesses).settle()


class _Tagger:
    """Works from the left, so the tags before a word are settled and those after it guessed."""

    def __init__(self, words: list[str], guesses: list[str]) -> None:
        # The padding serves both ends, since index -1 wraps round to it.
        self.words = [*words, "", "", ""]
        self.tags = [*guesses, *tags.STOP * 3]

    def settle(self) -> str:
        guesses = "".join(self.tags)
        if tags.OF in guesses:
            for match in _MAYBE_PARTITIVE.finditer(guesses):
                if self.words[match.start()] in lexicon.PARTITIVES:
                    self.tags[match.start()] = tags.PARTITIVE
        for match in _MAYBE_VERB.finditer(guesses):
            if self.is_unlisted_verb(match.end() - 1):
                self.tags[match.end() - 1] = tags.FINITE_VERB
        for match in _UNSETTLED.finditer(guesses):
            i = match.start()
            if self.tags[i] == match[0]:
                self.tags[i] = _RULES[match[0]](self, i)
        return "".join(self.tags[:-3])

    def before_modifiers(self, i: int) -> int:
        """The index of the last word before `i` that is not a modifier."""
        start = i - 1
        while self.tags[start] in tags.MODIFIERS and i - start < 8:
            start -= 1
        return start

    def noun_follows(self, i: int) -> bool:
        """Whether word `i` stands right before more of a noun phrase."""
        after = i + 1
        if self.tags[i - 1] != tags.NOUN:
            while self.tags[after] in _PARTICIPIAL + tags.ADVERB and after < i + 3:
                after += 1
        if self.tags[after] == tags.PRESENT_FORM:
            return after > i + 1 or self.tags[i - 1] in _BEFORE_NOUN
        return self.tags[after] in _NOMINAL

    def adjective_is_joined(self, i: int) -> bool:
        """Whether "and" or a comma and another adjective of the same noun follow word `i`."""
        j = i + 1
        while self.tags[j] in tags.SEPARATORS and j < i + 3:
            j += 1
        if j == i + 1:
            return False
        return self.tags[j] in _ADJECTIVAL + _PARTICIPIAL and self.tags[j + 1] in _AFTER_ADJECTIVE

    def awaits_noun(self, i: int) -> bool:
        """Whether word `i` is in a noun phrase that has had no noun yet."""
        previous = self.tags[i - 1]
        anchor = self.before_modifiers(i)
        if previous == tags.PLACE:
            opens_phrase = self.tags[anchor] in (tags.STOP, tags.DETERMINER)
            return opens_phrase and self.words[i + 1] in lexicon.BEINGS
        if previous == tags.ADJECTIVE:
            opener = anchor - (self.words[anchor] == "the")
            if self.words[opener] in lexicon.CLOTHED_IN and self.tags[i] == tags.ING_FORM:
                return False
            return self.tags[anchor] != tags.NOUN
        if previous == tags.PREPOSITION:
            return self.words[i - 1] not in lexicon.PARTICLES
        if previous in tags.VERBS:
            return self.tags[i] != tags.ING_FORM or self.words[i - 1] in lexicon.CLOTHED_IN
        return previous in _OPENS_NOUN_PHRASE and self.tags[anchor] != tags.NOUN

    def is_unlisted_verb(self, i: int) -> bool:
        """In "a train rumbles past" the article rules out a plural noun."""
        if not lexicon.is_plural(self.words[i]) or self.words[i] in lexicon.BEINGS:
            return False
        start = i - 1
        while self.tags[start] in _ADJECTIVAL + tags.NOUN and i - start < 6:
            start -= 1
        return self.words[start] in ("a", "an") and self.words[i - 1] not in lexicon.BEINGS

    def ing_form(self, i: int) -> str:
        previous, following = self.tags[i - 1], self.tags[i + 1]
        is_noun = self.words[i] in lexicon.GERUND_NOUNS and following not in _OBJECT_STARTS
        if self.awaits_noun(i):
            if self.noun_follows(i) or self.adjective_is_joined(i):
                return tags.ADJECTIVE
            is_noun |= previous in (tags.DETERMINER, tags.POSSESSIVE)
            return tags.NOUN if is_noun else tags.PARTICIPLE
        may_be_noun = is_noun and previous in tags.VERBS + tags.NOUN + tags.CONJUNCTION
        if may_be_noun and not self.noun_follows(i):
            return tags.PARTICIPLE if self.words[i - 1] in lexicon.BEINGS else tags.NOUN
        return tags.PARTICIPLE

    def past_form(self, i: int) -> str:
        previous = self.tags[i - 1]
        is_suffix = self.words[i] in lexicon.SUFFIX_WORDS
        if is_suffix and self.tags[i + 1] not in (tags.PREPOSITION, tags.DETERMINER):
            if previous == tags.NOUN:
                self.tags[i - 1] = tags.ADJECTIVE
            return tags.ADJECTIVE
        has_subject = previous == tags.RELATIVE or self.words[i - 1] in lexicon.PEOPLE
        if not has_subject and self.noun_follows(i):
            return tags.ADJECTIVE
        if self.awaits_noun(i) and (previous in _NEEDS_NOUN or self.adjective_is_joined(i)):
            return tags.ADJECTIVE
        return tags.PARTICIPLE

    def present_form(self, i: int) -> str:
        word, before = self.words[i], self.words[i - 1]
        previous, following = self.tags[i - 1], self.tags[i + 1]
        usually_verb = word in lexicon.VERBS
        has_object = following in _OBJECT_STARTS
        if before == "to" and previous == tags.PREPOSITION:
            is_verb = (usually_verb or has_object) and not lexicon.is_plural(word)
            return tags.PARTICIPLE if is_verb else tags.NOUN
        if previous in _BEFORE_FINITE_VERB or word in ("has", "have"):
            return tags.FINITE_VERB
        if previous == tags.COPULA and usually_verb:  # "is cut", "is hit by"
            return tags.PARTICIPLE
        may_be_past = word in ("cut", "put", "hit") and following == tags.PREPOSITION
        if may_be_past and previous in (tags.NOUN, tags.PLACE, tags.ADJECTIVE):
            return tags.PARTICIPLE
        if previous in tags.SEPARATORS + tags.CORRELATIVE:
            is_verb = has_object or (usually_verb and following != tags.STOP)
        elif previous == tags.NOUN:
            agrees = lexicon.is_plural(word) != lexicon.is_plural(before)
            goes_on = following not in _ENDS_NOUN_PHRASE + tags.OF
            is_person = before in lexicon.PEOPLE and word not in lexicon.ON_THE_BODY
            is_verb = has_object or (agrees and (usually_verb or (goes_on and is_person)))
            is_verb |= following == tags.PREPOSITION and self.is_unlisted_verb(i)
            if usually_verb and not is_verb and following in _NOMINAL + tags.PREPOSITION:
                is_verb = word in lexicon.ACTS and before in lexicon.BEINGS
        else:
            is_verb = usually_verb and word[-1] == "s" and previous in (tags.PLACE, tags.ADJECTIVE)
            is_verb = is_verb and not self.awaits_noun(i)
            is_verb |= previous == tags.ADJECTIVE and has_object
        return tags.FINITE_VERB if is_verb else tags.NOUN

    def modifying_noun(self, i: int) -> str:
        after_noun = self.tags[i - 1] == tags.NOUN
        is_colour = self.words[self.before_modifiers(i)] in lexicon.CLOTHED_IN
        is_colour &= self.words[i] in lexicon.COLOUR_NOUNS
        if is_colour or self.tags[i + 1] in _NOMINAL:
            return tags.ADJECTIVE
        if not after_noun and (
            self.adjective_is_joined(i) or self.tags[i + 1 : i + 3] == [tags.PAST_FORM, tags.NOUN]
        ):
            return tags.ADJECTIVE
        return tags.NOUN

    def joiner(self, i: int) -> str:
        """An "and" or a comma may stay within a phrase: "black and white", "top, left"."""
        following = i + 1 + (self.tags[i + 1] == tags.CONJUNCTION)
        if self.tags[i - 1] in (tags.ADJECTIVE, tags.JOINER) and self.words[i] != "while":
            anchor = self.before_modifiers(i)
            predicative = self.tags[anchor] in (tags.COPULA, tags.CORRELATIVE, tags.NOUN)
            joinable = _ADJECTIVAL
            if not predicative and self.words[anchor] not in lexicon.CLOTHED_IN:
                joinable += _PARTICIPIAL + tags.NOUN + tags.ADVERB
            if self.tags[following] in joinable:
                return tags.JOINER
        if self.tags[i - 1] == self.tags[i + 1] == tags.PLACE and self.tags[i + 2] != tags.OF:
            return tags.JOINER
        return self.tags[i]

    def adverb(self, i: int) -> str:
        following = self.tags[i + 1]
        if self.tags[i - 1] in _NEEDS_NOUN or following in (tags.ADJECTIVE, tags.SUPERLATIVE):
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

    def place(self, i: int) -> str:
        """Some places are things too: "the dog's back", "a white top"."""
        if self.words[i + 1] == "than":
            return tags.PREPOSITION
        if self.words[i] not in lexicon.PLACE_NOUNS or self.tags[i + 1] in _NOMINAL:
            return tags.PLACE
        opener = self.before_modifiers(i)
        if self.tags[opener] == tags.POSSESSIVE or self.words[opener] in ("a", "an"):
            return tags.NOUN
        opener -= self.tags[opener] == tags.DETERMINER
        is_worn = self.words[i] in lexicon.CLOTHES and self.words[opener] in lexicon.CLOTHED_IN
        is_described = self.tags[i - 1] == tags.ADJECTIVE or self.words[opener] != "in"
        return tags.NOUN if is_worn and is_described else tags.PLACE

    def superlative(self, i: int) -> str:
        """With an object it is a preposition: "nearest the wall"."""
        return tags.PREPOSITION if self.tags[i + 1] == tags.DETERMINER else tags.SUPERLATIVE

    def number(self, i: int) -> str:
        """By itself it is a noun: "behind the other"."""
        is_alone = self.tags[i + 1] in _ENDS_NOUN_PHRASE + tags.PREPOSITION
        return tags.NOUN if is_alone else tags.NUMBER

    def same(self, i: int) -> str:
        for end in range(i + 1, i + 4):
            if self.words[end] == "as":
                self.tags[i + 1 : end] = tags.PREPOSITION * (end - i - 1)
                return tags.SAME
            if self.tags[end] in tags.SEPARATORS + tags.STOP + tags.DETERMINER + tags.PREPOSITION:
                break
        return tags.ADJECTIVE

    def image(self, i: int) -> str:
        """A part of the image is a place, but "left of the picture" relates two objects."""
        of = i - 1 - (self.tags[i - 1] == tags.DETERMINER)
        place = of - 1 - (self.tags[of - 1] == tags.PARTITIVE)
        follows_place = self.tags[place] == tags.PLACE and self.tags[of] == tags.OF
        if not follows_place or self.words[i - 1] in ("a", "an"):
            return tags.NOUN
        start = self.before_modifiers(place)
        start -= self.tags[start] == tags.DETERMINER
        is_within = self.words[start] in ("in", "on", "at") or start < 0
        is_relation = self.words[start:of] in (["on", "top"], ["in", "front"])
        if is_relation or (not is_within and self.words[of - 1] in lexicon.LANDMARKS):
            return tags.NOUN
        self.tags[place:i] = tags.PLACE * (i - place)
        return tags.PLACE

    def camera(self, i: int) -> str:
        """In "closest to the camera" it is the viewer, and no object."""
        to = i - 1 - (self.tags[i - 1] == tags.DETERMINER)
        if self.tags[to - 1] == tags.SUPERLATIVE and self.tags[to] == tags.PREPOSITION:
            self.tags[to + 1 : i] = tags.VIEWER * (i - to - 1)
            return tags.VIEWER
        return tags.NOUN

    def that(self, i: int) -> str:
        following = self.tags[i + 1]
        opens_phrase = self.tags[i - 1] in _BEFORE_OBJECT + tags.STOP
        if following == tags.SAME or (opens_phrase and following in _NOMINAL + tags.PLACE):
            return tags.DETERMINER
        ends_in_s = following == tags.NOUN and self.words[i + 1].endswith("s")
        if ends_in_s and self.tags[i + 2] in (tags.DETERMINER, tags.PREPOSITION, tags.PRONOUN):
            self.tags[i + 1] = tags.FINITE_VERB  # an unlisted verb: "that dwarfs the car"
        return tags.RELATIVE

    def her(self, i: int) -> str:
        owns = self.tags[i + 1] in _NOMINAL + tags.PRESENT_FORM + tags.PAST_FORM + tags.PLACE
        return tags.DETERMINER if owns else tags.PRONOUN

    def apostrophe(self, i: int) -> str:
        is_verb = self.tags[i - 1] in (tags.RELATIVE, tags.PRONOUN)
        is_verb |= self.tags[i + 1] in (tags.DETERMINER, tags.PREPOSITION)
        return tags.COPULA if is_verb else tags.POSSESSIVE


_RULES: dict[str, Callable[[_Tagger, int], str]] = {
    tags.ING_FORM: _Tagger.ing_form,
    tags.PAST_FORM: _Tagger.past_form,
    tags.PRESENT_FORM: _Tagger.present_form,
    tags.MODIFYING_NOUN: _Tagger.modifying_noun,
    tags.CONJUNCTION: _Tagger.joiner,
    tags.COMMA: _Tagger.joiner,
    tags.ADVERB: _Tagger.adverb,
    tags.PREPOSITION: _Tagger.preposition,
    tags.PLACE: _Tagger.place,
    tags.SUPERLATIVE: _Tagger.superlative,
    tags.NUMBER: _Tagger.number,
    tags.SAME: _Tagger.same,
    tags.IMAGE: _Tagger.image,
    tags.CAMERA: _Tagger.camera,
    tags.THAT: _Tagger.that,
    tags.HER: _Tagger.her,
    tags.APOSTROPHE: _Tagger.apostrophe,
}
