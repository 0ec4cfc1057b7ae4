"""Tags a sentence's words, and groups them into chunks such as noun phrases and relations."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from refexp_core.text.parser import lexicon, tags
from refexp_core.text.parser.tagger import settle_tags

_SENTENCE_START = tags.pattern("(?: ^ | STOP) (?= .)")
# "on top of", "to the left of", "on the far side of", "on both sides of", "left of"
_PLACE_RELATION = tags.pattern("""
    PREPOSITION DETERMINER [ADJECTIVE SUPERLATIVE NUMBER PLACE]{0,3} PLACE OF
    | PREPOSITION [CORRELATIVE SUPERLATIVE NUMBER PLACE]{0,3} PLACE OF
    | (?<= [NOUN PRONOUN ADJECTIVE VERBS COPULA ADVERB CORRELATIVE SEPARATORS RELATIVE])
      PLACE{1,3} OF
""")
_FIRST_NOUNS = tags.pattern("NOUN+")

_WORDS = "[MODIFIERS NOUN]*"
# "herd of", "second one of the", "smallest of the"
_MEASURE = f"(?: {_WORDS} [PARTITIVE RANK SUPERLATIVE NUMBER] OF DETERMINER*)"
# After a preposition a place ends at an adjective: "guy on left | blue shirt".
_SHORT_PLACE = (
    "(?<= PREPOSITION) DETERMINER? [SUPERLATIVE PLACE]* PLACE (?= [ADJECTIVE RANK NUMBER])"
)
# Each group is a kind of chunk. The first that matches wins.
_CHUNK = tags.pattern(f"""
    (?P<relative> RELATIVE) | (?P<copula> COPULA+) | (?P<conjunction> CONJUNCTION+)
    | (?P<correlative> CORRELATIVE) | (?P<comma> COMMA) | (?P<stop> STOP)
    | (?P<pronoun> PRONOUN) | (?P<viewer> VIEWER+)
    | (?P<relation>
        [VERBS ADVERB PREPOSITIONS]*+ DETERMINER? SAME PREPOSITION+
        | ADVERB*+ (?: SUPERLATIVE (?= PREPOSITION))?
          [VERBS PREPOSITIONS] [PARTICIPLE ADVERB PREPOSITIONS]*)
    | (?P<noun>
        (?! {_SHORT_PLACE})
        DETERMINER*+ {_MEASURE}{{0,2}} {_WORDS} NOUN (?: POSSESSIVE {_WORDS} NOUN)*)
    | (?P<modifiers>
        {_SHORT_PLACE}
        | DETERMINER*+ [MODIFIERS] (?: (?! SUPERLATIVE PREPOSITION) [MODIFIERS])*
        | [ADVERB PARTITIVE POSSESSIVE]+)
""")


class Sentence:
    """The words that are not dropped, their tags, and their positions among the tokens."""

    __slots__ = ("positions", "tags", "words")

    def __init__(self, tokens: list[str]) -> None:
        guesses = _guess_tags(tokens)
        self.words = tokens
        self.positions: Sequence[int] = range(len(tokens))
        if tags.DROPPED in guesses:
            self.positions = [i for i, tag in enumerate(guesses) if tag != tags.DROPPED]
            self.words = [tokens[i] for i in self.positions]
            guesses = [guesses[i] for i in self.positions]
        self.tags = _mark_place_relations(settle_tags(self.words, guesses))

    def phrase(self, start: int, end: int) -> str:
        return " ".join(self.words[start:end])

    def phrase_of(self, indices: list[int]) -> str:
        return " ".join([self.words[i] for i in indices])


def _guess_tags(tokens: list[str]) -> list[str]:
    guesses = list(map(lexicon.tag_of, tokens))
    end = 0
    for i, pair in enumerate(pairwise(tokens)):
        if pair in lexicon.PHRASE_STARTS and i >= end:
            end = _mark_phrase(tokens, guesses, i, lexicon.PHRASES)
    for match in _SENTENCE_START.finditer("".join(guesses)):
        _drop_openers(tokens, guesses, match.end())
    if "'" in tokens:
        _drop_quotes(tokens, guesses)
    return guesses


def _mark_phrase(tokens: list[str], guesses: list[str], start: int, known: lexicon.Phrases) -> int:
    """Tags the longest known phrase at `start`, if any, and returns where it ends."""
    for phrase, tag in known.get(tokens[start], ()):
        end = start + len(phrase)
        if tokens[start:end] == phrase:
            guesses[start:end] = tag * len(phrase)
            return end
    return start


def _drop_openers(tokens: list[str], guesses: list[str], start: int) -> None:
    while start < len(tokens):
        end = _mark_phrase(tokens, guesses, start, lexicon.OPENERS)
        if end == start and guesses[start] not in (tags.DROPPED, tags.COMMA):
            return
        start = max(end, start + 1)


def _drop_quotes(tokens: list[str], guesses: list[str]) -> None:
    """Keeps one token for the possessive in "boys ' hats" and "man ' s hat", and no quote mark."""
    for i, token in enumerate(tokens):
        if token == "'":
            if tokens[i + 1 : i + 2] == ["s"]:
                guesses[i + 1] = tags.DROPPED
            elif tokens[i + 1 : i + 2] == ["t"]:  # "isn ' t"
                guesses[i : i + 2] = tags.DROPPED, tags.ADVERB
            elif i == 0 or not tokens[i - 1].endswith("s"):
                guesses[i] = tags.DROPPED


def _mark_place_relations(tagged: str) -> str:
    if tags.PLACE + tags.OF not in tagged:
        return tagged
    tagged = _PLACE_RELATION.sub(lambda match: tags.PREPOSITION * len(match[0]), tagged)
    # Any other place before "of" names a part: "the back of a chair".
    return tagged.replace(tags.PLACE + tags.OF, tags.NOUN + tags.OF)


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
