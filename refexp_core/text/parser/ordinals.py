"""Finds a node's ordinal among its words."""

import re

from refexp_core.text.graph import Ordinal
from refexp_core.text.parser import lexicon, tags
from refexp_core.text.parser.sentence import Sentence

# "tallest", "far left", "furthest to the right", "closest to us"
_EXTREME = re.compile(r"(?:PD?)?(?P<direction>S+(?:L+|X?PD?[SL]*L|X?PU+)?)")
# "from left", "on the right", "to last"
_DIRECTION = re.compile("PD?[SL]+")
_AFTER_RANK = re.compile("R([SL]+)")


def split_ordinal(sentence: Sentence, indices: list[int]) -> tuple[Ordinal | None, list[int]]:
    """The ordinal in the words at `indices`, and the indices that it leaves."""
    tagged = "".join([sentence.tags[i] for i in indices])
    rank = tagged.find(tags.RANK)
    if rank >= 0 and (span := _direction(sentence, indices, tagged, rank)):
        start, end = span
        direction = sentence.phrase_of(indices[start:end])
        ordinal = Ordinal(lexicon.rank_of(sentence.words[indices[rank]]), direction)
        rest = indices[:rank] + indices[rank + 1 : start] + indices[end:]
    elif tags.EXTREME in tagged and (match := _EXTREME.search(tagged)):
        ordinal = Ordinal(1, sentence.phrase_of(indices[match.start("direction") : match.end()]))
        rest = indices[: match.start()] + indices[match.end() :]
    else:
        return None, indices
    return ordinal, _without_one_of(sentence, rest) or indices


def _direction(
    sentence: Sentence, indices: list[int], tagged: str, rank: int
) -> tuple[int, int] | None:
    spans = [match.span() for match in _DIRECTION.finditer(tagged, rank)]
    for span in spans:
        if sentence.words[indices[span[0]]] == "from":
            return span
    adjacent = _AFTER_RANK.match(tagged, rank)  # "second tallest", "second left"
    return adjacent.span(1) if adjacent else next(iter(spans), None)


def _without_one_of(sentence: Sentence, indices: list[int]) -> list[int]:
    """What "the second one of the balls" keeps of "one of the balls"."""
    start = 0
    if len(indices) > 1 and sentence.words[indices[0]] == "one":
        start = int(sentence.tags[indices[1]] == tags.OF)
    while start < len(indices) and sentence.tags[indices[start]] in "FDJ":
        start += 1
    return indices[start:]
