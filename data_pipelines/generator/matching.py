"""Finds the objects of a scene graph that an expression fits.

As in section 4.1 of the paper, the graph loses its unnatural parts and gains edges between objects
that share an attribute. A set of objects is an integer whose bit i stands for object i.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any

from data_pipelines.generator.layouts import LAYOUTS, Part, Pattern
from data_pipelines.generator.lists import Lists
from data_pipelines.generator.wording import Predicate, predicate
from data_pipelines.scene_graphs import SceneGraph


def members(objects: int) -> Iterator[int]:
    """The indices in a set of objects, in increasing order."""
    while objects:
        lowest = objects & -objects
        yield lowest.bit_length() - 1
        objects ^= lowest


def same_relation(kind: str) -> str:
    return f"same {kind}"


class Facts:
    """The objects, attributes and relations of one image that expressions may mention.

    Attributes:
        classes: Each object's class.
        attributes: Each object's attributes that may be mentioned.
        of_class: The objects of each class that may be mentioned.
        with_attribute: The objects that have each attribute.
        related: For each relation and subject, the set of its objects.
        left_out: How many objects and edges were dropped, by cause.
    """

    def __init__(self, graph: SceneGraph, lists: Lists) -> None:
        self._lists = lists
        self.left_out: Counter[str] = Counter()
        self.classes = [labels[0] for labels in graph.labels]
        self.attributes = [
            [name for name in labels[1:] if name not in lists.dropped_attributes]
            for labels in graph.labels
        ]
        self.of_class: dict[str, int] = defaultdict(int)
        self.with_attribute: dict[str, int] = defaultdict(int)
        self.related: dict[str, list[int]] = {}
        self._by_wording: dict[Predicate, list[int]] = {}
        for index, name in enumerate(self.classes):
            if name in lists.dropped_classes:
                self.left_out["objects_of_dropped_classes"] += 1
                continue
            self.of_class[name] |= 1 << index
            for attribute in self.attributes[index]:
                self.with_attribute[attribute] |= 1 << index
        self._add_annotated_edges(graph)
        self._add_same_attribute_edges()

    def _add_annotated_edges(self, graph: SceneGraph) -> None:
        index_of = {name: index for index, name in enumerate(graph.object_ids)}
        for subject, relation, object_id in graph.relations:
            index = index_of.get(object_id)
            if index is None:
                self.left_out["relations_to_missing_objects"] += 1
            elif index == subject:
                self.left_out["self_relations"] += 1
            elif not self._connect(subject, relation, 1 << index):
                self.left_out["dropped_edges"] += 1

    def _add_same_attribute_edges(self) -> None:
        for attribute, objects in self.with_attribute.items():
            if kind := self._lists.attribute_kinds.get(attribute):
                for subject in members(objects):
                    self._connect(subject, same_relation(kind), objects ^ 1 << subject)

    def _connect(self, subject: int, relation: str, objects: int) -> bool:
        """Adds those of the edges that the lists allow, and says whether there were any."""
        lists = self._lists
        if relation in lists.dropped_relations:
            return False
        for barred in (lists.dropped_classes, lists.dropped_edges.get(relation, frozenset())):
            if self.classes[subject] in barred:
                return False
            for index in members(objects):
                if self.classes[index] in barred:
                    objects ^= 1 << index
        if not objects:
            return False
        if relation not in self.related:
            # A reader cannot tell "wear" from "wearing" in a sentence, so they share their edges.
            empty = [0] * len(self.classes)
            self.related[relation] = self._by_wording.setdefault(predicate(relation, lists), empty)
        self.related[relation][subject] |= objects
        return True


class Matcher:
    """Runs one pattern, or any part of it, on one image. No two nodes match the same object."""

    def __init__(self, facts: Facts, pattern: Pattern) -> None:
        self._layout = LAYOUTS[pattern.layout]
        self._related = [facts.related[relation] for relation in pattern.relations]
        self._described = []
        for labels in pattern.nodes:
            objects = facts.of_class[labels[0]]
            for attribute in labels[1:]:
                objects &= facts.with_attribute[attribute]
            self._described.append(objects)

    def difficulty(self) -> int | None:
        """The node count of the shortest sub-expression that fits only one object, or None.

        The pattern must fit at least one object, as one sampled from the image does.
        """
        if self._described[0].bit_count() == 1:
            return 1
        if not self._is_unique(self._layout.whole):
            return None
        shorter = (len(part.nodes) for part in self._layout.shorter[1:] if self._is_unique(part))
        return next(shorter, self._layout.size)

    def answers(self, part: Part) -> Iterator[int]:
        """The objects that the part's first node can match, in increasing order."""
        allowed = self._narrowed(part)
        chosen = [0] * len(allowed)

        def completes(place: int, taken: int) -> bool:
            if place == len(part.nodes):
                return True
            if not all(allowed[later] & ~taken for later in part.nodes[place:]):
                return False
            node = part.nodes[place]
            options = allowed[node] & ~taken
            for subject, edge in part.incoming[place]:
                options &= self._related[edge][chosen[subject]]
            for index in members(options):
                chosen[node] = index
                if completes(place + 1, taken | 1 << index):
                    return True
            return False

        for index in members(allowed[part.nodes[0]]):
            chosen[part.nodes[0]] = index
            if completes(1, 1 << index):
                yield index

    def _is_unique(self, part: Part) -> bool:
        return len(list(islice(self.answers(part), 2))) == 1

    def _narrowed(self, part: Part) -> list[int]:
        """Prunes each node's objects in one pass from the leaves, to shorten the search."""
        allowed = self._described.copy()
        for node, incoming in zip(part.nodes[::-1], part.incoming[::-1], strict=True):
            for subject, edge in incoming:
                for index in members(allowed[subject]):
                    if not self._related[edge][index] & allowed[node]:
                        allowed[subject] ^= 1 << index
        return allowed


def run_program(facts: Facts, pattern: Pattern) -> list[dict[str, Any]]:
    """The pattern's functional program, with each step's answer. `inputs` index earlier steps."""
    layout, matcher = LAYOUTS[pattern.layout], Matcher(facts, pattern)
    steps: list[dict[str, Any]] = []
    latest: dict[int, int] = {}

    def add(node: int, function: str, value: str, inputs: list[int], output: list[int]) -> None:
        latest[node] = len(steps)
        steps.append(
            {"node": node, "function": function, "value": value, "inputs": inputs, "output": output}
        )

    for node in reversed(layout.whole.nodes):
        name, *attributes = pattern.nodes[node]
        objects = facts.of_class[name]
        add(node, "select", name, [], list(members(objects)))
        for attribute in attributes:
            objects &= facts.with_attribute[attribute]
            add(node, "filter", attribute, [latest[node]], list(members(objects)))
        for edge in layout.outgoing[node]:
            inputs = [latest[node], latest[layout.edges[edge][1]]]
            answers = list(matcher.answers(layout.up_to[edge]))
            add(node, "relate", pattern.relations[edge], inputs, answers)
    return steps
