"""The reasoning layouts: acyclic graphs of one to five nodes, whose node 0 is the referent."""

import functools
import itertools
from collections.abc import Iterable
from typing import NamedTuple

# "01 12" is an edge from node 0 to node 1, then one from 1 to 2. Nodes and edges are in spoken
# order. Of three or more branches only the last has edges of its own, so "and" is never ambiguous.
_EDGES = {
    "single": [""],
    "chain": ["01", "01 12", "01 12 23", "01 12 23 34"],
    "branch": [
        *("01 02", "01 02 03", "01 02 23", "01 12 03", "01 12 13"),
        *("01 02 03 04", "01 02 03 34", "01 02 23 24", "01 02 23 34", "01 12 03 34"),
        *("01 12 13 14", "01 12 13 34", "01 12 23 24"),
    ],
    "shared": [
        *("01 02 21", "01 12 03 32", "01 02 23 31", "01 12 03 31", "01 12 13 32", "01 02 03 32"),
        *("01 12 23 04 42", "01 12 23 14 43", "01 12 03 34 42"),
    ],
}


class Part(NamedTuple):
    """A sub-expression: some of a layout's nodes and edges, all reached from the first node.

    Attributes:
        nodes: Each before the nodes that describe it.
        incoming: For each of `nodes`, the edges that lead to it, as their subject and number.
    """

    nodes: tuple[int, ...]
    incoming: tuple[tuple[tuple[int, int], ...], ...]


class Layout:
    """The shape of an expression's graph.

    Attributes:
        kind: `single`, `chain`, `branch`, or `shared` if two paths meet.
        edges: Each edge's subject and object.
        outgoing: The numbers of each node's edges.
        whole: The part that holds everything.
    """

    def __init__(self, kind: str, edges: str) -> None:
        self.kind = kind
        self.edges = [(int(pair[0]), int(pair[1])) for pair in edges.split()]
        self.size = 1 + max((end for _, end in self.edges), default=0)
        self.outgoing = [
            [number for number, (subject, _) in enumerate(self.edges) if subject == node]
            for node in range(self.size)
        ]
        self.whole = self._part(0, range(len(self.edges)))

    @functools.cached_property
    def shorter(self) -> list[Part]:
        """The sub-expressions about the referent that lack some nodes, the shortest first."""
        parts = []
        for count in range(self.size - 1):
            for others in itertools.combinations(range(1, self.size), count):
                within = (n for n, ends in enumerate(self.edges) if set(ends) <= {0, *others})
                part = self._part(0, within)
                if len(part.nodes) == count + 1:
                    parts.append(part)
        return parts

    @functools.cached_property
    def up_to(self) -> list[Part]:
        """For each edge, its subject as described by that edge and by those spoken before it."""
        return [
            self._part(
                subject, (n for n, (s, _) in enumerate(self.edges) if s != subject or n <= e)
            )
            for e, (subject, _) in enumerate(self.edges)
        ]

    def _part(self, root: int, edges: Iterable[int]) -> Part:
        """The part that can be reached from `root` along `edges`."""
        allowed = sorted(edges)
        finished: list[int] = []

        def visit(node: int) -> None:
            for number in self.outgoing[node]:
                if number in allowed and self.edges[number][1] not in finished:
                    visit(self.edges[number][1])
            finished.append(node)

        visit(root)
        nodes = tuple(reversed(finished))
        reached = [(number, *self.edges[number]) for number in allowed]
        incoming = (
            tuple((s, number) for number, s, end in reached if end == node and s in nodes)
            for node in nodes
        )
        return Part(nodes, tuple(incoming))


LAYOUTS = [Layout(kind, edges) for kind, family in _EDGES.items() for edges in family]


class Pattern(NamedTuple):
    """A layout with its blanks filled: an expression before it is put into words.

    Attributes:
        layout: An index into `LAYOUTS`.
        nodes: Each node's class, then its attributes.
        relations: Each edge's relation.
    """

    layout: int
    nodes: tuple[tuple[str, ...], ...]
    relations: tuple[str, ...]
