"""The traversal of a language graph (section 3.2.1), whatever the modules."""

from collections.abc import Sequence
from typing import Any, Protocol

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from refexp_core.batch import Steps

Map = Float[Array, " objects"]


class Rules(Protocol):
    """How maps combine. `attention` is the attention modules' output for the step at hand."""

    def leaf(self, attention: Any) -> Map:
        """The map of a node without edges."""

    def edge(self, step: Steps, attention: Any, objects: Sequence[Map]) -> Map:
        """What an edge says about its subject, given the maps of its object and any second."""

    def merge(self, step: Steps, earlier: Map, new: Map) -> Map:
        """Joins an edge's map with those of the subject's earlier edges."""

    def finish(self, step: Steps, attention: Any, merged: Map, objects: Sequence[Map]) -> Map:
        """The node's map, from that of its edges and those of the last one's objects."""


def execute(
    rules: Rules, steps: Steps, attention: Any, objects: int
) -> tuple[Map, Float[Array, "steps objects"]]:
    """The referent's map, and the subject's map after each step.

    The arrays of `steps` and `attention` lead with the step axis. A step's fields are scalars for
    one expression; to run several expressions' objects side by side, give them for each object.
    """
    places = jnp.arange(steps.mask.shape[0])

    def run_step(carried: tuple[Map, Map, Array], now: tuple[Array, Steps, Any]) -> tuple:
        answer, merged, maps = carried
        place, step, attention = now
        sources = [source for source in (step.source, step.second) if source is not None]
        ends = [jnp.where(places[:, None] == source, maps, 0).sum(0) for source in sources]
        new = jnp.where(step.source < 0, rules.leaf(attention), rules.edge(step, attention, ends))
        merged = jnp.where(step.continues, rules.merge(step, merged, new), new)
        finished = jnp.where(step.mask, rules.finish(step, attention, merged, ends), 0)
        return (jnp.where(step.mask, finished, answer), merged, maps.at[place].set(finished)), None

    start = (jnp.zeros(objects), jnp.zeros(objects), jnp.zeros((places.shape[0], objects)))
    (answer, _, maps), _ = jax.lax.scan(run_step, start, (places, steps, attention))
    return answer, maps
