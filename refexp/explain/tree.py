"""Where a language graph's nodes go in a figure: a tree from left to right, as a sentence reads."""

import collections
import dataclasses

from refexp_core.text.graph import Edge, LanguageGraph

COLUMNS = 4


@dataclasses.dataclass
class Place:
    """One drawing of a node.

    Attributes:
        branches: The node's edges with their objects' places, unless they are drawn elsewhere.
            An edge with a second object has a branch for each.
        continued: Whether the edges are drawn in a later row, from another place of this node.
    """

    node: int
    row: int
    column: int
    branches: list[tuple[Edge, "Place"]] = dataclasses.field(default_factory=list)
    continued: bool = False


def lay_out(graph: LanguageGraph) -> list[Place]:
    """Places for the nodes, the referent's first, such that each edge is drawn once and none cross.

    A node that modifies several others has a place under each. One that reaches the last column
    with edges still to draw starts again in the first.
    """
    edges = collections.defaultdict(list)
    for edge in graph.edges:
        edges[edge.subject].append(edge)
        if edge.second not in (None, edge.object):
            edges[edge.subject].append(Edge(edge.subject, edge.objects[1], "… and"))
    places: list[Place] = []
    roots = [graph.referent]

    def add(node: int, row: int, column: int) -> Place:
        place = Place(node, row, column)
        places.append(place)
        if column == COLUMNS - 1 and edges.get(node):
            place.continued = True
            roots.append(node)
        elif not (column and node in roots):
            for edge in edges.pop(node, ()):
                below = places[-1].row + 1 if place.branches else row
                place.branches.append((edge, add(edge.object, below, column + 1)))
        return place

    for root in roots:  # it grows meanwhile
        if not places or edges.get(root):
            add(root, places[-1].row + 1 if places else 0, 0)
    return places
