"""Tags a sentence's words, and groups them into chunks such as noun phrases and relations."""

import re
from dataclasses import dataclass
from functools import partial
from operator import itemgetter

from . import lexicon, tags
from .guesses import guess_tags
from .tagger import settle_tags

# "on top of", "to the left of", "on the far side of", "on both sides of", "left of"
_PLACE_RELATION = tags.pattern("""
    PREPOSITION DETERMINER [ADJECTIVE SUPERLATIVE NUMBER PLACE]{0,3} PLACE OF
    | PREPOSITION [CORRELATIVE SUPERLATIVE NUMBER PLACE]{0,3} PLACE OF
    | (?<= [NOUN PRONOUN ADJECTIVE VERBS COPULA ADVERB CORRELATIVE SEPARATORS RELATIVE NOT EXCEPT])
      PLACE{1,3} OF
""")
# "left | or right of"
_FIRST_OF_TWO = tags.pattern("(?: PREPOSITION DETERMINER)? PLACE (?= CONJUNCTION PREPOSITION)")
_MAYBE_OWNERS = frozenset(word for word in lexicon.BEINGS if word.endswith("s"))
_FIRST_NOUNS = tags.pattern("NOUN+")

_WORDS = "[MODIFIERS NOUN]*"
# "the | third from the left | ball"
_RANKED = "(?: RANK PREPOSITION DETERMINER? SUPERLATIVE? PLACE (?= ADJECTIVE* NOUN))"
# "herd of", "second one of the", "smallest of the"
_MEASURE = f"(?: {_WORDS} [PARTITIVE RANK SUPERLATIVE NUMBER] OF DETERMINER*)"
_SHORT_PLACE = tags.pattern(
    "PREPOSITION DETERMINER? [SUPERLATIVE PLACE]* PLACE (?= [ADJECTIVE RANK NUMBER])"
)
# The kinds of chunk that have one tag, and that only say where the next phrase belongs.
CUES = {
    tags.RELATIVE: "relative",
    tags.COPULA: "copula",
    tags.CONJUNCTION: "conjunction",
    tags.CORRELATIVE: "correlative",
    tags.COMMA: "comma",
    tags.STOP: "stop",
    tags.NOT: "negation",
    tags.NO: "negation",
    tags.EXCEPT: "exception",
}
# Each group is another kind of chunk. The first that matches wins.
_CHUNK = tags.pattern(f"""
    [RELATIVE CORRELATIVE COMMA STOP NOT NO EXCEPT] | COPULA+ | CONJUNCTION+
    | (?P<relation>
        [VERBS ADVERB PREPOSITIONS]*+ DETERMINER?+ SAME PREPOSITION+
        | ADVERB*+ (?: SUPERLATIVE (?= PREPOSITION))?+
          [VERBS PREPOSITIONS] [PARTICIPLE ADVERB PREPOSITIONS]*+)
    | (?P<noun>
        DETERMINER*+ [ADJECTIVE NOUN]++ (?<= NOUN) (?! [MODIFIERS PARTITIVE POSSESSIVE])
        | DETERMINER*+ {_RANKED}? {_MEASURE}{{0,2}} {_WORDS} NOUN (?: POSSESSIVE {_WORDS} NOUN)*)
    | (?P<aside> VIEWER? ASIDE+ [DETERMINER MODIFIERS NOUN PARTITIVE OF PRONOUN POSSESSIVE]*)
    | (?P<pronoun> PRONOUN) | (?P<viewer> VIEWER+)
    | (?P<modifiers>
        DETERMINER? [SUPERLATIVE PLACE]* LAST_PLACE
        | DETERMINER*+ [MODIFIERS] (?: (?! SUPERLATIVE PREPOSITION) [MODIFIERS])*
        | [ADVERB PARTITIVE POSSESSIVE]+)
""")


