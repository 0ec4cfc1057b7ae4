"""What every model is to the trainer: a Flax module from a `Batch` to an `Output`."""

from typing import ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from refexp_core.batch import Batch
from refexp_core.errors import InputError


class Output(NamedTuple):
    """A model's answer and its reasoning. Padded objects have the score and logit `MASKED`."""

    scores: Float[Array, "expressions objects"]  # as the model's paper defines them
    logits: Float[Array, "expressions objects"]  # what the loss and the probabilities are made of
    maps: dict[str, Float[Array, "expressions ..."]]  # every attention map, by name


class Model(nn.Module):
    """Subclasses add their sizes as fields, which the `model` section of a config sets.

    Attributes:
        vocabulary_size: The number of token ids. Training sets it.
        phrasing: How an expression becomes phrases: a name in `text.phrasing`.
    """

    vocabulary_size: int = 0
    phrasing: str = "sentence"

    phrasings: ClassVar[tuple[str, ...]] = ("sentence", "mganet_release")  # those it can read
    uses_pairs: ClassVar[bool] = False  # whether it reads the edges between all pairs of objects
    reads_embeddings: ClassVar[bool] = False  # `Batch.phrase_embeddings`, in place of token ids
    learns_without_pictures: ClassVar[bool] = False  # whether it takes `train.mix_labels`
    # The axes of each of `Output.maps` after the first, by which a prediction cuts off the padding:
    # objects, steps, length, neighbours, or _ for an axis that is never padded.
    map_axes: ClassVar[dict[str, str]] = {}

    def __post_init__(self) -> None:
        self.require("phrasing", self.phrasings)
        super().__post_init__()

    @nn.nowrap
    def require(self, field: str, choices: tuple[str, ...]) -> None:
        if getattr(self, field) not in choices:
            raise InputError(
                f"model.{field} is {getattr(self, field)!r}; choose from {', '.join(choices)}"
            )

    def __call__(self, batch: Batch, *, train: bool = False, explain: bool = False) -> Output:
        """`explain` asks for the maps that cost extra work too."""
        raise NotImplementedError

    @property
    def answers_with_sets(self) -> bool:
        """Whether each logit stands alone, so that an answer can be several objects or none."""
        return False

    @property
    def rules(self) -> tuple[str, ...]:
        """The `text.constructions` that it can execute. A run keeps those it was trained on."""
        return ()

    @nn.nowrap
    def feature_offsets(self, layer: str, feature_size: int) -> tuple[int, ...]:
        """Where the objects' features begin among the inputs of a layer that reads them."""
        return (0,)

    @nn.nowrap
    def loss(self, output: Output, batch: Batch) -> Float[Array, " expressions"]:
        """Cross-entropy over the objects: MGA-Net's equation 13 and SGMN's equation 9."""
        return -jnp.where(batch.referents, jax.nn.log_softmax(output.logits), 0).sum(-1)
