"""The figures that `refexp generate` prints."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from data_pipelines.generator.balancing import Cell
from data_pipelines.generator.images import Written

# Always shown, so that a zero says that the input had none.
_NOTES = (
    *("empty_scenes", "scenes_without_unique_referent", "relations_to_missing_objects"),
    *("self_relations", "objects_of_dropped_classes", "dropped_edges"),
)


class Statistics:
    """Attributes:
    scenes: How many the input has.
    supply: The candidates before balancing.
    notes: Counts of what was left out.
    """

    def __init__(self, splits: Sequence[str]) -> None:
        self.scenes = 0
        self.supply: Counter[Cell] = Counter()
        self.notes = Counter(dict.fromkeys(_NOTES, 0))
        self._splits = {split: {"images": 0, "expressions": 0} for split in splits}
        self._cells: Counter[Cell] = Counter()
        self._layouts: Counter[str] = Counter()
        self._words = 0

    def add(self, split: str, image: Written) -> None:
        self._splits[split]["images"] += 1
        self._splits[split]["expressions"] += len(image.entries)
        self._cells.update(image.cells)
        self._layouts.update(image.layouts)
        self._words += image.words

    def to_json(self) -> dict[str, Any]:
        difficulties: Counter[int] = Counter()
        table: dict[str, dict[str, int]] = {}
        for (nodes, difficulty), count in sorted(self._cells.items()):
            table.setdefault(str(nodes), {})[str(difficulty)] = count
            difficulties[difficulty] += count
        return {
            "scenes": self.scenes,
            "candidates": self.supply.total(),
            "expressions": self._cells.total(),
            "mean_words": round(self._words / self._cells.total(), 1),
            "splits": self._splits,
            "by_nodes": {nodes: sum(row.values()) for nodes, row in table.items()},
            "by_difficulty": {str(level): difficulties[level] for level in sorted(difficulties)},
            "by_nodes_and_difficulty": table,
            "by_layout": dict(sorted(self._layouts.items())),
            "left_out": dict(self.notes),
        }
