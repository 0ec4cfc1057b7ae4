"""The layout of what the encoder `siglip_owlvit` writes and the model `open_logic` reads.

An object in a scene without pictures has only the first `CLASSES` numbers.
"""

from typing import Any, NamedTuple

CLASSES, SIGLIP, OWLVIT, QUALITY = 80, 768, 512, 4
OBJECT_SIZE = CLASSES + SIGLIP + OWLVIT + QUALITY
EVIDENCE = 11  # the numbers that say how well a phrase fits a box


class ObjectParts(NamedTuple):
    classes: Any  # the probability of each of COCO's classes; the rest is that of no class
    embedding: Any  # SigLIP 2's unit embedding of the box, and then OWL-ViT's
    quality: Any  # how much the box looks like one whole object


def split_object(rows: Any) -> ObjectParts:
    return ObjectParts(rows[..., :CLASSES], rows[..., CLASSES:-QUALITY], rows[..., -QUALITY:])
