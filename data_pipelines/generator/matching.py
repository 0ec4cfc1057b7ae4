"""Which objects an expression fits. Different nodes are different objects."""

from collections.abc import Iterator
from itertools import islice

from data_pipelines.generator.facts import Facts, members
from data_pipelines.generator.layouts import LAYOUTS, Part, Pattern


class Matcher:
    """Runs one pattern, or any part of it, on one image."""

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
        """The nodes in the shortest sub-expression that fits one object alone; None if none does.

        The pattern must fit at least one object, as one sampled from the image does.
        """
        if self._described[0].bit_count() == 1:
            return 1
        if not self._is_unique(self._layout.whole):
            return None
        shorter = (len(part.nodes) for part in self._layout.shorter[1:] if self._is_unique(part))
        return next(shorter, self._layout.size)

    def answers(self, part: Part) -> Iterator[int]:
        """The objects that the part's first node can be, rising."""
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
        """Each node's objects by one pass from the leaves, which leaves the search little to do."""
        allowed = self._described.copy()
        for node, incoming in zip(part.nodes[::-1], part.incoming[::-1], strict=True):
            for subject, edge in incoming:
                for index in members(allowed[subject]):
                    if not self._related[edge][index] & allowed[node]:
                        allowed[subject] ^= 1 << index
        return allowed
