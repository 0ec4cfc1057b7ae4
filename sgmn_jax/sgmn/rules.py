"""Transfer, Merge and Norm (section 3.2.2), for one expression. Padded objects stay zero."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from refexp_core.batch import Steps
from sgmn_jax.executor import Map

# Equation 8, and the paper's ablations of it.
MERGES = {"sum": jnp.add, "max": jnp.maximum, "min": jnp.minimum}


class Seen(NamedTuple):
    """What the attention modules found for one step."""

    subject: Map  # β_look λ_look + β_loc λ_loc
    beta_rel: Float[Array, ""]
    gamma: Float[Array, "objects neighbours"] | None  # None: the model has no Transfer


def norm(attention: Map) -> Map:
    """Into [-1, 1], with no gradient through the divisor."""
    return attention / jax.lax.stop_gradient(jnp.maximum(jnp.abs(attention).max(), 1))


def transfer(
    gamma: Float[Array, "objects neighbours"],
    neighbours: Int[Array, "objects neighbours"],
    attention: Map,
) -> Map:
    """Equation 7."""
    return (gamma * attention[neighbours]).sum(-1)


@dataclasses.dataclass
class SGMNRules:
    neighbours: Int[Array, "objects neighbours"]
    merge_by: str = "sum"
    use_norm: bool = True

    def leaf(self, seen: Seen) -> Map:
        return self._norm(seen.subject)  # eq. 2

    def edge(self, step: Steps, seen: Seen, object_map: Map) -> Map:
        if seen.gamma is None:
            return self.leaf(seen)
        moved = transfer(seen.gamma, self.neighbours, object_map)
        related = self._norm(jnp.where(step.identity, object_map, moved))
        return self._norm(seen.subject + seen.beta_rel * related)  # eq. 4

    def merge(self, step: Steps, earlier: Map, new: Map) -> Map:
        return MERGES[self.merge_by](earlier, new)

    def finish(self, step: Steps, seen: Seen, merged: Map) -> Map:
        return self._norm(merged)

    def _norm(self, attention: Map) -> Map:
        return norm(attention) if self.use_norm else attention
