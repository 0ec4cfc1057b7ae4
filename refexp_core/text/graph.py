"""The language scene graph: noun phrases, the relations between them, and one referent."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeVar

from refexp_core.errors import MAX_EDGES, MAX_NODES, MAX_OBJECTS, MAX_TOKENS, InputError
from refexp_core.text.tokens import split_words

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class Ordinal:
    """Picks the `rank`-th match, counted from 1 along `direction` ("from left", "tallest")."""

    rank: int
    direction: str


@dataclass(frozen=True, slots=True)
class Node:
    """A noun phrase. Phrases, here and in `Edge` and `Ordinal`, are tokens joined by spaces."""

    text: str
    head: str
    span: tuple[int, int]  # [first, end) in the graph's tokens
    combine: str = "and"  # how the node's edges join: "and" or "or"
    ordinal: Ordinal | None = None


@dataclass(frozen=True, slots=True)
class Edge:
    """Node `object` modifies node `subject`. With `identity`, the subject is the object."""

    subject: int
    object: int
    relation: str
    identity: bool = False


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
            modifiers[edge.subject].append(edge.object)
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
            roots = stray - {edge.object for edge in self.edges}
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
            "edges": [_edge_to_json(edge) for edge in self.edges],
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
        return graph


def _node_to_json(node: Node) -> dict[str, Any]:
    data: dict[str, Any] = {"text": node.text, "head": node.head, "span": list(node.span)}
    if node.combine != "and":
        data["combine"] = node.combine
    if node.ordinal is not None:
        data["ordinal"] = {"rank": node.ordinal.rank, "direction": node.ordinal.direction}
    return data


def _edge_to_json(edge: Edge) -> dict[str, Any]:
    data = {"subject": edge.subject, "object": edge.object, "relation": edge.relation}
    return {**data, "identity": True} if edge.identity else data


_GRAPH_KEYS = frozenset({"tokens", "nodes", "edges", "referent"})
_NODE_KEYS = frozenset({"text", "head", "span", "combine", "ordinal"})
_EDGE_KEYS = frozenset({"subject", "object", "relation", "identity"})
_ORDINAL_KEYS = frozenset({"rank", "direction"})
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
    ordinal = data.get("ordinal")
    return Node(
        _phrase(data, "text", where),
        _field(data, "head", str, where),
        (span[0], span[1]),
        combine,
        None if ordinal is None else _read_ordinal(ordinal, f"the ordinal of {where}"),
    )


def _read_ordinal(data: Any, where: str) -> Ordinal:
    _check_keys(data, _ORDINAL_KEYS, where)
    return Ordinal(_integer(data, "rank", 1, MAX_OBJECTS, where), _phrase(data, "direction", where))


def _read_edge(data: Any, node_count: int, where: str) -> Edge:
    _check_keys(data, _EDGE_KEYS, where)
    return Edge(
        _integer(data, "subject", 0, node_count - 1, where),
        _integer(data, "object", 0, node_count - 1, where),
        _phrase(data, "relation", where),
        "identity" in data and _field(data, "identity", bool, where),
    )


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
