"""The Optax optimiser that a config's `train` section describes."""

from collections.abc import Iterable, Mapping
from typing import Any

import jax
import optax
from flax import traverse_util
from ml_collections import ConfigDict

from refexp_core.errors import InputError

OPTIMIZERS = {
    "adam": lambda recipe: optax.scale_by_adam(recipe.beta1, recipe.beta2),
    "lion": lambda recipe: optax.scale_by_lion(recipe.beta1, recipe.beta2),
    "sgd": lambda recipe: optax.trace(recipe.beta1),
}


def make_schedule(recipe: ConfigDict, peak: Any, total_steps: Any) -> optax.Schedule:
    """The rate after so many steps. `peak` and `total_steps` may be traced."""
    warmup = optax.linear_schedule(1 / (recipe.warmup_steps + 1), 1, recipe.warmup_steps or 1)
    decay = optax.cosine_decay_schedule(1, 1, alpha=0 if recipe.schedule == "cosine" else 1)
    return lambda step: peak * warmup(step) * decay(step / total_steps)


def make_optimizer(recipe: ConfigDict, params: Any, rate: Any) -> optax.GradientTransformation:
    """Clipping, the optimiser and decoupled weight decay, with each part at its own rate."""

    def at(multiple: float) -> optax.GradientTransformation:
        if not multiple:
            return optax.set_to_zero()
        return optax.chain(
            optax.clip(recipe.clip_value) if recipe.clip_value else optax.identity(),
            OPTIMIZERS[recipe.optimizer](recipe),
            optax.add_decayed_weights(recipe.weight_decay, mask=_matrices),
            optax.scale_by_learning_rate(multiple * rate),
        )

    multiples = rate_multiples(recipe, params)
    transforms = {f"rate {value}": at(value) for value in jax.tree.leaves(multiples)}
    return optax.partition(transforms, jax.tree.map(lambda value: f"rate {value}", multiples))


def rate_multiples(recipe: ConfigDict, tree: Any) -> Any:
    """For each variable, the multiple of the rate that its innermost named part has."""
    named = dict(_named_parts(recipe))

    def multiple(path: Any, _: Any) -> float:
        parts = (".".join(path[:end]) for end in range(len(path), 0, -1))
        return next((named[part] for part in parts if part in named), 1.0)

    return traverse_util.path_aware_map(multiple, tree)


def check_parts(recipe: ConfigDict, params: Mapping[str, Any]) -> None:
    """Refuses a part that the model lacks, which would otherwise train as if it were not named."""
    paths = traverse_util.flatten_dict(params)
    parts = {".".join(path[:end]) for path in paths for end in range(1, len(path) + 1)}
    for name, _ in _named_parts(recipe):
        if name not in parts:
            known = ", ".join(sorted(part for part in parts if part.count(".") <= name.count(".")))
            raise InputError(f"the model has no part {name!r}; its parts are {known}")
    if not any(jax.tree.leaves(rate_multiples(recipe, params))):
        raise InputError("train.freeze leaves nothing to train")


def _named_parts(recipe: ConfigDict) -> Iterable[tuple[str, float]]:
    for entry in recipe.part_rates:
        name, _, text = entry.partition("=")
        try:
            multiple = float(text)
        except ValueError:
            multiple = -1
        if not 0 <= multiple < float("inf"):
            raise InputError(f"train.part_rates has {entry!r}; write PART=MULTIPLE, as in look=0.1")
        yield name.strip(), multiple
    yield from ((name, 0.0) for name in recipe.freeze)


def _matrices(params: Any) -> Any:
    """Biases and scales do not decay."""
    return jax.tree.map(lambda weight: weight.ndim > 1, params)
