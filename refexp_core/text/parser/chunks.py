"""Groups tagged words into noun phrases, relations and the words between them."""

import re
from dataclasses import dataclass

from refexp_core.text.parser import lexicon, tags
from refexp_core.text.parser.sentence import Sentence

_MODIFIER = "[AJ#RSL]"
_WORDS = "[AJ#RSLN]*"
# "herd of", "second one of the", "smallest of the"
_MEASURE = f"{_WORDS}[QRS#]FD*"
_CHUNK = re.compile(
    r"(?P<relative>W)|(?P<copula>B+)|(?P<conjunction>C+)|(?P<correlative>M)|(?P<comma>,)"
    r"|(?P<stop>!)|(?P<pronoun>O)|(?P<viewer>U+)"
    r"|(?P<relation>[VZXPF]*+D?TP+|X*+(?:S(?=P))?[VZPF][VXPF]*)"
    # After a preposition a place ends at an adjective: "guy on left | blue shirt".
    r"|(?!(?<=P)D?[SL]*L[AR#])"
    rf"(?P<noun>D*+(?:{_MEASURE}){{0,2}}{_WORDS}N(?:G{_WORDS}N)*)"
    rf"|(?P<modifiers>(?<=P)D?[SL]*L(?=[AR#])|D*+{_MODIFIER}(?:(?!SP){_MODIFIER})*|[XQG]+)"
)
_FIRST_NOUNS = re.compile("N+")


@dataclass(slots=True)
class Chunk:
    kind: str  # a group's name in _CHUNK
    start: int
    end: int


def split_chunks(sentence: Sentence) -> list[Chunk]:
    return [Chunk(m.lastgroup or "", m.start(), m.end()) for m in _CHUNK.finditer(sentence.tags)]


def split_possessors(sentence: Sentence, start: int, end: int) -> list[tuple[int, int]]:
    """The spans of a noun phrase's owners and, last, of what they own: "the man | 's | hat"."""
    words, tagged = sentence.words, sentence.tags
    if tags.POSSESSIVE not in tagged and lexicon.BEINGS.isdisjoint(words[start : end - 1]):
        return [(start, end)]
    spans = []
    for i in range(start, end - 1):
        if tagged[i] == tags.POSSESSIVE:
            spans.append((start, i))
            start = i + 1
        elif words[i] in lexicon.BEINGS and _lacks_apostrophe(sentence, i, end):
            spans.append((start, i + 1))
            start = i + 1
    return [*spans, (start, end)]


def _lacks_apostrophe(sentence: Sentence, i: int, end: int) -> bool:
    """Whether word `i` is a possessive typed as in "the mans hat" or "giraffes head"."""
    word = sentence.words[i]
    if sentence.tags[i] != tags.NOUN or tags.POSSESSIVE in sentence.tags[i + 1 : end]:
        return False
    return word in lexicon.OWNERS or (
        word.endswith("s") and sentence.words[i + 1] in lexicon.ON_THE_BODY
    )


def find_head(sentence: Sentence, start: int, end: int) -> int:
    """The last noun, unless the phrase runs on as in "boy blue shorts" or "car left white roof"."""
    start = max(start, sentence.tags.rfind(tags.OF, start, end))
    nouns = _FIRST_NOUNS.search(sentence.tags, start, end)
    if nouns is None or nouns.end() == end:
        return end - 1
    first = nouns.end() - 1
    if sentence.words[end - 1] in lexicon.BEINGS:
        return end - 1
    is_being = sentence.words[first] in lexicon.BEINGS
    describes = lexicon.tag_of(sentence.words[first + 1]) == tags.PAST_FORM  # "zebra striped rug"
    runs_on = (is_being and not describes) or sentence.tags[first + 1] == tags.PLACE
    return first if runs_on else end - 1
