"""Reading pictures. The code lies in `refexp_core`, which exports carry."""

from refexp_core.vision.images import read_image, upright_rgb, upright_size

__all__ = ["read_image", "upright_rgb", "upright_size"]
