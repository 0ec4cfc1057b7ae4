"""What a model is given: padded arrays with masks. Plain NumPy, and a pytree to JAX."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from jaxtyping import Bool, Float, Int

    Array = Any  # NumPy's on the host, JAX's on a device


class Steps(NamedTuple):
    """Each expression's language graph, as its leaves and edges in inference order.

    A node's edges are consecutive, and the last real step completes the referent. A field
    after `rank` is None where the run has no rule for it, and then costs nothing.
    """

    mask: Bool[Array, "expressions steps"]
    source: Int[Array, "expressions steps"]  # the step that completed the edge's object; -1: leaf
    continues: Bool[Array, "expressions steps"]  # the step before has the same subject
    identity: Bool[Array, "expressions steps"]  # the subject is the object
    either: Bool[Array, "expressions steps"]  # the subject joins its edges with "or"
    rank: Bool[Array, "expressions steps ranks"]  # the places that the subject's ordinal picks
    negated: Bool[Array, "expressions steps"] | None = None  # the edge must not hold
    anchor: Bool[Array, "expressions steps"] | None = None  # the ordinal starts from the object
    middle: Bool[Array, "expressions steps"] | None = None  # the ordinal starts from the middle
    second: Int[Array, "expressions steps"] | None = None  # as `source`, for a second object

    def compares_objects(self) -> Bool[Array, "expressions steps"]:
        """The steps that look at pairs of objects: those with a relation or an ordinal."""
        return (self.mask & (self.source >= 0) & ~self.identity) | self.rank.any(-1)


# The construction that each optional field of `Steps` serves.
STEP_RULES = {"negated": "negation", "anchor": "anchor", "middle": "middle", "second": "between"}


class Packing(NamedTuple):
    """Where the real entries lie, so that wide layers can skip the padding.

    Each field lists flat indices into the padded array named beside it, and is filled up with
    that array's size. Packing changes the speed alone, never a result.
    """

    objects: Int[Array, " rows"]  # [images, objects]
    pairs: Int[Array, " rows"]  # [images, objects, objects]
    candidates: Int[Array, " rows"]  # [expressions, objects]
    candidate_pairs: Int[Array, " rows"]  # [expressions, objects, objects]
    step_pairs: Int[Array, " rows"]  # [candidate pair rows, steps]
    phrases: Int[Array, " rows"]  # [expressions, phrases]
    lanes: Int[Array, "length lanes"]  # [phrase rows, length]; a lane holds several phrases


class Batch(NamedTuple):
    """One device's images, each held once, and the expressions about them. Padding comes last."""

    features: Float[Array, "images objects size"]
    boxes: Float[Array, "images objects 4"]  # (x, y, w, h) in pixels
    image_size: Float[Array, "images 2"]  # (width, height)
    object_mask: Bool[Array, "images objects"]

    image_index: Int[Array, " expressions"]
    expression_mask: Bool[Array, " expressions"]
    tokens: Int[Array, "expressions phrases length"]  # 0 pads; a whole sentence is one phrase
    attendable: Bool[Array, "expressions phrases length"]  # the tokens that may get attention
    referents: Bool[Array, "expressions objects"]

    steps: Steps | None = None  # for models that follow a language graph
    packing: Packing | None = None  # without it, padding is computed and masked
    # For models that read a text encoder's embeddings. `tokens` lists the same phrases.
    phrase_embeddings: Float[Array, "expressions phrases embedding"] | None = None
    phrase_mask: Bool[Array, "expressions phrases"] | None = None
    # For the phrasing `open`: what the encoder says of each object and phrase.
    evidence: Float[Array, "expressions phrases objects kinds"] | None = None
    # Where candidates overlap, all that count as finding a referent.
    accepted: Bool[Array, "expressions objects"] | None = None


def pair_mask(mask: Bool[Array, "... objects"]) -> Bool[Array, "... objects objects"]:
    """The ordered pairs of two different real objects."""
    # Works on NumPy and JAX arrays alike.
    order = mask.cumsum(-1)
    return mask[..., :, None] & mask[..., None, :] & (order[..., :, None] != order[..., None, :])
