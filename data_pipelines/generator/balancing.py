"""How many candidates to keep of each node count and difficulty, and each split's images."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from random import Random

from data_pipelines.generator.sampling import NODE_SHARES

Cell = tuple[int, int]  # nodes and difficulty


def quotas(supply: Mapping[Cell, int], total: int) -> Counter[Cell]:
    """Each node count gets its share of `total`, spread over its difficulties as evenly as the
    supply allows."""
    kept: Counter[Cell] = Counter()
    for nodes, share in NODE_SHARES.items():
        left = math.ceil(share * total)
        cells = sorted((c for c in supply if c[0] == nodes), key=lambda c: (supply[c], -c[1]))
        for place, cell in enumerate(cells):
            kept[cell] = min(supply[cell], math.ceil(left / (len(cells) - place)))
            left -= kept[cell]
    return kept


class Lottery:
    """Keeps exactly each cell's quota of a stream of candidates, all with the same chance."""

    def __init__(self, supply: Mapping[Cell, int], wanted: Mapping[Cell, int], rng: Random) -> None:
        self._to_come, self._wanted, self._rng = dict(supply), dict(wanted), rng

    def keeps(self, cell: Cell) -> bool:
        kept = self._rng.random() * self._to_come[cell] < self._wanted[cell]
        self._to_come[cell] -= 1
        self._wanted[cell] -= kept
        return kept


def deal_splits(images: int, shares: Mapping[str, float], rng: Random) -> Iterator[str]:
    """The split of each image in turn. Train gets what the `shares` leave, and at least one."""
    left = {"train": images}
    for split, share in shares.items():
        left[split] = min(max(1, round(share * images)), left["train"] - 1)
        left["train"] -= left[split]
    for _ in range(images):
        split = rng.choices(list(left), list(left.values()))[0]
        left[split] -= 1
        yield split
