"""A batch's objects and pairs as rows, and how those rows refer to one another."""

from functools import cached_property

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from refexp_core import boxes
from refexp_core.batch import Batch, pair_mask
from refexp_core.layers.masking import MASKED
from refexp_core.layers.rows import Rows, take


class Layout:
    """An image has objects and pairs (i, j), which are encoded once for all its expressions.

    Seen from one expression, they are its candidates and candidate pairs. A property named
    `a_b` gives, for each row of kind a, the index of its b.
    """

    def __init__(self, batch: Batch) -> None:
        self.batch = batch

    def _rows(self, name: str, mask: Array) -> Rows:
        return Rows(mask, self.batch.packing and getattr(self.batch.packing, name))

    def per_expression(self, per_image: Array) -> Array:
        return jnp.asarray(per_image)[self.batch.image_index]

    @cached_property
    def objects(self) -> Rows:
        return self._rows("objects", jnp.asarray(self.batch.object_mask))

    @cached_property
    def pairs(self) -> Rows:
        return self._rows("pairs", pair_mask(self.objects.mask))

    @cached_property
    def candidates(self) -> Rows:
        mask = self.per_expression(self.objects.mask) & self.batch.expression_mask[:, None]
        return self._rows("candidates", mask)

    @cached_property
    def candidate_pairs(self) -> Rows:
        return self._rows("candidate_pairs", pair_mask(self.candidates.mask))

    @cached_property
    def step_pairs(self) -> Rows:
        """For each candidate pair, the steps of its expression that compare objects."""
        assert self.batch.steps is not None
        pairs = self.candidate_pairs
        comparing = take(self.batch.steps.compares_objects(), pairs.coordinate(0))
        return self._rows("step_pairs", comparing & pairs.real[:, None])

    @cached_property
    def features(self) -> Float[Array, "object_rows size"]:
        return self.objects.pack(self.batch.features)

    @cached_property
    def boxes(self) -> Float[Array, "object_rows 4"]:
        return self.objects.pack(self.batch.boxes)

    @cached_property
    def locations(self) -> Float[Array, "object_rows 5"]:
        size = jnp.asarray(self.batch.image_size)[self.objects.coordinate(0)]
        return boxes.absolute_location(self.boxes, size)

    @cached_property
    def pair_i(self) -> Int[Array, " pair_rows"]:
        return self.objects.position[self.pairs.coordinate(0), self.pairs.coordinate(1)]

    @cached_property
    def pair_j(self) -> Int[Array, " pair_rows"]:
        return self.objects.position[self.pairs.coordinate(0), self.pairs.coordinate(2)]

    @cached_property
    def pair_reverse(self) -> Int[Array, " pair_rows"]:
        return self.pairs.pack(self.pairs.position.mT)

    @cached_property
    def pair_boxes(self) -> tuple[Float[Array, "pair_rows 4"], Float[Array, "pair_rows 4"]]:
        return take(self.boxes, self.pair_i), take(self.boxes, self.pair_j)

    @cached_property
    def candidate_object(self) -> Int[Array, " candidate_rows"]:
        return self.candidates.pack(self.per_expression(self.objects.position))

    @cached_property
    def candidate_pair_pair(self) -> Int[Array, " candidate_pair_rows"]:
        expression, i, j = map(self.candidate_pairs.coordinate, range(3))
        return self.pairs.position[jnp.asarray(self.batch.image_index)[expression], i, j]

    @cached_property
    def candidate_pair_i(self) -> Int[Array, " candidate_pair_rows"]:
        expression, i = map(self.candidate_pairs.coordinate, range(2))
        return self.candidates.position[expression, i]

    @cached_property
    def candidate_pair_j(self) -> Int[Array, " candidate_pair_rows"]:
        expression, j = map(self.candidate_pairs.coordinate, (0, 2))
        return self.candidates.position[expression, j]

    def mask_scores(self, scores: Float[Array, "expressions objects"]) -> Array:
        return jnp.where(self.candidates.mask, scores, MASKED)
