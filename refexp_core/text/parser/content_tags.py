"""The tag of a word that could be a noun, a verb, an adjective or a place."""

from . import lexicon, tags
from .neighbours import (
    ADJECTIVAL,
    ENDS_NOUN_PHRASE,
    NEEDS_NOUN,
    NOMINAL,
    Neighbours,
)

_BEFORE_FINITE_VERB = tags.RELATIVE + tags.PRONOUN + tags.VIEWER + tags.ADVERB
_BEFORE_ADVERB = tags.NOUN + tags.COPULA + tags.VERBS + tags.NOT
_BEFORE_ADVERB += tags.STOP
_AFTER_RIGHT = (
    *("in front of", "on top of", "in the middle", "in the center", "in the centre"),
    *("at the front", "at the back", "at the very"),
)
_OBJECT_STARTS = tags.DETERMINER + tags.PRONOUN + tags.VIEWER + tags.HER
_VIEWERS = ("camera", "viewer")


class ContentRules(Neighbours):
    def is_unlisted_verb(self, i: int) -> bool:
        """In "a train rumbles past" the article rules out a plural noun."""
        if not lexicon.is_plural(self.words[i]) or self.words[i] in lexicon.BEINGS:
            return False
        start = i - 1
        while self.tags[start] in ADJECTIVAL + tags.NOUN and i - start < 6:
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
        if previous in (tags.STOP, tags.DETERMINER) and self.tags[i + 1] == tags.OF:
            return tags.NOUN  # a misspelt one, or one that only ends like a verb
        is_suffix = self.words[i] in lexicon.SUFFIX_WORDS
        if is_suffix and self.tags[i + 1] not in (tags.PREPOSITION, tags.DETERMINER):
            if previous == tags.NOUN:
                self.tags[i - 1] = tags.ADJECTIVE
            return tags.ADJECTIVE
        has_subject = previous == tags.RELATIVE or self.words[i - 1] in lexicon.PEOPLE
        if not has_subject and self.noun_follows(i):
            return tags.ADJECTIVE
        if self.awaits_noun(i) and (previous in NEEDS_NOUN or self.adjective_is_joined(i)):
            return tags.ADJECTIVE
        return tags.PARTICIPLE

    def present_form(self, i: int) -> str:
        word, before = self.words[i], self.words[i - 1]
        previous, following = self.tags[i - 1], self.tags[i + 1]
        usually_verb = word in lexicon.VERBS
        has_object = following in _OBJECT_STARTS and self.tags[i + 2] != tags.SAME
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
            goes_on = following not in ENDS_NOUN_PHRASE + tags.OF
            is_person = before in lexicon.PEOPLE and word not in lexicon.ON_THE_BODY
            is_verb = has_object or (agrees and (usually_verb or (goes_on and is_person)))
            is_verb |= following == tags.PREPOSITION and self.is_unlisted_verb(i)
            if usually_verb and not is_verb and following in NOMINAL + tags.PREPOSITION:
                is_verb = word in lexicon.ACTS and before in lexicon.BEINGS
        else:
            is_verb = usually_verb and word[-1] == "s" and previous in (tags.PLACE, tags.ADJECTIVE)
            is_verb = is_verb and not self.awaits_noun(i)
            is_verb |= previous == tags.ADJECTIVE and has_object
        return tags.FINITE_VERB if is_verb else tags.NOUN

    def modifying_noun(self, i: int) -> str:
        if self.tags[i + 1] in (tags.SUPERLATIVE, tags.RANK) and self.awaits_noun(i):
            return tags.NOUN  # "the orange closest to us"
        after_noun = self.tags[i - 1] == tags.NOUN
        is_colour = self.words[self.before_modifiers(i)] in lexicon.CLOTHED_IN
        is_colour &= self.words[i] in lexicon.COLOUR_NOUNS
        is_listed = self.tags[i - 1] == tags.JOINER
        is_listed &= self.tags[i + 1] in ENDS_NOUN_PHRASE + tags.PRESENT_FORM
        is_listed &= self.words[i - 1] == "or" or lexicon.are_rivals(
            self.words[i - 2], self.words[i]
        )
        if is_colour or is_listed or self.tags[i + 1] in NOMINAL:
            return tags.ADJECTIVE
        if not after_noun and (
            self.adjective_is_joined(i) or self.tags[i + 1 : i + 3] == [tags.PAST_FORM, tags.NOUN]
        ):
            return tags.ADJECTIVE
        return tags.NOUN

    def place(self, i: int) -> str:
        """Some places are things too: "the dog's back", "a white top"."""
        if self.words[i + 1] == "than":
            return tags.PREPOSITION
        is_joined = self.tags[i - 1] == tags.CONJUNCTION and self.tags[i - 2] != tags.PLACE
        if self.words[i] == "right" and (is_joined or self.tags[i - 1] in _BEFORE_ADVERB):
            is_in = " ".join(self.words[i + 1 : i + 4]) in _AFTER_RIGHT
            if is_in or self.words[i + 1] in lexicon.SHARPENED:
                return tags.ADVERB
        if self.words[i] not in lexicon.PLACE_NOUNS or self.tags[i + 1] in NOMINAL:
            return tags.PLACE
        opener = self.before_modifiers(i)
        if self.tags[opener] == tags.POSSESSIVE or self.words[opener] in ("a", "an", "no"):
            return tags.NOUN
        opener -= self.tags[opener] == tags.DETERMINER
        is_worn = self.words[i] in lexicon.CLOTHES and self.words[opener] in lexicon.CLOTHED_IN
        is_described = self.tags[i - 1] == tags.ADJECTIVE or self.words[opener] != "in"
        return tags.NOUN if is_worn and is_described else tags.PLACE

    def superlative(self, i: int) -> str:
        """With an object it is a preposition: "nearest the wall"."""
        if self.tags[i + 1] != tags.DETERMINER or self.words[i + 2] in _VIEWERS:
            return tags.SUPERLATIVE
        end = i + 2
        while self.tags[end] == tags.PLACE:
            end += 1
        is_place = end > i + 2 and self.tags[end] in ENDS_NOUN_PHRASE  # "nearest the left edge"
        return tags.SUPERLATIVE if is_place else tags.PREPOSITION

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
