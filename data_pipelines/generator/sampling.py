"""Samples sub-graphs that identify one object (section 4.2), and balances their difficulty."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import accumulate
from random import Random
from typing import NamedTuple

from data_pipelines.generator.layouts import LAYOUTS, Layout, Pattern
from data_pipelines.generator.lists import Lists
from data_pipelines.generator.matching import Facts, Matcher, members, same_relation
from data_pipelines.generator.wording import head_word

Cell = tuple[int, int]  # a node count and a difficulty

NODE_SHARES = {1: 0.1, 2: 0.2, 3: 0.3, 4: 0.25, 5: 0.15}
_ATTRIBUTE_COUNTS = (0, 0, 0, 1, 1, 1, 2)
# Only a referent that shares its class with another object can need relations to be found.
_DISTRACTOR_BOOST = 8

# Each size gets its share, and within a size each kind of layout an equal one.
_FAMILY_SIZES = Counter((layout.size, layout.kind) for layout in LAYOUTS)
_KINDS_OF_SIZE = Counter(size for size, _ in _FAMILY_SIZES)
_LAYOUT_WEIGHTS = [
    NODE_SHARES[each.size] / _KINDS_OF_SIZE[each.size] / _FAMILY_SIZES[each.size, each.kind]
    for each in LAYOUTS
]


class Frequencies(NamedTuple):
    """How often each class and relation occurs in all the scene graphs."""

    classes: Counter[str]
    relations: Counter[str]

    def add(self, facts: Facts) -> None:
        self.classes.update(facts.classes)
        for relation, objects in facts.related.items():
            self.relations[relation] += sum(map(int.bit_count, objects))


class Candidate(NamedTuple):
    pattern: Pattern
    referent: int
    difficulty: int


class _Edge(NamedTuple):
    end: int
    relation: str
    weight: float


class Sampler:
    """Samples one image. A class or relation is weighted by 1 / sqrt(its frequency)."""

    def __init__(self, facts: Facts, lists: Lists, frequencies: Frequencies, rng: Random) -> None:
        self._facts, self._lists, self._rng = facts, lists, rng
        rarity = [frequencies.classes[name] ** -0.5 for name in facts.classes]
        self._edges: list[list[_Edge]] = [[] for _ in facts.classes]
        self._neighbours = [0] * len(facts.classes)
        for relation, objects_of in facts.related.items():
            weight = frequencies.relations[relation] ** -0.5
            for subject, objects in enumerate(objects_of):
                if objects:
                    self._neighbours[subject] |= objects
                    self._edges[subject] += [
                        _Edge(end, relation, weight * rarity[end]) for end in members(objects)
                    ]
        self._subjects = sum(1 << index for index, edges in enumerate(self._edges) if edges)
        self._lone_referents = {i: rarity[i] for i in members(sum(facts.of_class.values()))}
        self._related_referents = {
            index: rarity[index] * (_DISTRACTOR_BOOST if self._has_distractor(index) else 1)
            for index in members(self._subjects)
        }

    def candidates(self, draws: int) -> list[Candidate]:
        """The different expressions with a unique referent among that many draws."""
        rng, found, seen = self._rng, [], set()
        referents = [
            iter(rng.choices(list(weights), list(weights.values()), k=draws) if weights else ())
            for weights in (self._lone_referents, self._related_referents)
        ]
        for number in rng.choices(range(len(LAYOUTS)), _LAYOUT_WEIGHTS, k=draws):
            referent = next(referents[LAYOUTS[number].size > 1], None)
            if referent is None or not (pattern := self._pattern(number, referent)):
                continue
            if (meaning := _canonical_form(pattern)) not in seen:
                seen.add(meaning)
                if difficulty := Matcher(self._facts, pattern).difficulty():
                    found.append(Candidate(pattern, referent, difficulty))
        return found

    def _has_distractor(self, index: int) -> bool:
        return self._facts.of_class[self._facts.classes[index]].bit_count() > 1

    def _pattern(self, number: int, referent: int) -> Pattern | None:
        """A sub-graph in the layout, or None if the walk from the referent comes to a dead end."""
        layout = LAYOUTS[number]
        objects, relations = [referent] * layout.size, [""] * len(layout.edges)
        free = ~(1 << referent)
        for node, incoming in zip(layout.whole.nodes[1:], layout.whole.incoming[1:], strict=True):
            options = free & self._subjects if layout.outgoing[node] else free
            for subject, _ in incoming:
                options &= self._neighbours[objects[subject]]
            if not options:
                return None
            for subject, edge in incoming:
                objects[node], relations[edge], _ = self._draw_edge(objects[subject], options)
                options = 1 << objects[node]
            free ^= options
        if not self._can_be_worded(layout, objects, relations):
            return None
        nodes = (self._labels(index, layout, node, relations) for node, index in enumerate(objects))
        return Pattern(number, tuple(nodes), tuple(relations))

    def _draw_edge(self, subject: int, ends: int) -> _Edge:
        edges = [edge for edge in self._edges[subject] if ends >> edge.end & 1]
        if len(edges) == 1:
            return edges[0]
        totals = list(accumulate([edge.weight for edge in edges]))
        return self._rng.choices(edges, cum_weights=totals)[0]

    def _can_be_worded(self, layout: Layout, objects: list[int], relations: list[str]) -> bool:
        """A node with several edges cannot take "of", and "that same table" allows one table."""
        for (subject, _), relation in zip(layout.edges, relations, strict=True):
            if relation in self._lists.attached_relations and len(layout.outgoing[subject]) > 1:
                return False
        if layout.kind != "shared":
            return True
        heads = [head_word(self._facts.classes[index]) for index in objects]
        meetings = zip(layout.whole.nodes, layout.whole.incoming, strict=True)
        return all(heads.count(heads[node]) == 1 for node, edges in meetings if len(edges) > 1)

    def _labels(
        self, index: int, layout: Layout, node: int, relations: list[str]
    ) -> tuple[str, ...]:
        """The object's class and up to two attributes, none of which gives away a "same" edge."""
        name, attributes = self._facts.classes[index], self._facts.attributes[index]
        count = self._rng.choice(_ATTRIBUTE_COUNTS) if attributes else 0
        if not count:
            return (name,)
        touching = [r for r, ends in zip(relations, layout.edges, strict=True) if node in ends]
        by_kind: dict[str, str] = {}  # one of each kind: never "a black white cat"
        for attribute in self._rng.sample(attributes, len(attributes)):
            kind = self._lists.attribute_kinds.get(attribute, "")
            if same_relation(kind) not in touching and attribute not in name.split():
                by_kind.setdefault(kind, attribute)
        return (name, *sorted(list(by_kind.values())[:count]))


