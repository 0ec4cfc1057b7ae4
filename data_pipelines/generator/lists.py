"""Loads the word lists of `lists.toml`, and those with which the user replaces them."""

import dataclasses
import tomllib
from pathlib import Path
from typing import Any

from data_pipelines.files import as_labels, opening, parsing
from data_pipelines.scene_graphs import plain_name
from refexp_core.errors import InputError, local_path

_BUNDLED = Path(__file__).with_name("lists.toml")


@dataclasses.dataclass(frozen=True, eq=False)
class Lists:
    """`lists.toml` explains each field.

    Attributes:
        attribute_kinds: The kind of each attribute, kinds in the file's order.
        dropped_edges: For each relation, the classes that it may not touch.
    """

    dropped_classes: frozenset[str]
    dropped_attributes: frozenset[str]
    dropped_relations: frozenset[str]
    plural_nouns: frozenset[str]
    singular_nouns: frozenset[str]
    mass_nouns: frozenset[str]
    definite_nouns: frozenset[str]
    people: frozenset[str]
    verbs: frozenset[str]
    attached_relations: frozenset[str]
    stative_verbs: dict[str, str]
    wordings: dict[str, str]
    attribute_kinds: dict[str, str]
    dropped_edges: dict[str, frozenset[str]]


def load_lists(replacements: str = "") -> Lists:
    """The bundled lists, each replaced by the list of its name in the file `replacements`."""
    fields = _read(_BUNDLED)
    if replacements:
        fields |= _read(local_path(replacements))
    return Lists(**fields)


def _read(path: Path) -> dict[str, Any]:
    with parsing(path), opening(path):
        given = tomllib.loads(path.read_text("utf-8-sig"))
    known = [field.name for field in dataclasses.fields(Lists)]
    fields = {}
    for name, value in given.items():
        if name not in known:
            raise InputError(f"{path} has the unknown list {name!r}; there are {', '.join(known)}")
        with parsing(f"{name} in {path}"):
            fields[name] = _READERS.get(name, _names)(value)
    return fields


def _names(values: Any) -> frozenset[str]:
    return frozenset(map(plain_name, as_labels(values)))


def _entries(table: Any) -> list[tuple[str, Any]]:
    if not isinstance(table, dict):
        raise TypeError(f"{table!r:.60} is not a table of `key = value` lines")
    return list(table.items())


def _pairs(table: Any) -> dict[str, str]:
    return {plain_name(key): plain_name(value) for key, value in _entries(table)}


def _kinds(table: Any) -> dict[str, str]:
    return {name: plain_name(kind) for kind, names in _entries(table) for name in _names(names)}


def _edge_rules(rules: Any) -> dict[str, frozenset[str]]:
    dropped: dict[str, frozenset[str]] = {}
    for rule in rules:
        if unknown := set(dict(_entries(rule))) - {"relations", "classes"}:
            raise ValueError(f"a rule has relations and classes, not {min(unknown)!r}")
        for relation in _names(rule["relations"]):
            dropped[relation] = _names(rule["classes"]).union(dropped.get(relation, ()))
    return dropped


_READERS = {
    "stative_verbs": _pairs,
    "wordings": _pairs,
    "attribute_kinds": _kinds,
    "dropped_edges": _edge_rules,
}
