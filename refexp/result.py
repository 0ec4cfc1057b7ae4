"""A prediction's parts. They lie in `refexp_core`, which exports carry."""

from refexp_core.prediction.result import EncodedImage, Result, softmax

__all__ = ["EncodedImage", "Result", "softmax"]
