"""Fills in what "one", "the other" and a missing noun leave to the rest of the sentence."""

from dataclasses import replace

from . import lexicon, ordinals, tags
from .draft import Draft, Link, Mention

_ANAPHORS = lexicon.ONES | lexicon.OTHERS


def resolve_anaphora(draft: Draft) -> None:
    if tags.SAME in draft.sentence.tags:
        _exclude_compared(draft)
    picks = []
    for link in draft.links[:]:
        if link.universal:
            _exclude_quantified(draft, link)
        elif link.identity and link.object.link is link and _picks_from_host(draft, link.object):
            picks.append(link.object)
    if not picks and _ANAPHORS.isdisjoint(draft.sentence.words):
        return
    for mention in draft.mentions:
        if mention in picks:
            _copy_host(draft, mention, picks)
        elif mention.noun in lexicon.ONES:
            _borrow_noun(draft, mention)
    for mention in () if lexicon.OTHERS.isdisjoint(draft.sentence.words) else draft.mentions:
        _exclude_antecedent(draft, mention)


def _picks_from_host(draft: Draft, mention: Mention) -> bool:
    """As "the largest" does in "the red cubes except the largest"."""
    if draft.has_noun(mention) and mention.noun not in lexicon.ONES:
        return False
    return ordinals.split_ordinal(draft.sentence, mention)[0] is not None


def _copy_host(draft: Draft, mention: Mention, picks: list[Mention]) -> None:
    assert mention.link is not None
    host, tagged = mention.link.subject, draft.sentence.tags
    shared = ordinals.split_ordinal(draft.sentence, host)[1]
    shared = [i for i in shared if tagged[i] != tags.NUMBER and i not in mention.words]
    shared = [i for i in shared if draft.sentence.words[i] not in lexicon.OTHERS]
    if any(tagged[i] == tags.PLACE for i in mention.words):
        shared = [i for i in shared if tagged[i] in (tags.ADJECTIVE, tags.NOUN)]
    if host.noun in lexicon.STAND_INS:
        shared = [i for i in shared if i != host.head]
    _insert(draft, mention, shared)
    for link in list(draft.links):
        is_rival = link.anchor or (link.alternative and mention.link.alternative)
        if link.subject is host and link.object not in picks and not is_rival:
            draft.links.append(replace(link, subject=mention))


def _borrow_noun(draft: Draft, mention: Mention) -> None:
    """In "the cube behind the red one" both are cubes."""
    if mention.link and (mention.link.identity or mention.noun == "others"):
        return
    words = draft.sentence.words
    if mention.words == [mention.head] and not mention.determiner and mention.noun != "another":
        return  # "no one"
    if words[mention.head + 1 : mention.head + 2] in (["side"], ["end"], ["corner"], ["edge"]):
        return
    source = mention.beside
    if source is None and mention.link:
        hosts = list(mention.link.subject.chain())
        is_plural = lexicon.is_plural(mention.noun)
        source = next((m for m in hosts if lexicon.is_plural(m.noun) == is_plural), hosts[-1])
    if source is None:  # "not the red cube but the other one"
        others = [m for m in draft.mentions if m is not mention and m.head < mention.head]
        source = next((m for m in others if draft.has_noun(m)), None)
    if source and draft.has_noun(source) and source.noun not in lexicon.STAND_INS | lexicon.ONES:
        _insert(draft, mention, [source.head])
        mention.head = source.head


def _insert(draft: Draft, mention: Mention, words: list[int]) -> None:
    """Puts `words` in place of the mention's "one", or after its own."""
    if words and mention.noun in lexicon.ONES and mention.head in mention.words:
        place = mention.words.index(mention.head)
        keeps = mention.noun in lexicon.OTHERS
        mention.words[place + keeps : place + 1] = words
    else:
        mention.words += words


def _exclude_antecedent(draft: Draft, mention: Mention) -> None:
    """In "Find the red cube; the other cubes" the other cubes are not the red one."""
    words = draft.sentence.words
    other = next((i for i in mention.words if words[i] in lexicon.OTHERS), None)
    if other is None or draft.sentence.tags[other] == tags.VIEWER:  # "each other"
        return
    if mention.link and mention.determiner not in ("the", "all"):
        return
    # An edge to a mention that this one describes would close a cycle, and none is needed there.
    described = set(mention.chain())
    described |= {link.subject for link in draft.links if link.object in described}
    earlier = [m for m in draft.mentions[: draft.mentions.index(mention)] if m not in described]
    found = [m for m in earlier if lexicon.is_same_kind(words[mention.head], m.noun)]
    if mention.link is None:  # a subject's antecedent is an earlier subject, whatever its noun
        found = [m for m in earlier if m.link is None] or found
    if found:
        draft.exclude(mention, found[-1])
    if any(k.subject is mention and k.identity and k.negated for k in draft.links):
        mention.words.remove(other)


def _exclude_quantified(draft: Draft, link: Link) -> None:
    """No cube is left of every cube, unless the sentence means every other one."""
    subject, target = link.subject, link.object
    words, tagged = draft.sentence.words, draft.sentence.tags
    says_other = (
        target.noun in lexicon.STAND_INS or "other" in words[subject.head + 1 : target.head]
    )
    if target.noun in ("others", "rest") and len(target.words) == 1 and draft.has_noun(subject):
        kind = tags.ADJECTIVE + tags.NOUN
        target.words = [i for i in subject.words if i <= subject.head and tagged[i] in kind]
        target.head, target.noun = subject.head, subject.noun
        return
    is_own_kind = lexicon.is_same_kind(target.noun, subject.noun)
    if target.noun in lexicon.GENERIC:  # "the red thing left of all red things"
        is_own_kind = {words[i] for i in target.words[:-1]} <= {words[i] for i in subject.words}
    if link.negated and not (link.alternative or says_other or is_own_kind):
        draft.exclude(subject, target)


def _exclude_compared(draft: Draft) -> None:
    """No relation holds of an object and itself, yet the ball is not of a colour unlike its own."""
    for link in list(draft.links):
        if link.negated and not link.alternative and link.relation.startswith("same "):
            draft.exclude(link.subject, link.object)
