"""Groups tagged words into noun phrases, relations and the words between them."""

import re
from typing import NamedTuple

from refexp_core.text.parser import lexicon, tags
from refexp_core.text.parser.tagger import Sentence

_MODIFIER = "[AJ#RSL]"
_WORDS = "[AJ#RSLN]*"
# "herd of", "second one of the", "smallest of the"
_MEASURE = f"{_WORDS}[QRS#]FD*"
_CHUNK = re.compile(
    # After a preposition a place ends at an adjective: "guy on left | blue shirt".
    r"(?P<place>(?<=P)D?[SL]*L(?=[AR#]))"
    rf"|(?P<noun>D*(?:{_MEASURE}){{0,2}}{_WORDS}N(?:G{_WORDS}N)*)"
    r"|(?P<relation>[VZXPF]*D?TP+|X*(?:(?<!D)S(?=[PD]))?[VZPF][VXPF]*|(?<=[NB])S(?=D))"
    rf"|(?P<modifiers>D*(?:(?<!D){_MODIFIER}(?!P)|{_MODIFIER})(?:(?!SP){_MODIFIER})*|[XQG]+)"
    r"|(?P<pronoun>O)|(?P<viewer>U+)|(?P<copula>B+)|(?P<relative>W)"
    r"|(?P<conjunction>C+)|(?P<correlative>M)|(?P<comma>,)|(?P<stop>!)"
)
_FIRST_NOUNS = re.compile("N+")


class Chunk(NamedTuple):
    kind: str  # a group's name in _CHUNK
    start: int
    end: int


def split_chunks(sentence: Sentence) -> list[Chunk]:
    return [
        Chunk("modifiers" if m.lastgroup == "place" else str(m.lastgroup), m.start(), m.end())
        for m in _CHUNK.finditer(sentence.tags)
    ]


def split_possessors(sentence: Sentence, start: int, end: int) -> list[tuple[int, int]]:
    """The spans of a noun phrase's owners and, last, of what they own: "the man | 's | hat"."""
    words, tagged = sentence.words, sentence.tags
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
    if sentence.words[end - 1] in lexicon.BEINGS and sentence.words[first] not in lexicon.PEOPLE:
        return end - 1
    is_being = sentence.words[first] in lexicon.BEINGS
    describes = sentence.words[first + 1].endswith("ed")  # "zebra striped rug"
    runs_on = (is_being and not describes) or sentence.tags[first + 1] == tags.PLACE
    return first if runs_on else end - 1