class Sentence:
    """The words that are not dropped, their tags, and their positions among the tokens."""

    __slots__ = ("has_owner", "has_position", "positions", "tags", "tokens", "words")

    def __init__(self, tokens: list[str]) -> None:
        self.tokens = tokens
        self.words, guesses, self.positions = guess_tags(tokens)
        self.tags = settle_tags(self.words, guesses)
        if tags.PLACE + tags.OF in self.tags:
            self.tags = _mark_place_relations(self.words, self.tags)
        tagged = self.tags
        self.has_position = tags.PLACE in tagged or tags.SUPERLATIVE in tagged
        self.has_owner = tags.POSSESSIVE in tagged or not _MAYBE_OWNERS.isdisjoint(self.words)

    def phrase(self, start: int, end: int) -> str:
        return " ".join(self.words[start:end])

    def phrase_of(self, indices: list[int]) -> str:
        return " ".join(map(self.words.__getitem__, indices))

    def tags_of(self, indices: list[int]) -> str:
        return "".join(itemgetter(*indices)(self.tags)) if indices else ""


@tags.cached
def _with_place_relations(tagged: str) -> str:
    return _PLACE_RELATION.sub(lambda match: tags.PREPOSITION * len(match[0]), tagged)


def _first_of_two_sides(words: list[str], match: re.Match[str]) -> str:
    ahead = words[match.end() + 1 : match.end() + 5]
    other = {"left": "right", "right": "left"}.get(words[match.end() - 1])
    is_first = other in ahead and "of" in ahead
    is_first &= "from" not in words[max(0, match.start() - 1) : match.end()]
    return tags.PREPOSITION * len(match[0]) if is_first else match[0]


def _mark_place_relations(words: list[str], tagged: str) -> str:
    if words[0] in ("left", "right") and tagged[1] == tags.OF:
        tagged = tags.PREPOSITION * 2 + tagged[2:]
    tagged = _with_place_relations(tagged)
    if tags.PLACE + tags.CONJUNCTION in tagged:
        tagged = _FIRST_OF_TWO.sub(partial(_first_of_two_sides, words), tagged)
    # Any other place before "of" names a part: "the back of a chair".
    return tagged.replace(tags.PLACE + tags.OF, tags.NOUN + tags.OF)


@dataclass(slots=True)
class Chunk:
    kind: str  # a group's name in _CHUNK, or one of CUES
    start: int
    end: int


def split_chunks(sentence: Sentence) -> tuple[Chunk, ...]:
    """The chunks from the last to the first."""
    tagged, words = sentence.tags, sentence.words
    for match in _short_places(tagged) if tags.PLACE in tagged else ():
        start, end = match.span()
        # "On the left | blue shirt", but "next to | the left blue shirt".
        if words[start] in lexicon.PLACING and words[start - 1] not in lexicon.ADJACENT:
            tagged = tagged[: end - 1] + tags.LAST_PLACE + tagged[end:]
    return _chunks(tagged)


@tags.cached
def _short_places(tagged: str) -> list[re.Match[str]]:
    return list(_SHORT_PLACE.finditer(tagged))


@tags.cached
def _chunks(tagged: str) -> tuple[Chunk, ...]:
    matches = _CHUNK.finditer(tagged)
    return tuple([_chunk(m.lastgroup or CUES[m[0][0]], m.span()) for m in matches][::-1])


@tags.cached
def _chunk(kind: str, span: tuple[int, int]) -> Chunk:
    return Chunk(kind, *span)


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
    if nouns and sentence.words[nouns.start()] in ("word", "words"):  # "the word stop"
        return nouns.start()
    if nouns is None or nouns.end() == end:
        return end - 1
    first = nouns.end() - 1
    if sentence.words[end - 1] in lexicon.BEINGS:
        return end - 1
    is_being = sentence.words[first] in lexicon.BEINGS
    describes = lexicon.tag_of(sentence.words[first + 1]) == tags.PAST_FORM  # "zebra striped rug"
    runs_on = (is_being and not describes) or sentence.tags[first + 1] == tags.PLACE
    return first if runs_on else end - 1
