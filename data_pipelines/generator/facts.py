"""Section 4.1: a scene graph without its unnatural parts, and with same-attribute edges.

A set of objects is an integer whose bit i stands for object i.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from data_pipelines.generator.english import Predicate, predicate
from data_pipelines.generator.lists import Lists
from data_pipelines.scene_graphs import SceneGraph


def members(objects: int) -> Iterator[int]:
    """The indices in a set, rising."""
    while objects:
        lowest = objects & -objects
        yield lowest.bit_length() - 1
        objects ^= lowest


def same_relation(kind: str) -> str:
    return f"same {kind}"


class Facts:
    """What expressions may say of one image.

    Attributes:
        classes: Each object's class.
        attributes: Each object's attributes that may be mentioned.
        of_class: The objects of each class that may be mentioned.
        with_attribute: The objects that have each attribute.
        related: For each relation and subject, the set of its objects.
        notes: Counts of what was left out.
    """

    def __init__(self, graph: SceneGraph, lists: Lists) -> None:
        self._lists = lists
        self.notes: Counter[str] = Counter()
        self.classes = [labels[0] for labels in graph.labels]
        self.attributes = [
            [name for name in labels[1:] if name not in lists.dropped_attributes]
            for labels in graph.labels
        ]
        self.of_class: dict[str, int] = defaultdict(int)
        self.with_attribute: dict[str, int] = defaultdict(int)
        self.related: dict[str, list[int]] = {}
        self._worded: dict[Predicate, list[int]] = {}
        for index, name in enumerate(self.classes):
            if name in lists.dropped_classes:
                self.notes["objects_of_dropped_classes"] += 1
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
                self.notes["relations_to_missing_objects"] += 1
            elif index == subject:
                self.notes["self_relations"] += 1
            elif not self._connect(subject, relation, 1 << index):
                self.notes["dropped_edges"] += 1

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
            # A reader cannot tell "wear" from "wearing" once both are worded, so they are one.
            empty = [0] * len(self.classes)
            self.related[relation] = self._worded.setdefault(predicate(relation, lists), empty)
        self.related[relation][subject] |= objects
        return True
