"""The layout of the rows that the encoder `siglip_owlvit` writes and the model `open_logic` reads.

An object in a scene without pictures has only the first `CLASSES` numbers.
"""

from typing import Any, NamedTuple

CLASSES, SIGLIP, OWLVIT, NAMES = 80, 768, 512, 260
OBJECT_SIZE = CLASSES + SIGLIP + OWLVIT + NAMES + 1
PHRASE_SIZE = SIGLIP + OWLVIT + NAMES


class ObjectParts(NamedTuple):
    classes: Any  # the probability of each of COCO's classes; the rest is that of no class
    region: Any  # SigLIP 2's unit embedding of the box
    detection: Any  # its product with a phrase's embedding, plus `bias`, is OWL-ViT's logit
    inside: Any  # for each listed name, how far the best logit inside the box exceeds the box's own
    bias: Any


class PhraseParts(NamedTuple):
    siglip: Any  # a unit embedding, like the next
    owlvit: Any
    likeness: Any  # to each listed name, summing to 1


def split_object(rows: Any) -> ObjectParts:
    return ObjectParts._make([*_split(rows, CLASSES, SIGLIP, OWLVIT, NAMES), rows[..., -1]])


def split_phrase(rows: Any) -> PhraseParts:
    return PhraseParts(*_split(rows, SIGLIP, OWLVIT, NAMES))


def _split(rows: Any, *sizes: int) -> list[Any]:
    return [rows[..., sum(sizes[:i]) : sum(sizes[: i + 1])] for i in range(len(sizes))]
