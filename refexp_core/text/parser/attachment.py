"""Decides which earlier noun a phrase describes. Each rule starts from the latest mention."""

from . import lexicon, tags
from .draft import Link, Mention
from .sentence import Chunk, Sentence


class Context:
    """The parser's state. Cues such as "that", "is" and "and" say where the next phrase belongs."""

    def __init__(self, sentence: Sentence, subject: Mention) -> None:
        self.sentence = sentence
        self.subject = subject  # of the current sentence
        self.latest = subject
        self.antecedent: Mention | None = None  # the subject of the sentence before
        self.inner_subject: Mention | None = None  # the man of "the chair that the man is on"
        self.cues: dict[str, str] = {}  # the word of each kind of cue since the last phrase
        self.negated = False  # whether those cues deny the next phrase
        self.denial = 0  # where the last word of negation stands
        self.has_main_verb = False
        self._open_pairs: list[Mention] = []  # hosts with a "both" or "either" still open
        self._list_host: Mention | None = None  # the host of a comma-separated list of relations

    def read_cue(self, chunk: Chunk) -> None:
        kind, word = chunk.kind, self.sentence.words[chunk.start]
        if kind in {"negation", "exception"}:
            self.negated, self.denial = not self.negated, chunk.start
        elif self.negated and kind == "correlative":
            word = f"not {word}"
        elif self.negated and (
            kind in ("stop", "conjunction") or self.cues.get("negation") == "no"
        ):
            self.keep_denial()
        self.cues[kind] = word

    def keep_denial(self) -> None:
        """A negation with nothing to deny ("red or big but not both") stays a word, to be seen."""
        words, self.negated = self.sentence.words, False
        is_number = self.sentence.tags.startswith(tags.NO + tags.STOP + tags.NUMBER, self.denial)
        if not is_number and words[: self.denial + 2] != ["no", ","]:  # "no. 5", "no, the left one"
            self.latest.words.append(self.denial)

    def forget_cues(self) -> None:
        self.cues, self.negated = {}, False

    def start_sentence(self, subject: Mention) -> None:
        self.antecedent, self.subject = self.subject, subject
        self.inner_subject, self._open_pairs, self._list_host = None, [], None

    def meant_by_pronoun(self) -> Mention:
        """The earlier sentence's subject, or the cube of "the cube and the ball behind it"."""
        *_, top = self.latest.chain()
        return self.antecedent or (top.union and top.beside) or self.subject

    def host(self, chunk: Chunk, is_place: bool = False) -> Mention:
        """The mention that the phrase at `chunk` describes."""
        cues, tagged = self.cues, self.sentence.tags
        first = chunk.start
        while tagged[first] == tags.ADVERB and first + 1 < chunk.end:
            first += 1
        tag, word = tagged[first], self.sentence.words[first]
        if "stop" in cues or "exception" in cues:
            host = self.subject
        elif "conjunction" in cues or ("comma" in cues and "relative" not in cues):
            host = self.host_of_conjunct(word, tag == tags.PARTICIPLE and "copula" not in cues)
            host = self._agreeing(host, cues.get("copula", ""))
        elif "relative" in cues:
            host = of_relative_clause(self.latest, cues["relative"])
            host = self._agreeing(host, cues.get("copula", "" if self.negated else word))
            host.has_clause = True
        elif tag == tags.FINITE_VERB or cues.get("copula", "being") != "being":
            host, self.inner_subject = self.inner_subject or self.subject, None
            self.has_main_verb = True
        elif tag == tags.PARTICIPLE:
            host = _of_participle(self.latest, word)
            if self.negated and word in lexicon.POSTURES:
                host = of_being(host)
        elif is_place:
            host = of_place(self.latest)
        elif tag in tags.PREPOSITIONS:
            host = _of_preposition(self.latest, word)
        else:
            host = _wearer(self.latest)
        if "correlative" in cues:
            self._open_pairs.append(host)
        return host

    def _agreeing(self, host: Mention, verb: str) -> Mention:
        """In "the cubes behind the ball that are red" the verb's number rules the ball out."""
        if host.link is None or verb not in ("is", "has", "are", "have"):
            return host
        for mention in host.chain():
            agrees = lexicon.agrees(mention.noun, verb in ("are", "have"))
            if agrees or tags.OF in self.sentence.tags_of(mention.words):  # "one of the cubes"
                return mention
        return host

    def host_of_conjunct(self, word: str = "", is_participle: bool = False) -> Mention:
        """The host of a phrase that opens with `word`, after "and", "or" or a comma."""
        ends_list = "conjunction" in self.cues
        list_host, self._list_host = self._list_host, None
        if self._open_pairs:
            return self._open_pairs.pop() if ends_list else self._open_pairs[-1]
        if list_host is not None:
            host = list_host
        elif ends_list and "comma" in self.cues:
            host = self.subject
        else:
            host = _of_conjunct(self.latest, word, is_participle)
        if not ends_list:
            self._list_host = host
        return host

    def close_pair(self, host: Mention) -> None:
        if self._open_pairs and self._open_pairs[-1] is host:
            self._open_pairs.pop()


