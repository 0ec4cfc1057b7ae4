"""Gives each token one part of speech, settling ambiguous words by their neighbours."""

import re
from collections.abc import Callable

from refexp_core.text.parser import lexicon, tags

# The words that `_RULES` decides: ambiguous ones, and others where their neighbours cast doubt.
_UNSETTLED = tags.pattern("""
    [AMBIGUOUS SEPARATORS ADVERB SAME NOT NO PREPOSITION NUMBER PLACE SUPERLATIVE] (?:
        (?<= [AMBIGUOUS SEPARATORS ADVERB SAME NOT NO])
        | (?<= DETERMINER [PREPOSITION NUMBER])
        | (?<= [ADJECTIVE DETERMINER POSSESSIVE] PLACE) (?! [PLACE OF])
        | (?<= [SUPERLATIVE PLACE]) (?= [DETERMINER PREPOSITION]))
""")
_MAYBE_PARTITIVE = tags.pattern("[NOUN PLACE PRESENT_FORM MODIFYING_NOUN] OF")
_MAYBE_VERB = tags.pattern("NOUN NOUN (?= [DETERMINER PREPOSITION])")

_ADJECTIVAL = tags.ADJECTIVE + tags.MODIFYING_NOUN
_PARTICIPIAL = tags.ING_FORM + tags.PAST_FORM
_QUANTIFIERS = tags.NUMBER + tags.RANK + tags.SUPERLATIVE
# Words that can continue a noun phrase, whether their tags are guessed or settled.
_NOMINAL = _ADJECTIVAL + _QUANTIFIERS + tags.NOUN + tags.IMAGE + tags.CAMERA + tags.NON
_NEEDS_NOUN = tags.DETERMINER + tags.POSSESSIVE + tags.JOINER + tags.NON
_BEFORE_NOUN = _NEEDS_NOUN + tags.ADJECTIVE + tags.NUMBER + tags.STOP + tags.NO
_OPENS_NOUN_PHRASE = _NEEDS_NOUN + _QUANTIFIERS + tags.OF + tags.STOP + tags.NO + tags.EXCEPT
_ENDS_NOUN_PHRASE = tags.SEPARATORS + tags.STOP + tags.COPULA + tags.RELATIVE + tags.THAT
_ENDS_NOUN_PHRASE += tags.EXCEPT
_AFTER_ADJECTIVE = _NOMINAL + _PARTICIPIAL + tags.PRESENT_FORM + tags.SEPARATORS
_BEFORE_FINITE_VERB = tags.RELATIVE + tags.PRONOUN + tags.VIEWER + tags.ADVERB
_BEFORE_OBJECT = tags.VERBS + tags.PREPOSITIONS
_BEFORE_PREDICATE = tags.COPULA + tags.CORRELATIVE + tags.NOUN + tags.NOT
_BEFORE_ADVERB = tags.NOUN + tags.COPULA + tags.VERBS + tags.NOT
_OBJECT_STARTS = tags.DETERMINER + tags.PRONOUN + tags.VIEWER + tags.HER


def settle_tags(words: list[str], guesses: str) -> str:
    """The words' final tags, given the lexicon's guesses."""
    doubts = _doubts(guesses)
    return _Tagger(words, guesses).settle(*doubts) if any(doubts) else guesses


@tags.cached
def _doubts(guesses: str) -> tuple[list[int], list[int], list[re.Match[str]]]:
    partitives = []
    if tags.OF in guesses:
        partitives = [match.start() for match in _MAYBE_PARTITIVE.finditer(guesses)]
    verbs = []
    if tags.NOUN * 2 in guesses:
        verbs = [match.end() - 1 for match in _MAYBE_VERB.finditer(guesses)]
    return partitives, verbs, list(_UNSETTLED.finditer(guesses))


