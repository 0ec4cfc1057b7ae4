"""Gives each token one part of speech, settling ambiguous words by their neighbours."""

import re
from collections.abc import Callable

from . import lexicon, tags
from .content_tags import ContentRules
from .function_tags import FunctionRules

# The words that `_RULES` decides: ambiguous ones, and others where their neighbours cast doubt.
_UNSETTLED = tags.pattern("""
    [AMBIGUOUS SEPARATORS ADVERB SAME NOT NO PREPOSITION NUMBER PLACE SUPERLATIVE] (?:
        (?<= [AMBIGUOUS SEPARATORS ADVERB SAME NOT NO])
        | (?<= DETERMINER [PREPOSITION NUMBER])
        | (?<= [ADJECTIVE DETERMINER POSSESSIVE NO] PLACE) (?! [PLACE OF])
        | (?<= [SUPERLATIVE PLACE]) (?= [DETERMINER PREPOSITION]))
""")
_MAYBE_PARTITIVE = tags.pattern("[NOUN PLACE PRESENT_FORM MODIFYING_NOUN] OF")
_MAYBE_VERB = tags.pattern("NOUN NOUN (?= [DETERMINER PREPOSITION])")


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


class _Tagger(ContentRules, FunctionRules):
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
