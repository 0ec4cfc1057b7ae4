"""Reads a mention's ordinal and its grammatical number out of its words."""

from functools import lru_cache

from ..graph import Ordinal
from . import lexicon, tags
from .draft import Mention
from .sentence import Sentence

_TOWARDS = "ADVERB? PREPOSITION+ (?: DETERMINER? [SUPERLATIVE PLACE]* PLACE | VIEWER+)"
# "tallest", "far left", "furthest to the right", "closest to us"
_SUPERLATIVE = tags.pattern(f"""
    (?: PREPOSITION DETERMINER?)? (?P<direction> SUPERLATIVE+ (?: PLACE+ | VIEWER+ | {_TOWARDS})?)
""")
_LATER_DIRECTION = tags.pattern(_TOWARDS)  # "the furthest cube | to the right"
# "from left", "on the right", "to last"
_DIRECTION = tags.pattern("PREPOSITION DETERMINER? [SUPERLATIVE PLACE]+")
_AFTER_RANK = tags.pattern("RANK NUMBER? ([SUPERLATIVE PLACE]+)")
_PLACE = tags.pattern("(?: PREPOSITION DETERMINER?)? PLACE+")
_first_place = tags.cached(_PLACE.search)
_ENDS = {"left": "right", "front": "back", "top": "bottom"}
_OTHER_END = _ENDS | {b: a for a, b in _ENDS.items()} | {"rear": "front"}
_set_opening = tags.cached(tags.pattern("OF [DETERMINER NUMBER]* | ^ [DETERMINER JOINER]+").match)
_ordinal = lru_cache(maxsize=2048)(Ordinal)  # frozen, so slow to build and safe to share

# The rank, the direction's indices, and the indices that are left for the text.
_Split = tuple[int, list[int], list[int]]


def split_ordinal(sentence: Sentence, mention: Mention) -> tuple[Ordinal | None, list[int]]:
    """The mention's ordinal, and the indices of the words that it leaves."""
    indices = mention.words
    if len(indices) == 1 and mention.distance < 0 and sentence.tags[indices[0]] == tags.NOUN:
        return None, indices
    tagged = sentence.tags_of(indices)
    split = None
    if mention.distance >= 0:
        split = _by_distance(sentence, mention, tagged)
    elif tags.RANK in tagged:
        split = _by_rank(sentence, indices, tagged)
    if split is None and tags.SUPERLATIVE in tagged:
        split = _by_superlative(sentence, indices, tagged)
    if split is None:
        return _by_place(sentence, mention, tagged) if tags.PLACE in tagged else (None, indices)
    rank, direction, rest = split
    count, rest = split_numeral(sentence, mention, rest)
    middle = rank == 1 and sentence.words[direction[0]] in lexicon.MIDDLES
    phrase = sentence.phrase_of(direction)
    if tags.SUPERLATIVE in tagged and "last" in sentence.words:
        phrase, rest = _from_the_other_end(sentence, phrase, rest)
    ordinal = _ordinal(rank, phrase, count or 1, middle)
    return ordinal, _without_one_of(sentence, rest)


def _from_the_other_end(sentence: Sentence, phrase: str, rest: list[int]) -> tuple[str, list[int]]:
    """The last from the left is the first from the right."""
    opening, _, side = phrase.removeprefix("last ").rpartition(" ")
    last = [i for i in rest if sentence.words[i] == "last"]  # "second to last | from the left"
    is_last = last or phrase.startswith("last ")
    if not (is_last and opening in ("from", "from the") and side in _OTHER_END):
        return phrase, rest
    last += [i - 1 for i in last if sentence.words[i - 1] == "to"]
    return f"{opening} {_OTHER_END[side]}", [i for i in rest if i not in last]


def _by_distance(sentence: Sentence, mention: Mention, tagged: str) -> _Split:
    rank = mention.words[tagged.index(tags.RANK)] if tags.RANK in tagged else -1
    rest = [i for i in mention.words if i not in (rank, mention.distance)]
    return lexicon.rank_of(sentence.words[rank]) if rank >= 0 else 1, [mention.distance], rest


def _by_rank(sentence: Sentence, indices: list[int], tagged: str) -> _Split | None:
    rank = tagged.index(tags.RANK)
    value, spans = lexicon.rank_of(sentence.words[indices[rank]]), _directions(tagged)
    adjacent = _AFTER_RANK.match(tagged, rank)  # "second tallest", "second left"
    # "From the left" is surely the direction, and "in the top row" only if nothing else is.
    best = [span for span in spans if sentence.words[indices[span[0]]] == "from"]
    if not best or adjacent:
        spans = sorted(
            (span for span in spans if span[0] > rank),
            key=lambda span: sentence.words[indices[span[1] - 1]] in ("row", "column"),
        )
        if adjacent and tags.SUPERLATIVE in adjacent[1]:
            best = [span for span in best if span[0] > adjacent.end()]
        if not best and tags.SUPERLATIVE in tagged and (adjacent or not spans):
            others = indices[:rank] + indices[rank + 1 :]
            return value, *_by_superlative(sentence, others, sentence.tags_of(others))[1:]
    for start, end in best or ([adjacent.span(1)] if adjacent else spans):
        rest = indices[:start] + indices[end:]
        rest.remove(indices[rank])
        return value, indices[start:end], rest
    return None


