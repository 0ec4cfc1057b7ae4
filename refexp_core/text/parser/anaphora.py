"""Fills in what "one", "the other" and a missing noun leave to the rest of the sentence."""

from dataclasses import replace

from refexp_core.text.parser import lexicon, ordinals, tags
from refexp_core.text.parser.draft import IDENTITY, Draft, Link, Mention

_ANAPHORS = lexicon.ONES | lexicon.OTHERS


def resolve_anaphora(draft: Draft) -> None:
    picks = [k.object for k in draft.links if k.identity and _picks_from_host(draft, k.object)]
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
    if mention.link is None or not mention.link.identity:
        return False
    if draft.has_noun(mention) and mention.noun not in lexicon.ONES:
        return False
    return ordinals.split_ordinal(draft.sentence, mention)[0] is not None


def _copy_host(draft: Draft, mention: Mention, picks: list[Mention]) -> None:
    assert mention.link is not None
    host, tagged = mention.link.subject, draft.sentence.tags
    shared = ordinals.split_ordinal(draft.sentence, host)[1]
    shared = [i for i in shared if tagged[i] != tags.NUMBER and i not in mention.words]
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
    """ "The cube behind the red one" is behind a cube."""
    if mention.link and (mention.link.identity or mention.noun in lexicon.OTHERS):
        return
    words = draft.sentence.words
    if mention.words == [mention.head] and not mention.determiner:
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
    described = list(mention.chain())
    for earlier in reversed(draft.mentions[: draft.mentions.index(mention)]):
        is_same_kind = lexicon.is_same_kind(words[mention.head], earlier.noun)
        if is_same_kind and earlier not in described and not earlier.members:
            if any(link.subject is earlier and link.object in described for link in draft.links):
                continue
            draft.links.append(Link(mention, earlier, IDENTITY, identity=True, negated=True))
            break
    else:
        if not any(k.subject is mention and k.identity and k.negated for k in draft.links):
            return
    mention.words.remove(other)