class _Tagger:
    """Works from the left, so the tags before a word are settled and those after it guessed."""

    def __init__(self, words: list[str], guesses: str) -> None:
        # The padding serves both ends, since index -1 wraps round to it.
        self.words = [*words, "", "", ""]
        self.tags = [*guesses, *tags.STOP * 3]

    def settle(self, partitives: list[int], verbs: list[int], others: list[re.Match[str]]) -> str:
        for i in partitives:
            if self.words[i] in lexicon.PARTITIVES:
                self.tags[i] = tags.PARTITIVE
        for i in verbs:
            if self.is_unlisted_verb(i):
                self.tags[i] = tags.FINITE_VERB
        for match in others:
            i, guess = match.start(), match[0]
            if self.tags[i] == guess:
                self.tags[i] = _RULES[guess](self, i)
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
        if previous == tags.NOT:
            return tags.FINITE_VERB if usually_verb or has_object else tags.NOUN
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
        is_listed = self.tags[i - 1] == tags.JOINER and self.tags[i + 1] in _ENDS_NOUN_PHRASE
        is_listed &= lexicon.are_rivals(self.words[i - 2], self.words[i])
        if is_colour or is_listed or self.tags[i + 1] in _NOMINAL:
            return tags.ADJECTIVE
        if not after_noun and (
            self.adjective_is_joined(i) or self.tags[i + 1 : i + 3] == [tags.PAST_FORM, tags.NOUN]
        ):
            return tags.ADJECTIVE
        return tags.NOUN

    def joiner(self, i: int) -> str:
        """An "and" or a comma may stay within a phrase: "black and white", "top, left"."""
        word = self.words[i]
        if word == "but" and self.is_exception(i):
            return tags.EXCEPT
        following = i + 1 + (self.tags[i + 1] == tags.CONJUNCTION)
        if self.tags[i - 1] in (tags.ADJECTIVE, tags.JOINER) and word not in ("while", "nor"):
            anchor = self.before_modifiers(i)
            if self.tags[anchor] == tags.NOT and word not in ("or", ","):
                # "Not red and big" denies only the first, unlike "not black and white".
                if word == "but" or not lexicon.are_rivals(self.words[i - 1], self.words[i + 1]):
                    return self.tags[i]
            predicative = self.tags[anchor] in _BEFORE_PREDICATE
            joinable = _ADJECTIVAL + tags.NON * (word != "or")
            if not predicative and self.words[anchor] not in lexicon.CLOTHED_IN:
                joinable += _PARTICIPIAL + tags.NOUN + tags.ADVERB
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
        opens_phrase = following in _NOMINAL + tags.DOUBTFUL and self.words[i + 2] != "than"
        return is_many and previous == tags.NOUN and opens_phrase

    def denies_adjective(self, i: int) -> bool:
        """Whether an adjective and then its noun follow word `i`."""
        end = i + 1
        while self.tags[end] in _ADJECTIVAL + tags.PAST_FORM and end < i + 4:
            end += 1
        return end > i + 1 and self.tags[end] in tags.NOUN + tags.PRESENT_FORM

    def negation(self, i: int) -> str:
        """Within a noun phrase it denies one word: "the not red cube"."""
        previous = self.tags[i - 1]
        is_within = previous in _NEEDS_NOUN and self.tags[i + 1] in _NOMINAL + _PARTICIPIAL
        opens = i == 0 or previous in _QUANTIFIERS + tags.ADJECTIVE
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
        if previous == tags.STOP and following not in _NOMINAL + tags.DETERMINER + tags.DOUBTFUL:
            if not self.noun_follows(i) and following != tags.PRESENT_FORM:
                return tags.NOUN
        if previous == tags.STOP or following in (tags.DETERMINER, tags.DOUBTFUL):
            return tags.DETERMINER
        is_plural = any(map(lexicon.is_plural, self.words[i + 1 : i + 4]))
        is_worn = self.words[i - 1] in lexicon.CLOTHED_IN
        return tags.DETERMINER if is_plural and not is_worn else tags.NUMBER

    def doubtful(self, i: int) -> str:
        word, following = self.words[i], self.tags[i + 1]
        if word == "besides":
            return tags.EXCEPT if self.is_exception(i) else tags.PREPOSITION
        if word == "than":  # "other cubes than the red one"
            is_other = self.tags[i - 1] == tags.NOUN and "other" in self.words[max(0, i - 4) : i]
            return tags.EXCEPT if is_other else tags.PREPOSITION
        is_placed = following == tags.PLACE and self.tags[i + 2] == tags.OF
        is_alone = (
            following in tags.RELATIVE + tags.THAT + tags.PREPOSITION + tags.NOT + tags.COPULA
        )
        is_alone |= following in _PARTICIPIAL + tags.SUPERLATIVE and not self.noun_follows(i + 1)
        return tags.NOUN if is_placed or is_alone else tags.DETERMINER

    def adverb(self, i: int) -> str:
        following = self.tags[i + 1]
        if self.words[i] == "most" and self.words[i + 1] in ("to", "on", "towards", "in"):
            return tags.SUPERLATIVE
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
        if self.words[i] == "right" and self.tags[i - 1] in _BEFORE_ADVERB:
            is_in = self.words[i + 1 : i + 4] in (["in", "front", "of"], ["in", "the", "middle"])
            if is_in or self.words[i + 1] in lexicon.SHARPENED:
                return tags.ADVERB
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
        if self.words[i - 1] in ("a", "an"):
            return tags.NOUN
        if not follows_place:
            return self.frame(i)
        start = self.before_modifiers(place)
        start -= self.tags[start] == tags.DETERMINER
        is_within = self.words[start] in ("in", "on", "at") or start < 0
        is_relation = self.words[start:of] in (["on", "top"], ["in", "front"])
        if is_relation or (not is_within and self.words[of - 1] in lexicon.LANDMARKS):
            return tags.NOUN
        self.tags[place:i] = tags.PLACE * (i - place)
        return tags.PLACE

    def frame(self, i: int) -> str:
        """In "half out of the picture" it is the image itself, and no object."""
        last = i - 1 - (self.words[i - 1] in ("the", "this"))
        first = last - (self.words[last] == "of")
        is_edge = self.words[first] in ("out", "off", "outside", "leaving", "entering")
        is_edge |= self.words[last] in ("in", "into") and self.words[i] != "screen"
        if not is_edge or self.tags[i + 1] in (tags.NOUN, tags.OF, tags.PRESENT_FORM):
            return tags.NOUN
        if self.words[first - 1] == "half":
            self.tags[first - 1] = tags.ADVERB
        self.tags[last + 1 : i] = tags.VIEWER * (i - last - 1)
        return tags.VIEWER

    def camera(self, i: int) -> str:
        """In "closest to the camera" and "facing the camera" it is the viewer, and no object."""
        to = i - 1 - (self.words[i - 1] == "the")
        is_viewer = self.tags[to - 1] == tags.SUPERLATIVE and self.tags[to] == tags.PREPOSITION
        if self.words[i] != "screen" and self.words[to] in lexicon.TOWARDS:
            is_viewer |= self.words[to - 1] != "next" and self.tags[i + 1] != tags.NOUN
        if is_viewer:
            self.tags[to + 1 : i] = tags.VIEWER * (i - to - 1)
            return tags.VIEWER
        return self.image(i) if self.words[i] == "screen" else tags.NOUN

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
        if self.words[i - 1] == "it" and self.tags[i - 2] in tags.PREPOSITIONS + tags.PARTICIPLE:
            self.tags[i - 1] = tags.DETERMINER  # "on it's ear"
            return tags.DETERMINER
        is_verb = self.tags[i - 1] in (tags.RELATIVE, tags.PRONOUN)
        is_verb |= self.tags[i + 1] in (tags.DETERMINER, tags.PREPOSITION, tags.NOT)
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
    tags.NOT: _Tagger.negation,
    tags.NO: _Tagger.no,
    tags.ALL: _Tagger.all,
    tags.DOUBTFUL: _Tagger.doubtful,
    tags.APOSTROPHE: _Tagger.apostrophe,
}