def _of_preposition(latest: Mention, word: str) -> Mention:
    """The nearest noun; but "the girl in a smock across the table" places the girl."""
    link = latest.link
    if link is None or word == "of":
        return latest
    relation, noun = link.relation, latest.noun
    if relation == "of":  # "a bowl of soup on a tray" places the bowl
        passes_on = not (latest.determiner or word == "with" or noun in lexicon.BEINGS)
    elif noun in lexicon.GROUNDS:
        is_carried = word == "with" and link.subject.noun in lexicon.BEINGS
        passes_on = is_carried or word in lexicon.LANDMARKS
        passes_on = passes_on and lexicon.LANDMARKS.isdisjoint(relation.split())
    else:
        is_tool = word == "with" and relation in lexicon.WITH_TOOLS and noun not in lexicon.BEINGS
        passes_on = is_tool or relation in lexicon.PASTIMES
    return link.subject if passes_on else _wearer(latest)


def _of_participle(latest: Mention, verb: str) -> Mention:
    """The nearest noun that could be the subject of the verb."""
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


def of_worn(host: Mention) -> Mention:
    """In "a man on a bike with a hat" the hat is the man's."""
    if host.noun in lexicon.WORN:
        return host
    return _nearest(host, lexicon.WEARERS) or host


def of_location(host: Mention, link: Link, noun: str) -> Mention:
    """In "a man with no bag by a car" and "riding a bike in a park" it is the man who is placed."""
    if link.negated:
        return link.subject if link.relation in lexicon.HAVING else host
    is_setting = noun in lexicon.GROUNDS and link.relation in lexicon.ACTS
    return link.subject if is_setting and link.subject.noun in lexicon.BEINGS else host


def of_being(host: Mention) -> Mention:
    """In "the pony by the gate that is not a foal" only the pony could be a foal."""
    return _nearest(host, lexicon.BEINGS) or host


def of_exception(latest: Mention, subject: Mention, noun: str) -> Mention:
    """The subject; but "behind any ball except the red ball" narrows the landmark."""
    is_open = latest.determiner in lexicon.INDEFINITE or latest.noun in lexicon.STAND_INS
    if not is_open or latest.link is None or latest.link.identity:
        return subject
    is_same_kind = noun not in lexicon.GENERIC and lexicon.is_same_kind(latest.noun, noun)
    is_any = noun == "one" and latest.determiner == "any"
    return latest if is_same_kind or is_any else subject


def of_place(latest: Mention) -> Mention:
    """A place describes a landmark ("behind the car on the left") or else the subject."""
    for mention in latest.chain():
        link = mention.link
        if link and (link.identity or not lexicon.LANDMARKS.isdisjoint(link.relation.split())):
            break
    return mention


def _of_conjunct(latest: Mention, word: str, is_participle: bool) -> Mention:
    """After "and": the subject of the nearest clause of the same kind, else of the sentence."""
    for mention in latest.chain():
        link = mention.link
        if mention is latest and mention.has_clause and word not in lexicon.ACTS:
            return mention
        if link and (link.relative or (is_participle and link.verbal)):
            actor = _nearest(link.subject, lexicon.BEINGS) if word in lexicon.ACTS else None
            return actor or link.subject
    return mention


def sibling_of_noun(latest: Mention, conjunction: str) -> Mention:
    """The mention that the noun after "and" or "or" stands beside."""
    if conjunction in ("or", "nor"):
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
    """The person or animal that wears `latest`, or else `latest` itself."""
    link = latest.link
    if link is None or link.subject.noun not in lexicon.BEINGS:
        return latest
    is_worn = latest.noun in lexicon.CLOTHES or link.relation in ("wearing", "wears")
    is_worn |= latest.noun in lexicon.HAIR
    return (
        link.subject if is_worn and lexicon.LANDMARKS.isdisjoint(link.relation.split()) else latest
    )
