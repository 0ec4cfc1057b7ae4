"""Logic on probabilities, taking events as independent.

A map holds one probability for each node of the expressions' graphs. Scenes differ so much in size
that padded pairs would be most of the work, so these rules run for all expressions at once.
"""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from refexp_core.batch import Steps
from refexp_core.layers import Graph, take
from sgmn_jax.executor import Map

PerEdge = Float[Array, " edges"]
_NEARLY_ONE = 1 - 1e-6  # keeps log(1 - p) and its gradient finite


class StepProbabilities(NamedTuple):
    """The attention modules' output for one step."""

    node: Map  # object i fits the node's own words
    gamma: PerEdge  # i has the edge's relation to j
    before: PerEdge  # j comes before i in the ordinal's direction
    trust_edge: Map | None = None  # the edge is a real condition; None: certainly
    trust_ordinal: Map | None = None


def transfer(gamma: PerEdge, p: Map, graph: Graph) -> Map:
    """That some j is both related to i and in `p`: `1 - Π_j (1 - γ_ij p_j)`."""
    misses = jnp.log1p(-_NEARLY_ONE * gamma * take(p, graph.senders))
    return -jnp.expm1(graph.segment_sum(misses))


def select(before: PerEdge, p: Map, rank: Bool[Array, "nodes ranks"], graph: Graph) -> Map:
    """That exactly k - 1 of the objects in `p` come before i, with k one-hot in `rank`."""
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


@dataclasses.dataclass
class LogicRules:
    graph: Graph

    def leaf(self, attention: StepProbabilities) -> Map:
        return jnp.ones_like(attention.node)

    def edge(self, step: Steps, attention: StepProbabilities, object_map: Map) -> Map:
        related = transfer(attention.gamma, object_map, self.graph)
        return if_trusted(attention.trust_edge, jnp.where(step.identity, object_map, related))

    def merge(self, step: Steps, earlier: Map, new: Map) -> Map:
        return jnp.where(step.either, earlier + new - earlier * new, earlier * new)

    def finish(self, step: Steps, attention: StepProbabilities, merged: Map) -> Map:
        p = attention.node * merged
        rank = jnp.asarray(step.rank)
        selected = if_trusted(
            attention.trust_ordinal, select(attention.before, p, rank, self.graph)
        )
        return jnp.where(rank.any(-1), p * selected, p)


def if_trusted(trust: Map | None, condition: Map) -> Map:
    """A condition that the parser may have made up holds anyway, as far as it is not trusted."""
    return condition if trust is None else trust * condition + (1 - trust)
