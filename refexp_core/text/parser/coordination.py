"""What "and", "or", "nor" and commas make of the phrases that they join."""

from . import attachment, lexicon, tags
from .attachment import Context
from .draft import IDENTITY, Draft, Link, Mention
from .sentence import Chunk


def join(draft: Draft, context: Context, link: Link, previous: Link | None = None) -> None:
    """Applies the cues before a new link to it, and to the condition that it is joined to."""
    cues = context.cues
    link.negated ^= context.negated
    link.pair = cues.get("correlative", "")
    link.alternative = link.pair == "not both"
    conjunction = cues.get("conjunction")
    if conjunction is None and "comma" not in cues:
        return
    if previous is None:
        previous = link.subject.last_modifier
        if conjunction == "or":
            previous = draft.last_condition(link.subject)
    if conjunction == "nor":
        link.negated = True
    if previous is None or previous.anchor:
        return
    link.relative |= previous.relative
    link.listed_after = previous if conjunction is None else None
    if conjunction is None:
        link.pair = link.pair or previous.pair
    elif previous.pair == "not both":
        link.negated = link.alternative = True
    elif conjunction in ("or", "nor"):
        listed = [link, previous]
        while earlier := listed[-1].listed_after:
            listed.append(earlier)
        # "Not A or B" denies both, unlike "not A or not B" and "either not A or B".
        denies_all = listed[-1].negated and listed[-1].pair != "either" and not context.negated
        for each in listed:
            if denies_all:
                each.negated = True
            elif conjunction == "or":
                each.alternative = True


def conjoin_noun(draft: Draft, context: Context, chunk: Chunk, following: Chunk) -> None:
    """Adds the noun phrase after a conjunction or a comma."""
    conjunction = context.cues.get("conjunction", ",")
    sibling = attachment.sibling_of_noun(context.latest, conjunction)
    added = draft.new_mention()
    draft.name(added, chunk)
    had = sibling.last_modifier
    if (
        sibling.link is None
        and had
        and had.relation in lexicon.HAVING
        and added.determiner != "the"
    ):
        sibling = had.object  # "a cow with a bell on the left and a tag"
    added.beside, context.latest = sibling, added
    if not draft.has_noun(sibling) and sibling.words and draft.has_noun(added):
        draft.lend_noun(added, sibling)  # "the red and the blue cube"
    elif draft.has_noun(sibling) and not draft.has_noun(added) and added.determiner:
        draft.lend_noun(sibling, added)
    link, top = sibling.link, list(sibling.chain())[-1]
    if pending := _open_between(sibling, conjunction):
        pending.second, added.link = added, pending
    elif link is None and (conjunction == "but" or _is_outfit(sibling, added)):
        draft.introduce(Link(sibling, added, conjunction))
    elif link is None or _is_parallel(draft, context, top, added, following):
        _unite(draft, context, top, added)
    elif conjunction == "," and _is_absolute(draft, sibling, added, following):
        draft.introduce(Link(top, added, "with"))
    elif link.anchor:  # "closest to a cube or a ball" is measured from the nearer
        if not link.object.members:
            link.object = _new_union(draft, sibling)
        added.link = link
        _add_member(draft, link.object, added)
    else:
        context.close_pair(link.subject)
        is_denied = link.negated and conjunction not in ("or", "nor", "but")
        is_denied &= link.relation not in lexicon.HAVING  # "with no hat and a scarf"
        twin = Link(link.subject, added, link.relation, link.identity, link.relative, link.verbal)
        twin.negated, twin.universal = is_denied, link.universal
        join(draft, context, twin, link)
        if link.identity and link.negated:
            _share_adjectives(draft, sibling, added)
        draft.introduce(twin)


def _is_outfit(first: Mention, added: Mention) -> bool:
    """Whether both describe one person, as "red shirt and jeans" do."""
    if added.noun not in lexicon.ON_THE_BODY or added.determiner == "the":
        return False
    return not (lexicon.is_plural(first.noun) and lexicon.is_plural(added.noun))


def _open_between(latest: Mention, conjunction: str) -> Link | None:
    """The "between A" that awaits its B."""
    for mention in latest.chain() if conjunction in ("and", "&") else ():
        link = mention.link
        if link and not (link.second or link.anchor) and link.relation.endswith(lexicon.BETWEEN):
            return link
    return None