def _canonical_form(pattern: Pattern) -> tuple:
    """A key that is equal for patterns that differ only in the order of their branches."""
    nodes, edges = pattern.nodes, LAYOUTS[pattern.layout].edges
    facts = [(nodes[s], r, nodes[o]) for (s, o), r in zip(edges, pattern.relations, strict=True)]
    return nodes[0], *sorted(facts)


def quotas(supply: Mapping[Cell, int], total: int) -> Counter[Cell]:
    """Gives each node count its share of `total`, spread over difficulties as supply allows."""
    kept: Counter[Cell] = Counter()
    for nodes, share in NODE_SHARES.items():
        left = math.ceil(share * total)
        cells = sorted((c for c in supply if c[0] == nodes), key=lambda c: (supply[c], -c[1]))
        for place, cell in enumerate(cells):
            kept[cell] = min(supply[cell], math.ceil(left / (len(cells) - place)))
            left -= kept[cell]
    return kept


class QuotaSampler:
    """Keeps exactly each cell's quota of a stream of candidates, all with the same chance."""

    def __init__(self, supply: Mapping[Cell, int], wanted: Mapping[Cell, int], rng: Random) -> None:
        self._remaining, self._wanted, self._rng = dict(supply), dict(wanted), rng

    def keeps(self, cell: Cell) -> bool:
        kept = self._rng.random() * self._remaining[cell] < self._wanted[cell]
        self._remaining[cell] -= 1
        self._wanted[cell] -= kept
        return kept


def assign_splits(images: int, shares: Mapping[str, float], rng: Random) -> Iterator[str]:
    """The split of each image in turn. Train gets what the `shares` leave, and at least one."""
    left = {"train": images}
    for split, share in shares.items():
        left[split] = min(max(1, round(share * images)), left["train"] - 1)
        left["train"] -= left[split]
    for _ in range(images):
        split = rng.choices(list(left), list(left.values()))[0]
        left[split] -= 1
        yield split
