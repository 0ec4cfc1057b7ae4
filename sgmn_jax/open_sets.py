"""From each object's log-odds to a set: one object, several or none.

A plural asks for every object that fits, so each is meant with the sigmoid of its log-odds. A
singular conditions these events on there being at most one, which gives a softmax over the objects
and "none". `several` is the log-odds of the first case. Padding has the log-odds `MASKED`.
"""

import jax.numpy as jnp
from jax.nn import log_sigmoid, logsumexp, sigmoid
from jaxtyping import Array, Bool, Float

from refexp_core.layers import MASKED

PerObject = Float[Array, "expressions objects"]
PerExpression = Float[Array, " expressions"]
Marked = Bool[Array, "expressions objects"]
_MARGIN = 1e-3


def probabilities(odds: PerObject, several: PerExpression) -> PerObject:
    """That each object is meant."""
    plural, alone = sigmoid(several)[:, None], jnp.exp(odds - _log_total(odds)[:, None])
    return plural * sigmoid(odds) + (1 - plural) * alone


def margins(odds: PerObject, several: PerExpression, none_above: float = 0.5) -> PerObject:
    """The log-odds, shifted so that the answer lies above 0.

    The answer is empty if "none" is likelier than `none_above`. Otherwise it has the best object,
    even where rivals keep its probability under a half, and for a plural all that are likely.
    """
    nothing = jnp.zeros(odds.shape, bool)
    is_empty = log_likelihood(odds, several, nothing, nothing) > jnp.log(none_above)
    is_best = jnp.arange(odds.shape[1]) == odds.argmax(-1, keepdims=True)
    best = odds.max(-1)
    threshold = jnp.where(
        is_empty, jnp.maximum(best, 0), jnp.where(several > 0, jnp.minimum(best, 0), best)
    )
    return odds - threshold[:, None] + _MARGIN * (is_best & ~is_empty[:, None])


def log_likelihood(
    odds: PerObject, several: PerExpression, referents: Marked, accepted: Marked
) -> PerExpression:
    """Of the set of referents. A single one shares its credit with the `accepted` candidates."""
    count = referents.sum(-1)
    best, any_good = (logsumexp(jnp.where(x, odds, MASKED), -1) for x in (referents, accepted))
    as_singular = jnp.where(count == 0, 0, jnp.where(count == 1, (best + any_good) / 2, MASKED))
    as_plural = log_sigmoid(jnp.where(referents, odds, -odds)).sum(-1)
    return jnp.logaddexp(
        log_sigmoid(-several) + as_singular - _log_total(odds), log_sigmoid(several) + as_plural
    )


def _log_total(odds: PerObject) -> PerExpression:
    return jnp.logaddexp(0, logsumexp(odds, -1))
