"""Which figure of which recipe stands in each cell."""

from collections.abc import Mapping
from typing import NamedTuple

from benchmarks.results import recipes
from benchmarks.results.recipes import FACTORS, LOGIC, MORE, SEEN, THREE, Group, Recipe


class Cell(NamedTuple):
    """The mean over the recipe's seeds, or with `trial` the figure of the trial at that factor."""

    recipe: Recipe
    figure: str
    trial: float | None = None


class Table(NamedTuple):
    """`brief` leaves out the deviations and the origins, for figures that are repeated."""

    columns: list[str]
    rows: Mapping[str, list[Cell]]
    page: str = "docs/results.md"
    brief: bool = False


def _table(group: Group, columns: Mapping[str, str]) -> Table:
    """A row for each recipe, and one for chance. `columns` has the figure under each heading."""
    rows = {label: [Cell(x, name) for name in columns.values()] for label, x in group.items()}
    chance = [Cell(next(iter(group.values())), f"{name} chance") for name in columns.values()]
    return Table(list(columns), rows | {"chance": chance})


def _tuning() -> Table:
    factors = sorted(FACTORS)
    rows = {
        f"{data}: {label}": [Cell(recipe, "score", factor) for factor in factors]
        for data, group in (("CLEVR-Ref+", recipes.CLEVR), ("RefCOCO", recipes.REFCOCO))
        for label, recipe in group.items()
        if label != MORE
    }
    return Table([f"rate times {factor:g}" for factor in factors], rows)


def _everyday() -> Table:
    constructions = (
        *("plain", "relation", "not_word", "not_relation", "not_phrase", "or_words", "or_phrases"),
        *("superlative", "comparative", "closest", "between", "middle", "other", "number", "place"),
    )
    rows = {
        f"`{name}`": [Cell(recipes.EVERYDAY, f"val {name}{kind} sets") for kind in ("", "_chain")]
        for name in constructions
    }
    return Table(["alone", "in a chain"], rows)


def _propagation() -> Table:
    hops = {"no hop": "zero", "1 hop": "one", "2 hops": "two", "3 hops": "three"}
    figures = {heading: f"val {count}_hop" for heading, count in hops.items()}
    figures |= {"and": "val single_and", "or": "val single_or", "same": "val same_relate"}
    return _table(recipes.PROPAGATION, figures | {"all": "val", "all, on training scenes": SEEN})


def _headline() -> Table:
    groups = {
        "CLEVR-Ref+ excerpt, `labels`": recipes.CLEVR,
        "200 CLEVR renders, pixels": recipes.RENDERS,
        "RefCOCO val, `labels`": recipes.REFCOCO,
    }
    rows = {x: [Cell(group[x], "val") for group in groups.values()] for x in THREE}
    return Table(list(groups), rows, "README.md", brief=True)


_TRAINED_ON = {"trained on": "expressions"}
_WITH_SETS = _TRAINED_ON | {"accuracy": "val", "exact sets": "val sets"}
_REFCOCO = {"RefCOCO val": "val", "RefCOCO testA": "testA", "RefCOCOg val": "refcocog:val"}
_THREE_SETS = {f"{name} val": f"val {name.lower()}" for name in ("RefCOCO", "RefCOCO+", "RefCOCOg")}
_CONDITIONS = {"valA": "valA", "valB": "valB"}
_NODES = {name: f"test {name}" for name in ("1 node", "2 nodes", "3 nodes", "4+ nodes")}

TABLES = {
    "clevr": _table(recipes.CLEVR, _WITH_SETS),
    "refcoco": _table(recipes.REFCOCO, _TRAINED_ON | _REFCOCO),
    "tuning": _tuning(),
    "refcoco_full": _table(recipes.REFCOCO_FULL, _TRAINED_ON | _THREE_SETS),
    "propagation": _propagation(),
    "renders": _table(recipes.RENDERS, _WITH_SETS),
    "headline": _headline(),
    "cogent": _table(
        recipes.COGENT, _CONDITIONS | {f"{x}, exact sets": f"{x} sets" for x in _CONDITIONS}
    ),
    "chains": _table({LOGIC: recipes.LONG_CHAINS}, {"accuracy": "val", "exact sets": "val sets"}),
    "sgmn": _table(
        recipes.GENERATED, {"all": "test", **_NODES, "difficulty 2+": "test difficulty 2+"}
    ),
    "modules": _table(recipes.MODULES, _CONDITIONS),
    "logic_parts": _table(recipes.LOGIC_PARTS, _REFCOCO),
    "demo": Table(
        ["exact sets"], {"all sentences": [Cell(recipes.EVERYDAY, "val sets")]}, brief=True
    ),
    "everyday": _everyday(),
}
