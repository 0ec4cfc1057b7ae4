"""Logic on probabilities, taking events as independent.

A map holds one probability for each candidate of the batch. Scenes differ so much in size that
padded pairs would be most of the work, so these rules run on rows, for all expressions at once.
"""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from refexp_core.batch import Steps
from refexp_core.layers.layout import Layout
from refexp_core.layers.rows import take
from sgmn_jax.executor import Map

PerPair = Float[Array, " candidate_pair_rows"]
_NEARLY_ONE = 1 - 1e-6  # keeps log(1 - p) and its gradient finite


class Seen(NamedTuple):
    """What the attention modules found for one step."""

    node: Map  # object i fits the node's own words
    gamma: PerPair  # i has the edge's relation to j
    before: PerPair  # j comes before i in the ordinal's direction
    trust_edge: Map | None = None  # the edge is a real condition; None: certainly
    trust_ordinal: Map | None = None


def transfer(gamma: PerPair, p: Map, layout: Layout) -> Map:
    """That some j is both related to i and in `p`: `1 - Π_j (1 - γ_ij p_j)`."""
    misses = jnp.log1p(-_NEARLY_ONE * gamma * take(p, layout.candidate_pair_j))
    misses = jnp.where(layout.candidate_pairs.real, misses, 0)
    return -jnp.expm1(jax.ops.segment_sum(misses, layout.candidate_pair_i, p.shape[0]))


def select(before: PerPair, p: Map, rank: Bool[Array, "rows ranks"], layout: Layout) -> Map:
    """That exactly k - 1 of the objects in `p` come before i, with k one-hot in `rank`."""
    events = before * take(p, layout.candidate_pair_j)
    by_j = take(jnp.append(events, 0), layout.candidates.pack(layout.candidate_pairs.position))
    return jnp.where(rank.T, count_distribution(by_j.T, rank.shape[-1]), 0).sum(0)


def count_distribution(events: Float[Array, "events rows"], size: int) -> Float[Array, "size rows"]:
    """The Poisson-binomial probabilities that exactly 0, 1, ... `size` - 1 of the events occur."""

    def add_event(counts: Array, event: Array) -> tuple[Array, None]:
        one_more = jnp.pad(counts[:-1], ((1, 0), (0, 0)))
        return counts * (1 - event) + one_more * event, None

    none_yet = jnp.zeros((size, events.shape[1])).at[0].set(1)
    return jax.lax.scan(add_event, none_yet, events)[0]


@dataclasses.dataclass
class LogicRules:
    layout: Layout

    def leaf(self, seen: Seen) -> Map:
        return jnp.ones_like(seen.node)

    def edge(self, step: Steps, seen: Seen, object_map: Map) -> Map:
        related = transfer(seen.gamma, object_map, self.layout)
        return _if_trusted(seen.trust_edge, jnp.where(step.identity, object_map, related))

    def merge(self, step: Steps, earlier: Map, new: Map) -> Map:
        return jnp.where(step.either, earlier + new - earlier * new, earlier * new)

    def finish(self, step: Steps, seen: Seen, merged: Map) -> Map:
        p = seen.node * merged
        rank = jnp.asarray(step.rank)
        selected = _if_trusted(seen.trust_ordinal, select(seen.before, p, rank, self.layout))
        return jnp.where(rank.any(-1), p * selected, p)


def _if_trusted(trust: Map | None, condition: Map) -> Map:
    """A condition that the parser may have made up holds anyway, as far as it is not trusted."""
    return condition if trust is None else trust * condition + (1 - trust)
