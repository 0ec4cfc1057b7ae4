"""Builds a draft graph from a sentence's chunks, from left to right."""

from ...errors import MAX_NODES
from . import tags
from .noun_phrases import NounPhrases
from .reader import END
from .relations import Relations
from .sentence import CUES, Chunk

_CUES = frozenset(CUES.values())


class GraphBuilder(NounPhrases, Relations):
    """Hands each chunk to the rules for its kind."""

    def build(self) -> None:
        """Reads to the end, or until there are more mentions than a graph may have."""
        context, ahead, mentions = self.context, self.ahead, self.draft.mentions
        while ahead[-1] is not END and len(mentions) <= MAX_NODES:
            chunk = ahead.pop()
            kind = chunk.kind
            if kind in _CUES:
                context.read_cue(chunk)
                continue
            if kind == "noun":
                self.noun(chunk)
            elif kind == "relation":
                if not self.relation(chunk):
                    continue
            elif kind == "pronoun" and context.subject.words:
                self.pronoun(chunk)
            elif kind == "aside":
                self.predicate(context.subject, chunk.start, chunk.end)
            elif context.cues and self._lacks_noun(chunk):
                self.noun(chunk)
            elif context.negated and self._softens_negation(chunk):
                self.draft.describe(context.latest, chunk.start, chunk.end)
                continue
            else:
                is_place = self.sentence.tags[chunk.end - 1] in tags.POSITIONS
                self.predicate(context.host(chunk, is_place), chunk.start, chunk.end)
            if context.cues:
                context.forget_cues()
        if context.negated:
            context.keep_denial()

    def _softens_negation(self, chunk: Chunk) -> bool:
        """As in "not | quite | a cube", where the negation has yet to act."""
        is_adverb = self.sentence.tags[chunk.end - 1] == tags.ADVERB
        return is_adverb and self.ahead[-1].kind in ("noun", "modifiers", "negation")

    def _lacks_noun(self, chunk: Chunk) -> bool:
        """As in "the leftmost cube and | the rightmost" and "all except | the largest"."""
        context, cues = self.context, self.context.cues
        latest = context.latest
        if chunk.kind != "modifiers":
            return False
        if self.sentence.words[chunk.start] != "the":  # "a cube or | red"
            is_plain = not (latest.link or latest.last_modifier) and latest.described_from < 0
            is_plain &= latest.head >= 0 and not context.negated
            return is_plain and cues.get("conjunction") == "or"
        if context.negated:
            return True
        tagged = self.sentence.tags
        is_conjoined = "conjunction" in cues and "copula" not in cues
        is_conjoined &= tagged[chunk.end - 1] != tags.PLACE
        return is_conjoined and latest.described_from <= 0
