"""The layout of the rows that the encoder `siglip_owlvit` writes and the model `open_logic` reads.

An object in a scene without pictures has only the first `CLASSES` numbers.
"""

from typing import Any, NamedTuple

CLASSES, SIGLIP, OWLVIT = 80, 768, 512
OBJECT_SIZE, PHRASE_SIZE = CLASSES + SIGLIP + OWLVIT + 1, SIGLIP + OWLVIT


class ObjectParts(NamedTuple):
    classes: Any  # the probability of each of COCO's classes; the rest is that of no class
    region: Any  # SigLIP 2's unit embedding of the box
    detection: Any  # its product with a phrase's embedding, plus `bias`, is OWL-ViT's logit
    bias: Any


def split_object(rows: Any) -> ObjectParts:
    end = CLASSES + SIGLIP
    return ObjectParts(
        rows[..., :CLASSES], rows[..., CLASSES:end], rows[..., end:-1], rows[..., -1]
    )


def split_phrase(rows: Any) -> tuple[Any, Any]:
    """SigLIP 2's unit embedding, and OWL-ViT's."""
    return rows[..., :SIGLIP], rows[..., SIGLIP:]
