"""SGMN-Logic's rules, with two more things that an edge can say."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool

from refexp_core.batch import Steps
from sgmn_jax.executor import Map
from sgmn_jax.logic_rules import LogicRules, StepProbabilities, if_trusted, transfer


class OpenProbabilities(NamedTuple):
    usual: StepProbabilities
    itself: Map  # the edge's object lies in its subject's own box, as a man's shirt does
    negated: Bool[Array, " objects"]


class OpenRules(NamedTuple):
    logic: LogicRules

    def leaf(self, attention: OpenProbabilities) -> Map:
        return self.logic.leaf(attention.usual)

    def edge(self, step: Steps, attention: OpenProbabilities, object_map: Map) -> Map:
        other = transfer(attention.usual.gamma, object_map, self.logic.graph)
        related = other + (1 - other) * attention.itself * object_map
        related = jnp.where(step.identity, object_map, related)
        related = jnp.where(attention.negated, 1 - related, related)
        return if_trusted(attention.usual.trust_edge, related)

    def merge(self, step: Steps, earlier: Map, new: Map) -> Map:
        return self.logic.merge(step, earlier, new)

    def finish(self, step: Steps, attention: OpenProbabilities, merged: Map) -> Map:
        return self.logic.finish(step, attention.usual, merged)
