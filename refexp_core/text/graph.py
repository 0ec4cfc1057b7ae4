"""The language scene graph: noun phrases, the relations between them, and one referent."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, TypeVar

from ..errors import MAX_EDGES, MAX_NODES, MAX_OBJECTS, MAX_TOKENS, InputError
from .tokens import split_words

_T = TypeVar("_T")
NO_HEAD = "_"  # of a subject that the sentence leaves out, as in "behind the catcher"


@dataclass(frozen=True, slots=True)
class Ordinal:
    """Picks the `rank`-th match, counted from 1 along `direction` ("from left", "tallest")."""

    rank: int
    direction: str
    count: int = 1  # this many from that rank on: "the two leftmost"
    middle: bool = False  # counts from the middle, not from an end
    implied: bool = False  # by a singular with a place, whose words stay in the node's text too


@dataclass(frozen=True, slots=True)
class Node:
    """A noun phrase. Phrases, here and in `Edge` and `Ordinal`, are tokens joined by spaces."""

    text: str
    head: str
    span: tuple[int, int]  # [first, end) in the graph's tokens
    combine: str = "and"  # how the node's edges join: "and" or "or"
    ordinal: Ordinal | None = None
    number: str | int | None = None  # "singular", "plural" or a numeral; None: the words don't say


@dataclass(frozen=True, slots=True)
class Edge:
    """Node `object` modifies node `subject`. With `identity`, the subject is the object."""

    subject: int
    object: int
    relation: str
    identity: bool = False
    negated: bool = False  # the edge must not hold; `relation` is without the "not"
    anchor: bool = False  # no condition: the subject's ordinal is measured from the object
    second: int | None = None  # the B of "between A and B"

    @property
    def objects(self) -> tuple[int, ...]:
        return (self.object,) if self.second is None else (self.object, self.second)


@dataclass(frozen=True, slots=True)
class LanguageGraph:
    """An acyclic graph in which edges lead from the referent to every other node."""

    tokens: tuple[str, ...]
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]
    referent: int

    def inference_order(self) -> list[int]:
        """Node indices, each after all the nodes that modify it, with the referent last."""
        modifiers: list[list[int]] = [[] for _ in self.nodes]
        for edge in self.edges:
            modifiers[edge.subject].extend(edge.objects)
        order: list[int] = []
        finished = {self.referent: False}
        path = [(self.referent, iter(modifiers[self.referent]))]
        while path:
            node, remaining = path[-1]
            modifier = next(remaining, None)
            if modifier is None:
                path.pop()
                finished[node] = True
                order.append(node)
            elif modifier not in finished:
                finished[modifier] = False
                path.append((modifier, iter(modifiers[modifier])))
            elif not finished[modifier]:
                raise InputError(f"the graph has a cycle through node {modifier}")
        if len(order) < len(self.nodes):
            stray = set(range(len(self.nodes))) - set(order)
            roots = stray - {node for edge in self.edges for node in edge.objects}
            if not roots:
                raise InputError(f"the graph has a cycle among nodes {sorted(stray)}")
            raise InputError(
                f"the graph has a second referent: no edges lead from the referent, "
                f"node {self.referent}, to node {min(roots)}"
            )
        return order

    def to_json(self) -> dict[str, Any]:
        """Plain dicts and lists, with defaults left out."""
        return {
            "tokens": list(self.tokens),
            "nodes": [_node_to_json(node) for node in self.nodes],
            "edges": [_without_defaults(edge) for edge in self.edges],
            "referent": self.referent,
        }

    @classmethod
    def from_json(cls, data: Any) -> LanguageGraph:
        """Checks and reads what `to_json` gives. Phrases are split and lower-cased like text."""
        where = "the graph"
        _check_keys(data, _GRAPH_KEYS, where)
        tokens = _list(data, "tokens", MAX_TOKENS)
        if not all(type(token) is str for token in tokens):
            raise InputError('the graph: "tokens" must hold only strings')
        nodes = _list(data, "nodes", MAX_NODES)
        if not nodes:
            raise InputError("the graph has no nodes")
        edges = _list(data, "edges", MAX_EDGES)
        graph = cls(
            tuple(tokens),
            tuple(_read_node(node, len(tokens), f"node {i}") for i, node in enumerate(nodes)),
            tuple(_read_edge(edge, len(nodes), f"edge {i}") for i, edge in enumerate(edges)),
            _integer(data, "referent", 0, len(nodes) - 1, where),
        )
        graph.inference_order()
        _check_anchors(graph)
        return graph


def _node_to_json(node: Node) -> dict[str, Any]:
    data: dict[str, Any] = {"text": node.text, "head": node.head, "span": list(node.span)}
    if node.combine != "and":
        data["combine"] = node.combine
    if node.ordinal is not None:
        data["ordinal"] = _without_defaults(node.ordinal)
    if node.number is not None:
        data["number"] = node.number
    return data


def _without_defaults(part: Edge | Ordinal) -> dict[str, Any]:
    values = ((field, getattr(part, field.name)) for field in fields(part))
    return {field.name: value for field, value in values if value != field.default}


_GRAPH_KEYS = frozenset({"tokens", "nodes", "edges", "referent"})
_NODE_KEYS, _EDGE_KEYS, _ORDINAL_KEYS = (
    frozenset(field.name for field in fields(part)) for part in (Node, Edge, Ordinal)
)
_TYPE_NAMES = {str: "a string", int: "an integer", list: "a list", bool: "true or false"}


def _read_node(data: Any, token_count: int, where: str) -> Node:
    _check_keys(data, _NODE_KEYS, where)
    span = _field(data, "span", list, where)
    if list(map(type, span)) != [int, int] or not 0 <= span[0] <= span[1] <= token_count:
        raise InputError(
            f'{where}: "span" must be [first, end) within the {token_count} tokens, '
            f"not {span!r:.40}"
        )
    combine = data.get("combine", "and")
    if combine not in ("and", "or"):
        raise InputError(f'{where}: "combine" must be "and" or "or", not {combine!r:.40}')
    ordinal, number = data.get("ordinal"), data.get("number")
    if number not in (None, "singular", "plural") and (type(number) is not int or number < 1):
        raise InputError(
            f'{where}: "number" must be "singular", "plural" or a count, not {number!r:.40}'
        )
    return Node(
        _phrase(data, "text", where),
        _field(data, "head", str, where),
        (span[0], span[1]),
        combine,
        None if ordinal is None else _read_ordinal(ordinal, f"the ordinal of {where}"),
        number,
    )


def _read_ordinal(data: Any, where: str) -> Ordinal:
    _check_keys(data, _ORDINAL_KEYS, where)
    ordinal = Ordinal(
        _integer(data, "rank", 1, MAX_OBJECTS, where),
        _phrase(data, "direction", where),
        _integer(data, "count", 1, MAX_OBJECTS, where) if "count" in data else 1,
        _flag(data, "middle", where),
        _flag(data, "implied", where),
    )
    if ordinal.middle and ordinal.rank > 1:
        raise InputError(f'{where}: with "middle", "rank" must be 1')
    return ordinal


def _read_edge(data: Any, node_count: int, where: str) -> Edge:
    _check_keys(data, _EDGE_KEYS, where)
    has_second = data.get("second") is not None
    edge = Edge(
        _integer(data, "subject", 0, node_count - 1, where),
        _integer(data, "object", 0, node_count - 1, where),
        _phrase(data, "relation", where),
        _flag(data, "identity", where),
        _flag(data, "negated", where),
        _flag(data, "anchor", where),
        _integer(data, "second", 0, node_count - 1, where) if has_second else None,
    )
    if edge.identity + edge.anchor + has_second > 1:
        raise InputError(f'{where} can have only one of "identity", "anchor" and "second"')
    if edge.anchor and edge.negated:
        raise InputError(f"{where}: an anchor is no condition, so it cannot be negated")
    return edge


def _check_anchors(graph: LanguageGraph) -> None:
    anchored = [edge.subject for edge in graph.edges if edge.anchor]
    for node in anchored:
        if graph.nodes[node].ordinal is None:
            raise InputError(f"node {node} has an anchor, but no ordinal to measure from it")
        if anchored.count(node) > 1:
            raise InputError(f"node {node} has more than one anchor")


def _check_keys(data: Any, known: frozenset[str], where: str) -> None:
    if not isinstance(data, dict):
        raise InputError(f"{where} must be a JSON object, not {data!r:.40}")
    if not known.issuperset(data):
        unknown = next(key for key in data if key not in known)
        raise InputError(
            f"{where} has the unknown key {unknown!r:.40}; its keys are {', '.join(sorted(known))}"
        )


def _field(data: dict[str, Any], key: str, kind: type[_T], where: str) -> _T:
    if key not in data:
        raise InputError(f'{where} lacks "{key}"')
    value = data[key]
    if type(value) is not kind:  # isinstance would take true for an integer
        raise InputError(f'{where}: "{key}" must be {_TYPE_NAMES[kind]}, not {value!r:.40}')
    return value


def _flag(data: dict[str, Any], key: str, where: str) -> bool:
    return key in data and _field(data, key, bool, where)


def _list(data: dict[str, Any], key: str, limit: int) -> list[Any]:
    items = _field(data, key, list, "the graph")
    if len(items) > limit:
        raise InputError(f"the graph has {len(items)} {key}; the limit is {limit}")
    return items


def _integer(data: dict[str, Any], key: str, lowest: int, highest: int, where: str) -> int:
    value = _field(data, key, int, where)
    if not lowest <= value <= highest:
        raise InputError(f'{where}: "{key}" must be from {lowest} to {highest}, not {value}')
    return value


def _phrase(data: dict[str, Any], key: str, where: str) -> str:
    words = split_words(_field(data, key, str, where))
    if len(words) > MAX_TOKENS:
        raise InputError(f'{where}: "{key}" has {len(words)} tokens; the limit is {MAX_TOKENS}')
    return " ".join(words)
