"""Logic on probabilities, taking events as independent.

A map holds one probability for each node of the expressions' graphs. Scenes differ so much in size
that padded pairs would be most of the work, so these rules run for all expressions at once.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from refexp_core.batch import Steps
from refexp_core.layers import Graph, take
from sgmn_jax.executor import Map

PerEdge = Float[Array, " edges"]
PerOther = Float[Array, "nodes objects"]  # for each node, the objects of its graph
BEARINGS = 4
_NEARLY_ONE = 1 - 1e-6  # keeps log(1 - p) and its gradient finite


class StepProbabilities(NamedTuple):
    """The attention modules' output for one step."""

    node: Map  # object i fits the node's own words
    gamma: PerEdge  # i has the edge's relation to j
    before: PerEdge  # j comes before i in the ordinal's direction
    trust_edge: Map | None = None  # the edge is a real condition; None: certainly
    trust_ordinal: Map | None = None
    itself: Map | None = None  # the edge's object lies in its subject's box, as a man's shirt does
    nearness: Map | None = None  # above 0, the ordinal begins near its anchor; below 0, far off
    flanking: Float[Array, "nodes weights"] | None = None  # the query of `between`


def transfer(gamma: PerEdge, p: Map, graph: Graph) -> Map:
    """That some j is both related to i and in `p`: `1 - Π_j (1 - γ_ij p_j)`."""
    misses = jnp.log1p(-_NEARLY_ONE * gamma * take(p, graph.senders))
    return -jnp.expm1(graph.segment_sum(misses))


def select(before: PerEdge, p: Map, rank: Bool[Array, "nodes ranks"], graph: Graph) -> Map:
    """That i has one of the places in `rank`: k, if k - 1 of the objects in `p` come before it."""
    events = graph.by_receiver(before * take(p, graph.senders))
    return jnp.where(rank.T, count_distribution(events.T, rank.shape[-1]), 0).sum(0)


def count_distribution(
    events: Float[Array, "events nodes"], size: int
) -> Float[Array, "size nodes"]:
    """The Poisson-binomial probabilities that exactly 0, 1, ... `size` - 1 of the events occur."""

    def add_event(counts: Array, event: Array) -> tuple[Array, None]:
        one_more = jnp.pad(counts[:-1], ((1, 0), (0, 0)))
        return counts * (1 - event) + one_more * event, None

    none_yet = jnp.zeros((size, events.shape[1])).at[0].set(1)
    return jax.lax.scan(add_event, none_yet, events)[0]


def middle(before: PerOther, p: PerOther, count: Map) -> Map:
    """That the objects in `p` before i and those after it differ in number by `count` at most."""

    def add_object(leads: Array, chances: tuple[Array, Array]) -> tuple[Array, None]:
        (ahead, behind), padded = chances, jnp.pad(leads, ((1, 1), (0, 0)))
        return leads * (1 - ahead - behind) + padded[:-2] * ahead + padded[2:] * behind, None

    lead = jnp.arange(2 * p.shape[1] + 1)[:, None] - p.shape[1]
    level = jnp.where(lead == 0, 1.0, jnp.zeros(p.shape[0]))
    leads = jax.lax.scan(add_object, level, ((p * before).T, (p * (1 - before)).T))[0]
    return jnp.where(jnp.abs(lead) <= count, leads, 0).sum(0)


def nearest(distance: PerOther, p: PerOther) -> Map:
    """The expected distance from i to the nearest object in `p`, given that there is one."""
    order = jnp.argsort(distance)
    distance, p = (jnp.take_along_axis(x, order, -1) for x in (distance, p))
    misses = jnp.log1p(-_NEARLY_ONE * p)
    is_nearest = p * jnp.exp(misses.cumsum(-1) - misses)
    return (is_nearest * distance).sum(-1) / (is_nearest.sum(-1) + 1e-6)


def bearings(offsets: Float[Array, "nodes objects 2"]) -> Float[Array, "nodes objects bearings"]:
    """The unit vector to each object, and softly the signs of its two parts."""
    heading = offsets / jnp.sqrt(jnp.square(offsets).sum(-1, keepdims=True) + 1e-6)
    return jnp.concatenate([heading, jnp.tanh(8 * heading)], -1)


