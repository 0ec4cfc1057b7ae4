"""Gives each token one part of speech, settling ambiguous words by their neighbours."""

import re
from collections.abc import Callable

from refexp_core.text.parser import lexicon, tags

_NOMINAL = "ANmic#RS"  # can go on with a noun phrase, before or after tagging
_MODIFIERS = "AJ#RSL"
_OBJECT_STARTS = "DOUh"
_UNSETTLED = re.compile(r"[a-zCX,T]|(?<=D)[P#]|(?<=[ADG])L(?![LF])|[SL](?=[DP])")
_BEFORE_OF = re.compile("[NLvm]F")
_AFTER_NOUN = re.compile("(?<=N)N(?=[DP])")


def settle_tags(words: list[str], guesses: list[str]) -> str:
    """The words' final tags, given the lexicon's guesses."""
    return _Tagger(words, guesses).settle()


class _Tagger:
    """One pass from the left: tags before a word are settled, and those after it are guesses."""

    def __init__(self, words: list[str], guesses: list[str]) -> None:
        # The padding serves both ends, since index -1 wraps round to it.
        self.words = [*words, "", "", ""]
        self.tags = [*guesses, *tags.STOP * 3]

    def settle(self) -> str:
        guesses = "".join(self.tags)
        for match in _BEFORE_OF.finditer(guesses):
            if self.words[match.start()] in lexicon.PARTITIVES:
                self.tags[match.start()] = tags.PARTITIVE
        for match in _AFTER_NOUN.finditer(guesses):
            if self.is_unlisted_verb(match.start()):
                self.tags[match.start()] = tags.FINITE_VERB
        for match in _UNSETTLED.finditer(guesses):
            i = match.start()
            if self.tags[i] == match[0]:
                self.tags[i] = _RULES[match[0]](self, i)
        return "".join(self.tags[:-3])

    def before_modifiers(self, i: int) -> int:
        """The index of what precedes the adjectives and the like that precede word `i`."""
        start = i - 1
        while self.tags[start] in _MODIFIERS and i - start < 8:
            start -= 1
        return start

    def noun_follows(self, i: int) -> bool:
        """Whether word `i` stands right before more of a noun phrase."""
        after = i + 1
        while self.tags[after] in "gdX" and self.tags[i - 1] != tags.NOUN and after < i + 3:
            after += 1
        if self.tags[after] == tags.PRESENT_FORM:
            return after > i + 1 or self.tags[i - 1] in "DA#JG!"
        return self.tags[after] in _NOMINAL

    def adjective_is_joined(self, i: int) -> bool:
        """Whether "and" or a comma and another adjective of the same noun follow word `i`."""
        j = i + 1
        while self.tags[j] in "C," and j < i + 3:
            j += 1
        return j > i + 1 and self.tags[j] in "Amgd" and self.tags[j + 1] in _NOMINAL + "vgdC,"

    def awaits_noun(self, i: int) -> bool:
        """Whether word `i` is in a noun phrase that has had no noun yet."""
        previous = self.tags[i - 1]
        anchor = self.before_modifiers(i)
        if previous == tags.PLACE:
            return self.words[i + 1] in lexicon.BEINGS and self.tags[anchor] in "!D"
        if previous == tags.ADJECTIVE:
            opener = anchor - (self.words[anchor] == "the")
            if self.words[opener] in lexicon.CLOTHED_IN and self.tags[i] == tags.ING_FORM:
                return False
            return self.tags[anchor] != tags.NOUN
        if previous == tags.PREPOSITION:
            return self.words[i - 1] not in lexicon.PARTICLES
        if previous in "VZ":
            return self.tags[i] != tags.ING_FORM or self.words[i - 1] in lexicon.CLOTHED_IN
        return previous in "!DGFJ#RS" and self.tags[anchor] != tags.NOUN

    def is_unlisted_verb(self, i: int) -> bool:
        """In "a train rumbles past" the article rules out a plural noun."""
        if not lexicon.is_plural(self.words[i]) or self.words[i] in lexicon.BEINGS:
            return False
        start = i - 1
        while self.tags[start] in "NAm" and i - start < 6:
            start -= 1
        return self.words[start] in ("a", "an") and self.words[i - 1] not in lexicon.BEINGS

    def ing_form(self, i: int) -> str:
        previous, following = self.tags[i - 1], self.tags[i + 1]
        is_noun = self.words[i] in lexicon.GERUND_NOUNS and following not in _OBJECT_STARTS
        if self.awaits_noun(i):
            if self.noun_follows(i) or self.adjective_is_joined(i):
                return tags.ADJECTIVE
            return tags.NOUN if is_noun or previous in "DG" else tags.PARTICIPLE
        if is_noun and previous in "NVZC" and not self.noun_follows(i):
            return tags.PARTICIPLE if self.words[i - 1] in lexicon.BEINGS else tags.NOUN
        return tags.PARTICIPLE

    def past_form(self, i: int) -> str:
        previous = self.tags[i - 1]
        if self.words[i] in lexicon.SUFFIX_WORDS and self.tags[i + 1] not in "PD":
            if previous == tags.NOUN:
                self.tags[i - 1] = tags.ADJECTIVE
            return tags.ADJECTIVE
        if self.noun_follows(i) and self.words[i - 1] not in lexicon.PEOPLE and previous != "W":
            return tags.ADJECTIVE
        if self.awaits_noun(i) and (previous in "DGJ" or self.adjective_is_joined(i)):
            return tags.ADJECTIVE
        return tags.PARTICIPLE

    def present_form(self, i: int) -> str:
        word, before = self.words[i], self.words[i - 1]
        previous, following = self.tags[i - 1], self.tags[i + 1]
        likely = word in lexicon.VERBS
        has_object = following in _OBJECT_STARTS
        if before == "to" and previous == tags.PREPOSITION:
            is_verb = (likely or has_object) and not lexicon.is_plural(word)
            return tags.PARTICIPLE if is_verb else tags.NOUN
        if previous in "WOUX" or word in ("has", "have"):
            return tags.FINITE_VERB
        if previous == tags.COPULA and likely:  # "is cut", "is hit by"
            return tags.PARTICIPLE
        if word in ("cut", "put", "hit") and previous in "NLA" and following == tags.PREPOSITION:
            return tags.PARTICIPLE
        if previous in "CM,":
            is_verb = has_object or (likely and following != tags.STOP)
        elif previous == tags.NOUN:
            agrees = lexicon.is_plural(word) != lexicon.is_plural(before)
            goes_on = following not in "!BC,FWt"
            is_person = before in lexicon.PEOPLE and word not in lexicon.ON_THE_BODY
            is_verb = has_object or (agrees and (likely or (goes_on and is_person)))
            is_verb |= following == tags.PREPOSITION and self.is_unlisted_verb(i)
            if likely and not is_verb and following in _NOMINAL + "P":
                is_verb = word in lexicon.ACTS and before in lexicon.BEINGS
        else:
            is_verb = previous in "LA" and likely and word[-1] == "s" and not self.awaits_noun(i)
            is_verb |= previous == tags.ADJECTIVE and has_object
        return tags.FINITE_VERB if is_verb else tags.NOUN

    def modifying_noun(self, i: int) -> str:
        after_noun = self.tags[i - 1] == tags.NOUN
        is_colour = self.words[self.before_modifiers(i)] in lexicon.CLOTHED_IN
        is_colour &= self.words[i] in lexicon.COLOUR_NOUNS
        if is_colour or self.tags[i + 1] in _NOMINAL:
            return tags.ADJECTIVE
        if not after_noun and (
            self.adjective_is_joined(i) or self.tags[i + 1 : i + 3] == ["d", "N"]
        ):
            return tags.ADJECTIVE
        return tags.NOUN

    def joiner(self, i: int) -> str:
        following = i + 1 + (self.tags[i + 1] == tags.CONJUNCTION)
        if self.tags[i - 1] in "AJ" and self.words[i] != "while":
            anchor = self.before_modifiers(i)
            predicative = self.tags[anchor] in "BMN" or self.words[anchor] in lexicon.CLOTHED_IN
            if self.tags[following] in ("Am" if predicative else "ANmgdX"):
                return tags.JOINER
        if self.tags[i - 1] == self.tags[i + 1] == tags.PLACE and self.tags[i + 2] != tags.OF:
            return tags.JOINER
        return self.tags[i]

    def adverb(self, i: int) -> str:
        following = self.tags[i + 1]
        if self.tags[i - 1] in "DGJ" or following in "AS":
            return tags.ADJECTIVE
        is_attributive = following in "Nmd" and self.awaits_noun(i) and self.noun_follows(i)
        return tags.ADJECTIVE if is_attributive and self.tags[i - 1] not in "VZ" else tags.ADVERB

    def preposition(self, i: int) -> str:
        """After a determiner it may be none: "the down pillow", "the inside of a bus"."""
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

    def extreme(self, i: int) -> str:
        """With an object it is a preposition: "nearest the wall"."""
        return tags.PREPOSITION if self.tags[i + 1] == tags.DETERMINER else tags.EXTREME

    def number(self, i: int) -> str:
        """By itself it is a noun: "behind the other"."""
        return tags.NOUN if self.tags[i + 1] in "!PCWtB," else tags.NUMBER

    def same(self, i: int) -> str:
        for end in range(i + 1, i + 4):
            if self.words[end] == "as":
                self.tags[i + 1 : end] = tags.PREPOSITION * (end - i - 1)
                return tags.SAME
            if self.tags[end] in "!DPC,":
                break
        return tags.ADJECTIVE

    def image(self, i: int) -> str:
        """A part of the image is a place, but "left of the picture" relates two objects."""
        of = i - 1 - (self.tags[i - 1] == tags.DETERMINER)
        place = of - 1 - (self.tags[of - 1] == tags.PARTITIVE)
        if self.tags[place] + self.tags[of] != "LF" or self.words[i - 1] in ("a", "an"):
            return tags.NOUN
        start = self.before_modifiers(place)
        start -= self.tags[start] == tags.DETERMINER
        is_within = self.words[start] in ("in", "on", "at") or start < 0
        if self.words[start:of] in (["on", "top"], ["in", "front"]) or not (
            is_within or self.words[of - 1] not in lexicon.LANDMARKS
        ):
            return tags.NOUN
        self.tags[place:i] = tags.PLACE * (i - place)
        return tags.PLACE

    def camera(self, i: int) -> str:
        to = i - 1 - (self.tags[i - 1] == tags.DETERMINER)
        if self.tags[to - 1] == tags.EXTREME and self.tags[to] == tags.PREPOSITION:
            self.tags[to + 1 : i] = tags.VIEWER * (i - to - 1)
            return tags.VIEWER
        return tags.NOUN

    def that(self, i: int) -> str:
        points = self.tags[i - 1] in "!PFVZ" and self.tags[i + 1] in _NOMINAL + "TL"
        if points or self.tags[i + 1] == tags.SAME:
            return tags.DETERMINER
        word = self.words[i + 1]
        if self.tags[i + 1] == tags.NOUN and word.endswith("s") and self.tags[i + 2] in "DPO":
            self.tags[i + 1] = tags.FINITE_VERB  # one that the lists lack: "that dwarfs the car"
        return tags.RELATIVE

    def her(self, i: int) -> str:
        return tags.DETERMINER if self.tags[i + 1] in _NOMINAL + "vLd" else tags.PRONOUN

    def apostrophe(self, i: int) -> str:
        is_verb = self.tags[i - 1] in "WO" or self.tags[i + 1] in "DP"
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
    tags.EXTREME: _Tagger.extreme,
    tags.NUMBER: _Tagger.number,
    tags.SAME: _Tagger.same,
    tags.IMAGE: _Tagger.image,
    tags.CAMERA: _Tagger.camera,
    tags.THAT: _Tagger.that,
    tags.HER: _Tagger.her,
    tags.APOSTROPHE: _Tagger.apostrophe,
}