def _is_parallel(
    draft: Draft, context: Context, first: Mention, added: Mention, following: Chunk
) -> bool:
    """Whether `added` is a second subject: "the cube behind a ball and the cube behind a box"."""
    assert added.beside is not None
    landmark, link = added.beside, added.beside.link
    if link is None or link.pair or link.identity or not draft.has_noun(first):
        return False
    if "conjunction" not in context.cues or lexicon.LANDMARKS.isdisjoint(link.relation.split()):
        return False
    if added.determiner in ("all", "every", "each"):
        return landmark.determiner not in lexicon.UNIVERSAL
    if lexicon.is_plural(first.noun) and lexicon.is_plural(added.noun):
        is_one_of = tags.OF in draft.sentence.tags_of(added.words)
        if not (is_one_of or lexicon.is_plural(landmark.noun)):
            return True
    if not first.determiner == added.determiner == "the":
        return False
    if "comma" in context.cues or context.cues["conjunction"] == "plus":
        return link.listed_after is None
    is_placed = not lexicon.LANDMARKS.isdisjoint(
        draft.sentence.words[following.start : following.end]
    )
    return following.kind == "relative" or (following.kind == "relation" and is_placed)


def _is_absolute(draft: Draft, sibling: Mention, added: Mention, following: Chunk) -> bool:
    """Whether a comma stands for "with": "a girl on a bench, a basket on her knees"."""
    after = draft.sentence.words[following.end : following.end + 1]
    if following.kind == "relation" and after in (["his"], ["her"], ["its"], ["their"]):
        return True
    is_had = sibling.noun in lexicon.ON_THE_BODY or (
        sibling.link is not None and sibling.link.relation in lexicon.HAVING
    )
    return added.noun in lexicon.ON_THE_BODY and not is_had


def _unite(draft: Draft, context: Context, first: Mention, added: Mention) -> None:
    """Gives "the cube and the ball" a referent that is either of them."""
    union = first if first.members else first.union
    if union is None:
        union = context.subject = _new_union(draft, first)
    last = union.members[-1]
    added.beside = last
    _add_member(draft, union, added)
    context.close_pair(first)
    if len(union.members) == 2:
        _share_ordinal(draft, union, last, context.cues.get("conjunction") == "or")
    _share_adjectives(draft, last, added)
    # What follows "cubes and balls" describes both, and what follows "… and the balls" only them.
    is_plain = last.last_modifier is None and last.described_from < 0
    if is_plain and added.determiner in ("", "a", "an") and added.noun not in lexicon.STAND_INS:
        context.latest = union


def _share_ordinal(draft: Draft, union: Mention, first: Mention, is_choice: bool) -> None:
    """One object is "the largest cube or ball", or "the largest of the cubes and the balls"."""
    added, tagged = union.members[-1], draft.sentence.tags_of(first.words)
    picking = [
        i for i in first.words if i < first.head and draft.sentence.tags[i] in tags.POSITIONS
    ]
    of = tagged.find(tags.OF)
    if not picking:
        return
    is_pair = first.head > first.words[of] and not lexicon.is_plural(first.noun)
    is_set = is_pair or lexicon.is_plural(added.noun)
    is_asked = draft.sentence.words[picking[-1] + 1] == ","  # "which is bigger, | the cube or …"
    if picking[0] in first.words[: of + 1] and is_set:
        if tags.OF in draft.sentence.tags_of(added.words):
            return
        picking = first.words[: of + 1 + tagged.startswith(tags.DETERMINER, of + 1)]
    elif not is_choice or (not is_asked and (len(added.words) > 1 or added.determiner)):
        return
    union.words += picking
    first.words, first.described_from = [i for i in first.words if i not in picking], -1


def _new_union(draft: Draft, first: Mention) -> Mention:
    union = draft.new_mention()
    union.head, union.noun = first.head, first.noun
    _add_member(draft, union, first)
    return union


def _add_member(draft: Draft, union: Mention, member: Mention) -> None:
    member.union = union
    union.members += (member,)
    draft.add_link(Link(union, member, IDENTITY, identity=True, alternative=True))


def _share_adjectives(draft: Draft, first: Mention, added: Mention) -> None:
    """In "red cubes and balls" the balls are red too."""
    is_bare = len(added.words) == 1 and not added.determiner
    if is_bare and draft.has_noun(added) and lexicon.GENERIC.isdisjoint((first.noun, added.noun)):
        shared = tags.ADJECTIVE + tags.JOINER + tags.NON + tags.SUPERLATIVE
        tagged = draft.sentence.tags
        added.words[:0] = [i for i in first.words if i < first.head and tagged[i] in shared]