def between(
    query: Float[Array, "nodes weights"],
    bearing: Float[Array, "nodes objects bearings"],
    p: PerOther,
    q: PerOther,
) -> Map:
    """That i is related to some a in `p` and some other b in `q` together.

    `γ_iab = sigmoid(query · (bearing_ia ⊙ bearing_ib) + bias)`, with the bias last in `query`.
    """
    objects, parts = jnp.arange(p.shape[1]), bearing.transpose(2, 1, 0)

    # One a at a time, and again for the gradient, so that memory does not grow with the triples.
    @jax.checkpoint
    def with_some_b(a: Array) -> Map:
        logits = query[:, -1] + sum(query[:, k] * x[a] * x for k, x in enumerate(parts))
        hits = jnp.where(objects[:, None] == a, 0, jax.nn.sigmoid(logits) * q.T)
        return _some(hits)

    return _some(p.T * jax.lax.map(with_some_b, objects))


def _some(events: Float[Array, "events nodes"]) -> Map:
    return -jnp.expm1(jnp.log1p(-_NEARLY_ONE * events).sum(0))


@dataclasses.dataclass
class LogicRules:
    """`offsets` leads from each node's centre to each object's, in pixels."""

    graph: Graph
    offsets: Float[Array, "nodes objects 2"] | None = None

    def leaf(self, attention: StepProbabilities) -> Map:
        return jnp.ones_like(attention.node)

    def edge(self, step: Steps, attention: StepProbabilities, objects: Sequence[Map]) -> Map:
        gamma = attention.gamma
        if step.anchor is not None:  # asks only that there is something to measure from
            gamma = jnp.where(take(step.anchor, self.graph.receivers), 1, gamma)
        related = transfer(gamma, objects[0], self.graph)
        if attention.itself is not None:
            itself = attention.itself * (1 if step.anchor is None else ~step.anchor)
            related += (1 - related) * itself * objects[0]
        if step.second is not None:
            related = _only_if(step.second >= 0, related, self._between, attention, objects)
        related = jnp.where(step.identity, objects[0], related)
        if step.negated is not None:
            related = jnp.where(step.negated, 1 - related, related)
        return if_trusted(attention.trust_edge, related)

    def merge(self, step: Steps, earlier: Map, new: Map) -> Map:
        return jnp.where(step.either, earlier + new - earlier * new, earlier * new)

    def finish(
        self, step: Steps, attention: StepProbabilities, merged: Map, objects: Sequence[Map]
    ) -> Map:
        p, before, rank = attention.node * merged, attention.before, jnp.asarray(step.rank)
        if step.anchor is not None:  # it is the last of its node's edges
            anchored = take(step.anchor, self.graph.receivers)
            before = _only_if(anchored, before, self._by_distance, attention, objects[0])
        selected = select(before, p, rank, self.graph)
        if step.middle is not None:
            selected = _only_if(step.middle, selected, self._middle, before, p, rank.sum(-1))
        return jnp.where(rank.any(-1), p * if_trusted(attention.trust_ordinal, selected), p)

    def _between(self, attention: StepProbabilities, objects: Sequence[Map]) -> Map:
        assert attention.flanking is not None and self.offsets is not None
        return between(attention.flanking, bearings(self.offsets), *map(self._others, objects))

    def _by_distance(self, attention: StepProbabilities, anchor: Map) -> PerEdge:
        assert attention.nearness is not None and self.offsets is not None
        distance = nearest(jnp.linalg.norm(self.offsets, axis=-1), self._others(anchor))
        key_i, key_j = self.graph.ends(attention.nearness * jnp.log1p(distance))
        return jax.nn.sigmoid(key_i - key_j)

    def _middle(self, before: PerEdge, p: Map, count: Map) -> Map:
        return middle(self.graph.by_receiver(before), self._others(p), count)

    def _others(self, p: Map) -> PerOther:
        return self.graph.by_receiver(take(p, self.graph.senders))


def if_trusted(trust: Map | None, condition: Map) -> Map:
    """A condition that the parser may have made up holds anyway, as far as it is not trusted."""
    return condition if trust is None else trust * condition + (1 - trust)


def _only_if(used: Array, usual: Array, rule: Callable[..., Array], *arguments: object) -> Array:
    """The rule's result where it is `used`. A step that uses it nowhere does not compute it."""

    # Without the checkpoint, such a step would still fill the gradient's buffers with zeros.
    @jax.checkpoint
    def apply(*arguments: object) -> Array:
        return jnp.where(used, rule(*arguments), usual)

    return jax.lax.cond(used.any(), apply, lambda *_: usual, *arguments)
