"""Gives each token one part of speech, settling ambiguous words by their neighbours."""

import re
from collections.abc import Callable

from refexp_core.text.parser import lexicon, tags

_NOMINAL = "ANmic#RS"  # can go on with a noun phrase, before or after tagging
_MODIFIERS = "AJ#RSL"
_OBJECT_STARTS = "DOUh"
_UNSETTLED = re.compile(r"[a-zCX,TP#]")
_OPENING = re.compile(r"(?:^|!)(?=.)")
_PARTITIVE = re.compile("[NL]F")
# "on top of", "to the left of", "on the far side of", "on both sides of", "left of"
_PLACE_RELATION = re.compile(r"P(?:D[AS#L]{0,3}|[M#SL]{0,3})LF|(?<=[NBVZXMCW,AO])L{1,3}F")


class Sentence:
    """The words that matter, their tags, and their positions among the tokens."""

    __slots__ = ("positions", "tags", "words")

    def __init__(self, tokens: list[str]) -> None:
        guesses = _guess(tokens)
        self.positions = [i for i, tag in enumerate(guesses) if tag != tags.DROPPED]
        self.words = tokens
        if len(self.positions) < len(tokens):
            self.words = [tokens[i] for i in self.positions]
            guesses = [guesses[i] for i in self.positions]
        self.tags = _mark_place_relations(_Tagger(self.words, guesses).settle())

    def phrase(self, indices: list[int]) -> str:
        return " ".join([self.words[i] for i in indices])


def _guess(tokens: list[str]) -> list[str]:
    guesses = list(map(lexicon.tag_of, tokens))
    end = 0
    for i in [i for i, token in enumerate(tokens) if token in lexicon.PHRASES]:
        if i >= end:
            end = _mark_phrase(tokens, guesses, i, lexicon.PHRASES)
    for opening in _OPENING.finditer("".join(guesses)):
        start, end = -1, opening.end()
        while start < end < len(tokens):
            start = end + (guesses[end] == tags.DROPPED and end + 1 < len(tokens))
            end = _mark_phrase(tokens, guesses, start, lexicon.OPENERS)
    if "'" in tokens:  # "man ' s" is how some tokenised datasets spell "man's"
        for i in range(1, len(tokens)):
            if tokens[i - 1] == "'" and tokens[i] == "s":
                guesses[i] = tags.DROPPED
            elif tokens[i] == "'" and tokens[i + 1 : i + 2] != ["s"] and tokens[i - 1][-1] != "s":
                guesses[i] = tags.DROPPED
    return guesses


def _mark_phrase(tokens: list[str], guesses: list[str], start: int, known: lexicon.Phrases) -> int:
    """Tags the longest known phrase at `start`, if any, and returns where it ends."""
    for phrase, tag in known.get(tokens[start], ()):
        end = start + len(phrase)
        if tokens[start:end] == phrase:
            guesses[start:end] = tag * len(phrase)
            return end
    return start


def _mark_place_relations(tagged: str) -> str:
    tagged = _PLACE_RELATION.sub(lambda match: tags.PREPOSITION * len(match[0]), tagged)
    return tagged.replace("LF", "NF")  # what is left names a part: "the back of a chair"


class _Tagger:
    """One pass from the left: tags before a word are settled, and those after it are guesses."""

    def __init__(self, words: list[str], guesses: list[str]) -> None:
        # The padding serves both ends, since index -1 wraps round to it.
        self.words = [*words, "", "", ""]
        self.tags = [*guesses, *tags.STOP * 3]

    def settle(self) -> str:
        guesses = "".join(self.tags)
        for match in _PARTITIVE.finditer(guesses):
            if self.words[match.start()] in lexicon.PARTITIVES:
                self.tags[match.start()] = tags.PARTITIVE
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
        following = self.tags[i + 1]
        if following in "gdX":
            return self.tags[i + 2] in _NOMINAL + "v" and self.tags[i - 1] != tags.NOUN
        return following in _NOMINAL or (following == "v" and self.tags[i - 1] in "DA#JG!")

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
            is_verb = (likely or has_object) and not word.endswith("s")
            return tags.PARTICIPLE if is_verb else tags.NOUN
        if previous in "WOUX" or word in ("has", "have"):
            return tags.FINITE_VERB
        if previous == tags.COPULA and likely:  # "is cut", "is hit by"
            return tags.PARTICIPLE
        if previous in "CM,":
            is_verb = has_object or (likely and following != tags.STOP)
        elif previous == tags.NOUN:
            agrees = word.endswith("s") != lexicon.is_plural(before)
            goes_on = following not in "!BC,FWt"
            is_person = before in lexicon.PEOPLE and word not in lexicon.ON_THE_BODY
            is_verb = has_object or (likely and agrees) or (goes_on and is_person)
            if likely and not is_verb and following in _NOMINAL + "P":
                is_verb = word in lexicon.ACTS and before in lexicon.BEINGS
            if word in ("cut", "put", "hit") and following == tags.PREPOSITION:
                return tags.PARTICIPLE
        else:
            is_verb = previous in "LA" and likely and not self.awaits_noun(i)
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
        previous = self.tags[i - 1]
        if previous == tags.DETERMINER:  # "the down pillow", "the inside of a bus"
            if self.noun_follows(i) or self.adjective_is_joined(i):
                return tags.ADJECTIVE
            return tags.PLACE if self.words[i - 1] == "the" else tags.PREPOSITION
        return tags.PREPOSITION

    def number(self, i: int) -> str:
        """A number by itself is a noun: "on top of another"."""
        stands_alone = self.tags[i + 1] in "!PCWtB," and self.tags[i - 1] == tags.DETERMINER
        return tags.NOUN if stands_alone else tags.NUMBER

    def same(self, i: int) -> str:
        for end in range(i + 1, i + 4):
            if self.words[end] == "as":
                self.tags[i + 1 : end] = tags.PREPOSITION * (end - i - 1)
                return tags.SAME
            if self.tags[end] in "!DPC,":
                break
        return tags.ADJECTIVE

    def image(self, i: int) -> str:
        of = i - 1 - (self.tags[i - 1] == tags.DETERMINER)
        if self.tags[of] == tags.OF and self.tags[of - 1] == tags.PLACE:
            start = self.before_modifiers(of)
            start -= self.tags[start] == tags.DETERMINER
            between_objects = self.words[of - 1] in ("front", "back") or (
                self.words[of - 2 : of] == ["on", "top"]
            )
            if self.words[start] in ("in", "on", "at") and not between_objects:
                self.tags[of:i] = tags.PLACE * (i - of)
                return tags.PLACE
        return tags.NOUN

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
    tags.NUMBER: _Tagger.number,
    tags.SAME: _Tagger.same,
    tags.IMAGE: _Tagger.image,
    tags.CAMERA: _Tagger.camera,
    tags.THAT: _Tagger.that,
    tags.HER: _Tagger.her,
    tags.APOSTROPHE: _Tagger.apostrophe,
}
