"""What models are built from: Flax layers that skip padding, and the graphs that they run on.

The layers start from PyTorch's default initialisation, as both papers' releases do.
"""

from refexp_core.layers.feedforward import (
    DEVICE_AXIS,
    MLP,
    BatchNorm,
    Deferred,
    Dropout,
    Linear,
    sum_over_devices,
    unit_length,
)
from refexp_core.layers.graph import ExpressionGraph, Graph, ImageGraph, mask_scores
from refexp_core.layers.phrases import Phrases, WordAttention
from refexp_core.layers.precision import PRECISIONS, einsum, matmul, products_in
from refexp_core.layers.recurrent import BiLSTM, GRUCell
from refexp_core.layers.rows import MASKED, Repeated, Rows, masked_softmax, take

__all__ = [
    "DEVICE_AXIS",
    "MASKED",
    "MLP",
    "PRECISIONS",
    "BatchNorm",
    "BiLSTM",
    "Deferred",
    "Dropout",
    "ExpressionGraph",
    "GRUCell",
    "Graph",
    "ImageGraph",
    "Linear",
    "Phrases",
    "Repeated",
    "Rows",
    "WordAttention",
    "einsum",
    "mask_scores",
    "masked_softmax",
    "matmul",
    "products_in",
    "sum_over_devices",
    "take",
    "unit_length",
]