@tags.cached
def _directions(tagged: str) -> list[tuple[int, int]]:
    return [match.span() for match in _DIRECTION.finditer(tagged)]


def _by_superlative(sentence: Sentence, indices: list[int], tagged: str) -> _Split:
    match = _SUPERLATIVE.search(tagged)
    assert match is not None
    direction, after = indices[match.start("direction") : match.end()], indices[match.end() :]
    word = sentence.words[direction[-1]]
    if word in lexicon.NEED_DIRECTION and (later := _LATER_DIRECTION.search(tagged[match.end() :])):
        opening = sentence.words[after[later.start()]]
        if opening in ("to", "from") or (opening == "on" and word not in lexicon.NEAR):
            direction += after[later.start() : later.end()]
            del after[later.start() : later.end()]
    before = [i for i in indices[: match.start()] if sentence.words[i] != "very"]
    if tagged.endswith(tags.PLACE + tags.NUMBER, 0, match.start()):  # "the top three largest"
        before = [i for i in before if sentence.words[i] != "top"]
    return 1, direction, before + after


def _by_place(
    sentence: Sentence, mention: Mention, tagged: str
) -> tuple[Ordinal | None, list[int]]:
    """The cube "on the left" is the leftmost one, but "a cube" or "the cubes" there are any."""
    indices, words = mention.words, sentence.words
    match = _first_place(tagged)
    if match is None or mention.determiner in lexicon.INDEFINITE:
        return None, indices
    start, end = match.span()
    place = [words[i] for i in indices[start:end]]
    middle = lexicon.SIDES.isdisjoint(place)
    if middle and lexicon.MIDDLES.isdisjoint(place):
        return None, indices
    if tagged[start] == tags.PREPOSITION and place[0] not in lexicon.PLACING:  # "with back to us"
        return None, indices
    count, rest = split_numeral(sentence, mention, indices)
    if tags.OF in tagged and _picks_from_set(
        sentence, indices[end:]
    ):  # "the left one of the cubes"
        rest = _without_one_of(sentence, [i for i in rest if i not in indices[start:end]])
        return _ordinal(1, " ".join(place), count or 1, middle), rest
    is_bare = mention.head < 0 and mention.link is None and tagged[0] == tags.PLACE  # "middle"
    if not (count or is_bare) and grammatical_number(sentence, mention) != "singular":
        return None, indices
    return _ordinal(1, " ".join(place), count or 1, middle, True), rest


def _picks_from_set(sentence: Sentence, indices: list[int]) -> bool:
    opening = sentence.words[indices[0]] if indices else ""
    is_counted = opening in ("one", "of") or opening in lexicon.NUMERALS
    return is_counted and lexicon.is_plural(sentence.words[indices[-1]])


def split_numeral(
    sentence: Sentence, mention: Mention, indices: list[int]
) -> tuple[int, list[int]]:
    """How many objects the mention names, or 0, and the indices without that numeral."""
    if tags.NUMBER not in sentence.tags and mention.noun not in lexicon.NUMERALS:
        return 0, indices
    is_plural = lexicon.is_plural(mention.noun)
    for place, i in enumerate(indices):
        word = sentence.words[i]
        if sentence.tags[i] == tags.OF:  # "the largest of the three cubes" is one
            break
        if sentence.tags[i] not in (tags.NUMBER, tags.NOUN) or lexicon.numeral_of(word) < 2:
            continue
        # Digits without a plural are more often a label or a rank: "player 12", "2 from left".
        stands_alone = word in lexicon.NUMERALS or tags.SUPERLATIVE in sentence.tags[i - 1 : i + 2]
        stands_alone &= (
            i == mention.head or sentence.tags[mention.head] != tags.NOUN or mention.head < 0
        )
        if stands_alone or (is_plural and i < mention.head):
            rest = _without_one_of(sentence, indices[:place] + indices[place + 1 :])
            return lexicon.numeral_of(word), rest
    return 0, indices


def grammatical_number(sentence: Sentence, mention: Mention) -> str | None:
    noun = mention.noun
    if mention.determiner in lexicon.UNIVERSAL or noun in lexicon.STAND_INS:
        return "plural"
    if not noun or mention.members or noun.endswith(("(s)", "stuff")):
        return None
    if not lexicon.is_plural(noun):
        return "singular"
    for i in mention.words:  # "one of the cubes", "the largest of the cubes"
        is_one = sentence.words[i] == "one" or sentence.tags[i] == tags.SUPERLATIVE
        if is_one and sentence.tags[i + 1 : i + 2] == tags.OF:
            return "singular"
        if i > mention.head and sentence.words[i] == "one" and "the" in sentence.words[i - 2 : i]:
            return "singular"  # "of the cubes, the left one"
    return "plural"


def _without_one_of(sentence: Sentence, indices: list[int]) -> list[int]:
    """Drops the "one of the three" that remains of "the second one of the three balls"."""
    start = int(len(indices) > 1 and sentence.words[indices[0]] in ("one", "ones"))
    opening = _set_opening(sentence.tags_of(indices), start)
    return indices[opening.end() :] if opening else indices
