"""Makes nodes of the "non-", the "or" and the "and" among a mention's own words."""

from ...errors import MAX_NODES
from . import lexicon, tags
from .draft import Draft, Mention

_DENIED = tags.pattern("JOINER? NON+ (?P<words> . (?: JOINER ADJECTIVE)*) JOINER?")
_LIST = tags.pattern("""
    ADJECTIVE++ (?: JOINER+ ADJECTIVE+)+
    | (?P<opening> PREPOSITION DETERMINER?)? PLACE (?: JOINER PLACE)+
""")
_ITEM = tags.pattern("[ADJECTIVE PLACE]+")


def split_adjectives(draft: Draft) -> None:
    for mention in draft.mentions:  # grows meanwhile, since "non-red or blue" needs both steps
        if len(draft.mentions) > MAX_NODES:
            return
        if tags.NON in draft.sentence.tags:
            _split_denials(draft, mention)
        if len(mention.words) > 2 and not _split_sides(draft, mention):
            _split_alternatives(draft, mention)


def _split_denials(draft: Draft, mention: Mention) -> None:
    """Reads "non-red cubes" as cubes that are not red."""
    words = draft.sentence.words
    for match in reversed(list(_DENIED.finditer(draft.sentence.tags_of(mention.words)))):
        start, end = match.span("words")
        if end > start + 1 and words[mention.words[start + 1]] != "or":
            end = start + 1
        link = draft.add_identity(mention, mention.words[start:end])
        link.negated = match[0].count(tags.NON) % 2 == 1
        end += match.string[end : end + 1] == tags.JOINER
        del mention.words[match.start() : end]


def _split_sides(draft: Draft, mention: Mention) -> bool:
    """Reads "between the red and blue balls" as between the red one and the blue one."""
    link = mention.link
    if link is None or link.second not in (None, mention) or mention.determiner != "the":
        return False
    first, joiner, second = (draft.sentence.words[i] for i in mention.words[:3])
    is_pair = joiner == "and" and lexicon.are_rivals(first, second)
    if not (is_pair and link.relation.endswith(lexicon.BETWEEN)):
        return False
    link.second = other = draft.new_mention()
    other.words, other.head, other.noun = mention.words[2:], mention.head, mention.noun
    del mention.words[1:3]
    return True


def _split_alternatives(draft: Draft, mention: Mention) -> None:
    """Reads "red or blue cubes" as cubes that are either."""
    tagged = draft.sentence.tags_of(mention.words)
    for match in reversed(list(_LIST.finditer(tagged))):
        spans = [item.span() for item in _ITEM.finditer(tagged, *match.span())]
        items = [mention.words[start:end] for start, end in spans]
        is_worn = tagged[match.start() - 1 : match.start()] == tags.PREPOSITION  # "in red or pink"
        if (is_worn and tags.ADJECTIVE in match[0]) or not _are_alternatives(draft, mention, items):
            continue
        words = draft.sentence.words
        is_parallel = lexicon.are_rivals(words[items[0][-1]], words[items[1][0]])
        if is_parallel or len(items[0]) != len(items[-1]):  # "big | red or blue | metal cubes"
            items[0], items[-1] = items[0][-1:], items[-1][:1]
        opening = mention.words[slice(*match.span("opening"))] if match["opening"] else []
        host = mention
        if any(link.alternative and link.subject is mention for link in draft.links):
            host = draft.add_identity(mention, []).object
        for item in items:
            draft.add_identity(host, opening + item).alternative = True
        first = mention.words.index((opening or items[0])[0])
        end = mention.words.index(items[-1][-1], first) + 1
        first -= tagged[first - 1 : first] == tags.CONJUNCTION
        end += tagged[end : end + 1] == tags.CONJUNCTION  # "red or blue | and | big"
        del mention.words[first:end]


def _are_alternatives(draft: Draft, mention: Mention, items: list[list[int]]) -> bool:
    """True of "red and blue cubes", but "a red and blue cube" has both colours."""
    words = draft.sentence.words
    if words[items[-1][0] - 1] == "or":
        return True
    if words[items[-1][0] - 1] == "," and mention.head < 0 and mention.link:
        return mention.link.alternative or mention.link.negated  # "red, blue | or a cube"
    pair = words[items[0][-1]], words[items[1][0]]
    if not lexicon.are_rivals(*pair) or set(pair) == {"black", "white"}:
        return False
    if mention.head < 0:
        return mention.link is not None and mention.link.negated  # "except red and blue"
    is_many = lexicon.is_plural(mention.noun) and mention.noun not in lexicon.MANY_COLOURED
    is_many |= mention.determiner in lexicon.UNIVERSAL or mention.noun in lexicon.STAND_INS
    return is_many and (items[0][0] < mention.head or mention.noun in lexicon.STAND_INS)
