"""What the rules for ambiguous words ask about a word's neighbours."""

from . import lexicon, tags

ADJECTIVAL = tags.ADJECTIVE + tags.MODIFYING_NOUN
PARTICIPIAL = tags.ING_FORM + tags.PAST_FORM
QUANTIFIERS = tags.NUMBER + tags.RANK + tags.SUPERLATIVE
# Words that can continue a noun phrase, whether their tags are guessed or settled.
NOMINAL = ADJECTIVAL + QUANTIFIERS + tags.NOUN + tags.IMAGE + tags.CAMERA + tags.NON
NEEDS_NOUN = tags.DETERMINER + tags.POSSESSIVE + tags.JOINER + tags.NON
_BEFORE_NOUN = NEEDS_NOUN + tags.ADJECTIVE + tags.NUMBER + tags.STOP + tags.NO
_OPENS_NOUN_PHRASE = NEEDS_NOUN + QUANTIFIERS + tags.OF + tags.STOP + tags.NO + tags.EXCEPT
ENDS_NOUN_PHRASE = tags.SEPARATORS + tags.STOP + tags.COPULA + tags.RELATIVE + tags.THAT
ENDS_NOUN_PHRASE += tags.EXCEPT
_AFTER_ADJECTIVE = NOMINAL + PARTICIPIAL + tags.PRESENT_FORM + tags.SEPARATORS


class Neighbours:
    """Rules work from the left: the tags before a word are settled, and those after it guessed."""

    def __init__(self, words: list[str], guesses: str) -> None:
        # The padding serves both ends, since index -1 wraps round to it.
        self.words = [*words, "", "", ""]
        self.tags = [*guesses, *tags.STOP * 3]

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
            while self.tags[after] in PARTICIPIAL + tags.ADVERB and after < i + 3:
                after += 1
        if self.tags[after] == tags.PRESENT_FORM:
            return after > i + 1 or self.tags[i - 1] in _BEFORE_NOUN
        return self.tags[after] in NOMINAL

    def adjective_is_joined(self, i: int) -> bool:
        """Whether "and" or a comma and another adjective of the same noun follow word `i`."""
        j = i + 1
        while self.tags[j] in tags.SEPARATORS and j < i + 3:
            j += 1
        if j == i + 1:
            return False
        return self.tags[j] in ADJECTIVAL + PARTICIPIAL and self.tags[j + 1] in _AFTER_ADJECTIVE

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
