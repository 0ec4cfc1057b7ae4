"""The ways to say a pick, without their article. A way that is listed twice is twice as common."""

from data_pipelines.shapes.everyday import words
from data_pipelines.shapes.everyday.meaning import OPPOSITES, Phrase, Pick
from data_pipelines.shapes.everyday.voice import Voice, be


def by_distance(voice: Voice, pick: Pick, noun: str) -> list[str]:
    """The anchor follows each."""
    lead, best = _lead(voice, pick), voice.any(words.SUPERLATIVES[pick.order])
    before, after = ("", lead) if pick.rank else (lead, "")
    extreme = after + voice.any(words.EXTREMES[pick.order])
    return [
        f"{lead}{best} {noun} {'to' if pick.order == 'closest' else 'from'}",
        f"{before}{noun} that {be(pick.number > 1)} {extreme}",
        f"{before}{noun} that {voice.any(words.POSTURES)}{'s' * (pick.number == 1)} {extreme}",
        *[f"{before}{noun} {extreme}"] * 5,
    ]


def by_order(voice: Voice, phrase: Phrase, noun: str, as_place: bool) -> list[str]:
    """`as_place` asks for "the cube on the left" beside or in place of "the leftmost cube"."""
    assert phrase.pick
    order, rank, count, _ = phrase.pick
    lead, best = _lead(voice, phrase.pick), voice.any(words.SUPERLATIVES[order])
    forms = [f"{lead}{best} {noun}"] * 4
    if as_place and order in words.PLACES:
        placed = [f"{lead}{noun} {voice.place(order)}"] * 3
        if order in words.ENDS and count == 1:
            return [*placed, f"{voice.any(words.ENDS[order])} {noun}"]
        forms += placed
    if count > 1:
        forms += [f"{best} {lead}{noun}"] * (4 if order == "middle" else 1)
    if order in words.ENDS:
        forms += _counted_from_an_end(voice, phrase.pick, noun)
    if not phrase.conditions and (order in OPPOSITES or count == 1) and "_" not in order:
        forms += _without_clause(voice, phrase, noun)
    if phrase.among.bit_count() == 2 and not rank and order in words.OF_TWO:
        better = voice.any(words.OF_TWO[order])
        forms += [f"{better} {noun}"] * 3
        forms += [] if phrase.conditions else [f"{better} of the two {voice.noun(phrase, True)}"]
    return forms


def _counted_from_an_end(voice: Voice, pick: Pick, noun: str) -> list[str]:
    order, rank, count, _ = pick
    nouns = _lead(voice, pick) + noun if count > 1 else noun
    counted = f"{voice.any(words.RANKS[rank])} {nouns} from the {voice.any(words.ENDS[order])}"
    if rank:
        return [counted] * 8
    forms = [counted, f"last {nouns} from the {voice.any(words.ENDS[OPPOSITES[order]])}"]
    if order in ("left", "right"):
        forms.append(f"{voice.any('first|last')} {nouns} on the {order}")
        forms += [f"far {order} {noun}"] * (count == 1)
    return forms


def _without_clause(voice: Voice, phrase: Phrase, noun: str) -> list[str]:
    """Those that no clause can follow."""
    assert phrase.pick
    order, rank, count, _ = phrase.pick
    lead, best = _lead(voice, phrase.pick), voice.any(words.SUPERLATIVES[order])
    one = "" if count > 1 else " one" if order == "middle" else voice.any("|| one")
    alone, nouns = lead + best + one, voice.noun(phrase, True)
    forms = [f"{alone} of the {nouns}"]
    if numeral := words.NUMERALS.get(phrase.among.bit_count()):
        forms += [f"{alone} of the {voice.any(numeral)} {nouns}"]
    if not phrase.attributes and phrase is voice.referent:
        forms += [alone] * 3
    if not lead and order != "middle":
        forms += [f"{noun} that is the {best}"]
    if not rank and order in words.EXTREMES:
        forms += [f"{lead}{noun} {voice.any(words.EXTREMES[order])}"] * 3
    return forms


def _lead(voice: Voice, pick: Pick) -> str:
    """The numeral or the rank, if there is one, and a space."""
    if pick.number > 1:
        return f"{voice.any(words.NUMERALS[pick.number])} "
    return f"{voice.any(words.RANKS[pick.rank])} " if pick.rank else ""
