"""A padded batch as the rows of its real entries, so that no wide layer computes padding."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import NamedTuple

from torch import Tensor

from . import boxes


def take(rows: Tensor, index: Tensor) -> Tensor:
    """`rows[index]` for a vector of indices, with a faster gradient."""
    return rows.index_select(0, index)


class Rows:
    """The real entries of a padded array.

    Attributes:
        mask: Which entries are real.
        coordinates: For each axis of the padded array, each row's index along it.
        position: Each real entry's row. Padding gets that of some real one.
    """

    def __init__(self, mask: Tensor) -> None:
        self.mask, self.coordinates = mask, mask.nonzero(as_tuple=True)
        self.position = (mask.flatten().long().cumsum(0) - 1).clamp(min=0).reshape_as(mask)
        self._source = mask.flatten().nonzero(as_tuple=True)[0]

    def pack(self, padded: Tensor) -> Tensor:
        return take(padded.flatten(0, self.mask.dim() - 1), self._source)

    def unpack(self, rows: Tensor) -> Tensor:
        """The rows in their places. Padding is zero."""
        flat = rows.new_zeros(self.mask.flatten().shape[0], *rows.shape[1:])
        flat = flat.index_put_((self._source,), rows)  # a traced `flat[...] =` can fix the size
        return flat.reshape(*self.mask.shape, *rows.shape[1:])


class Repeated(NamedTuple):
    """`rows[index]`, left unbuilt so that a `Linear` projects each row only once."""

    rows: Tensor
    index: Tensor  # type: ignore[assignment]


class Layout:
    """An image has objects and pairs (i, j), which are encoded once for all its expressions.

    Seen from one expression, they are its candidates and candidate pairs. An attribute named
    `a_b` gives, for each row of kind a, the index of its b.
    """

    def __init__(self, inputs: Mapping[str, Tensor], with_pairs: bool) -> None:
        self.batch = batch = SimpleNamespace(**inputs)
        self.image = batch.image_index.long()
        self.objects = objects = Rows(batch.object_mask)
        self.candidates = Rows(take(batch.object_mask, self.image))
        self.phrases = Rows(batch.tokens[:, :, 0] != 0)
        self.tokens = self.phrases.pack(batch.tokens).long()
        self.words = Rows(self.tokens != 0)

        self.features, self.boxes = objects.pack(batch.features), objects.pack(batch.boxes)
        self.locations = objects.pack(boxes.absolute_location(batch.boxes, batch.image_size))
        self.candidate_object = self.candidates.pack(take(objects.position, self.image))
        self.candidate_expression = self.candidates.coordinates[0]
        # [object rows, objects]: the others in an object's image, and the rows of them all
        self.others = objects.pack(boxes.pair_mask(objects.mask))
        self.peers = take(objects.position, objects.coordinates[0])
        if with_pairs:
            self.pairs = Rows(self.others)
            self.pair_i, self.pair_j = self.pairs.coordinates[0], self.pairs.pack(self.peers)
            self.pair_boxes = take(self.boxes, self.pair_i), take(self.boxes, self.pair_j)
            self.candidate_pairs = Rows(take(self.others, self.candidate_object))
            self.candidate_pair_i = self.candidate_pairs.coordinates[0]
            pair = take(self.pairs.position, self.candidate_object)
            self.candidate_pair_pair = self.candidate_pairs.pack(pair)

    def pair_at(self, i: Tensor, j: Tensor) -> Tensor:
        """The rows of the pairs from object rows i to the j-th objects of their images."""
        return take(self.pairs.position.flatten(), i * self.others.shape[1] + j)
