"""Which earlier noun a phrase describes. Each rule starts from the latest mention."""

from refexp_core.text.parser import lexicon
from refexp_core.text.parser.draft import Mention


def of_preposition(latest: Mention, word: str) -> Mention:
    """The nearest noun; but "the girl in a smock across the table" places the girl."""
    return latest if word == "of" else _wearer(latest)


def of_participle(latest: Mention, verb: str) -> Mention:
    """The nearest noun that could do it."""
    if verb in lexicon.ACTS:
        return _nearest(latest, lexicon.BEINGS) or _wearer(latest)
    link = latest.link
    accompanies = link and link.relation == "with" and latest.noun not in lexicon.BEINGS
    if link and accompanies and verb in lexicon.POSTURES and link.subject.noun in lexicon.BEINGS:
        return link.subject  # "a horse with a saddle standing by a fence"
    return _wearer(latest)


def of_relative_clause(latest: Mention, pronoun: str) -> Mention:
    if pronoun.startswith("who"):
        return _nearest(latest, lexicon.PEOPLE) or _wearer(latest)
    return latest


def of_place(latest: Mention) -> Mention:
    """A place describes a landmark ("behind the car on the left") or else the subject."""
    for mention in latest.chain():
        if mention.link and not lexicon.LANDMARKS.isdisjoint(mention.link.relation.split()):
            break
    return mention


def of_conjunct(latest: Mention, word: str, is_participle: bool) -> Mention:
    """After "and": the subject of the nearest clause of the same kind, else of the sentence."""
    for mention in latest.chain():
        link = mention.link
        if link and (link.relative or (is_participle and link.verbal)):
            actor = _nearest(link.subject, lexicon.BEINGS) if word in lexicon.ACTS else None
            return actor or link.subject
    return mention


def sibling_of_noun(latest: Mention, conjunction: str) -> Mention:
    """The mention that the noun after "and" or "or" stands beside."""
    if conjunction == "or":
        for mention in latest.chain():
            if mention.link and mention.link.identity:
                return mention
    for mention in latest.chain():
        link = mention.link
        if link is None or link.relation != "of" or link.subject.link is None:
            break
    return mention


def _nearest(latest: Mention, nouns: frozenset[str]) -> Mention | None:
    return next((mention for mention in latest.chain() if mention.noun in nouns), None)


def _wearer(latest: Mention) -> Mention:
    link = latest.link
    if link is None or not lexicon.LANDMARKS.isdisjoint(link.relation.split()):
        return latest
    is_worn = latest.noun in lexicon.CLOTHES or link.relation in ("wearing", "wears")
    is_worn |= latest.noun in lexicon.HAIR
    return link.subject if is_worn and link.subject.noun in lexicon.BEINGS else latest
