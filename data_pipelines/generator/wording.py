"""Puts a pattern into English, with the language graph that the words stand for.

A layout's family of templates is every way to combine an opening with a form of clause for each
of its nodes. Past the referent every clause opens with "that", "which" or "who", and two branches
stand in "both … and", so that each phrase can attach to one noun only.
"""

import functools
import re
from random import Random
from typing import NamedTuple

from data_pipelines.generator.layouts import LAYOUTS, Pattern
from data_pipelines.generator.lists import Lists
from refexp_core.text.graph import Edge, LanguageGraph, Node
from refexp_core.text.tokens import split_words

_OPENINGS = ("the", "the", "the", "find the", "there is")
_SHORT_CLAUSE_CHANCE = 0.5  # "the cup on a table" for "the cup that is on a table"

_VOWEL_SOUND = re.compile(r"(?!uni[^nmd]|u[rst][aeiou]|eu|ewe|one\b)[aeiou]|hour|honest|heir")
_DOUBLES_LAST_LETTER = re.compile(r"[^aeiou]*[aeiou][^aeiouwxy]")  # "sit" gives "sitting"

_tokens = functools.lru_cache(maxsize=1 << 14)(split_words)


def put_into_words(pattern: Pattern, lists: Lists, rng: Random) -> tuple[str, LanguageGraph]:
    builder = _SentenceBuilder(pattern, lists, rng)
    builder.describe(0)
    graph = LanguageGraph(tuple(builder.tokens), tuple(builder.nodes), tuple(builder.edges), 0)
    return " ".join(builder.phrases).replace(" ,", ","), graph


@functools.lru_cache(maxsize=8)
def _adjective_ranks(lists: Lists) -> dict[str, int]:
    kinds = list(dict.fromkeys(lists.attribute_kinds.values()))
    return {attribute: kinds.index(kind) for attribute, kind in lists.attribute_kinds.items()}


class _SentenceBuilder:
    def __init__(self, pattern: Pattern, lists: Lists, rng: Random) -> None:
        self._pattern, self._lists, self._rng = pattern, lists, rng
        self._layout = LAYOUTS[pattern.layout]
        self.phrases: list[str] = []
        self.tokens: list[str] = []
        self.nodes: list[Node] = []
        self.edges: list[Edge] = []

    def describe(self, node: int) -> None:
        """Says a node's noun phrase and clause, or points back to it if it has been said."""
        name = self._pattern.nodes[node][0]
        plural = is_plural(name, self._lists)
        if node < len(self.nodes):
            self._say(f"{'those' if plural else 'that'} same {name}")
            return
        self._noun_phrase(node, plural)
        if self._layout.outgoing[node]:
            self._clause(node, plural)

    def _noun_phrase(self, node: int, plural: bool) -> None:
        name, *attributes = self._pattern.nodes[node]
        ranks = _adjective_ranks(self._lists)
        phrase = " ".join([*sorted(attributes, key=lambda word: ranks.get(word, -1)), name])
        countable = is_countable(name, self._lists)
        is_definite = name in self._lists.definite_nouns
        article = indefinite_article(phrase) if countable else ""
        if node == 0:
            opening = "the" if is_definite else self._rng.choice(_OPENINGS)
            if opening == "there is":
                opening = f"there {'are' if plural else 'is'} {article or 'some'}"
            self._say(opening)
        elif any(earlier[0] == name for earlier in self._pattern.nodes[:node]):
            phrase = f"{'another' if countable else 'other'} {phrase}"
        else:
            self._say("the" if is_definite else article)
        first = len(self.tokens)
        words = self._say(phrase)
        number = None if node else "plural" if plural else "singular"
        self.nodes.append(Node(words, self.tokens[-1], (first, len(self.tokens)), number=number))

    def _clause(self, node: int, plural: bool) -> None:
        edges = self._layout.outgoing[node]
        relations = [self._pattern.relations[edge] for edge in edges]
        predicates = [predicate(relation, self._lists) for relation in relations]
        copula = "are" if plural else "is"
        any_finite = any(each.singular for each in predicates)
        may_be_short = node == 0 and len(edges) == 1 and not (any_finite or predicates[0].lead)
        is_short = may_be_short and self._rng.random() < _SHORT_CLAUSE_CHANCE
        if not (is_short or relations[0] in self._lists.attached_relations):
            is_person = self._pattern.nodes[node][0] in self._lists.people
            self._say(self._rng.choice(("who",) if is_person else ("that", "that", "which")))
            self._say("" if any_finite else copula)
        # "both has … and is …" is stiff, and needless where the first branch ends at once.
        first_goes_on = self._layout.outgoing[self._layout.edges[edges[0]][1]]
        self._say("both" if len(edges) == 2 and (first_goes_on or not any_finite) else "")
        for edge, (words, singular, lead) in zip(edges, predicates, strict=True):
            if edge != edges[0]:
                self._say("and" if edge == edges[-1] else ",")
            self._say(copula if any_finite and not singular else "")
            self._say(lead)
            end = self._layout.edges[edge][1]
            self.edges.append(Edge(node, end, self._say(words if plural else singular or words)))
            self.describe(end)

    def _say(self, phrase: str) -> str:
        """Adds the phrase, unless it is empty, and returns its tokens as a graph spells them."""
        if not phrase:
            return ""
        self.phrases.append(phrase)
        self.tokens += _tokens(phrase)
        return " ".join(_tokens(phrase))


class Predicate(NamedTuple):
    """A relation in words.

    Attributes:
        words: What follows "that is"; or for a finite verb, what follows a plural's "that".
        singular: For a finite verb, what follows a singular's "that"; otherwise empty.
        lead: Words before `words` that say nothing: "made of the" before "same material as".
    """

    words: str
    singular: str = ""
    lead: str = ""


@functools.lru_cache(maxsize=1 << 12)
def predicate(relation: str, lists: Lists) -> Predicate:
    """The name "sit on" gives "sitting on"; "has" gives "have" and "has"."""
    words = lists.wordings.get(relation, relation)
    first, space, rest = words.partition(" ")
    if first == "same" and rest:
        lead = "made of the" if rest == "material" else "the"
        return Predicate(f"{words.removesuffix(' as')} as", lead=lead)
    for plural, singular in lists.stative_verbs.items():
        if first in (plural, singular):
            return Predicate(plural + space + rest, singular + space + rest)
    if relation not in lists.wordings:
        y_stem = re.sub("ies$", "y", first)
        for stem in (first, first.removesuffix("s"), first.removesuffix("es"), y_stem):
            if stem in lists.verbs:
                return Predicate(_with_ing(stem) + space + rest)
    return Predicate(words)


def is_plural(noun: str, lists: Lists) -> bool:
    head = head_word(noun)
    if head in lists.singular_nouns:
        return False
    return head in lists.plural_nouns or (head.endswith("s") and not head.endswith(("ss", "us")))


def head_word(noun: str) -> str:
    return noun.rpartition(" ")[2]


def is_countable(noun: str, lists: Lists) -> bool:
    """Whether the noun takes "a" and "another"."""
    return not (is_plural(noun, lists) or head_word(noun) in lists.mass_nouns)


def indefinite_article(phrase: str) -> str:
    return "an" if _VOWEL_SOUND.match(phrase) else "a"


def _with_ing(stem: str) -> str:
    if _DOUBLES_LAST_LETTER.fullmatch(stem):
        return f"{stem}{stem[-1]}ing"
    if stem.endswith("ie"):
        return f"{stem[:-2]}ying"
    return re.sub("(?<=[^e])e$", "", stem) + "ing"
