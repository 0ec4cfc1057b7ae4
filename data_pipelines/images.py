"""Decoding a picture to upright 8-bit RGB."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from data_pipelines.files import first_line, opening
from refexp_core.errors import InputError

# Named one by one because Pillow opens EPS by running it in Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM")


def read_image(path: str | Path, annotated_size: tuple[int, int] | None = None) -> Image.Image:
    """The picture as a viewer shows it: turned as its EXIF says, and white where transparent.

    Args:
        path: The image file.
        annotated_size: The width and height that the picture's boxes assume, if known.
    """
    with opening(Path(path)), Path(path).open("rb") as file:
        try:
            stored = Image.open(file, formats=_FORMATS)
            picture = upright_rgb(stored)
        except Image.UnidentifiedImageError as error:
            raise InputError(f"{path} is corrupt, or none of {', '.join(_FORMATS)}") from error
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            raise InputError(f"cannot decode the image {path}: {first_line(error)}") from error
    if annotated_size and annotated_size != picture.size:
        turned = " once turned upright as its EXIF says" if picture.size != stored.size else ""
        raise InputError(
            f"{path} is {picture.width} x {picture.height}{turned}, "
            f"but is annotated as {annotated_size[0]} x {annotated_size[1]}"
        )
    return picture


def upright_rgb(picture: Image.Image) -> Image.Image:
    """What `read_image` makes of a picture that is open already."""
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith(("I", "F")):  # Pillow would clip these at 255 instead of scaling
        values = np.asarray(picture)
        if picture.mode == "F" or values.min() < 0 or values.max() > 65535:
            raise ValueError("its pixels have no known range; save it with 8 or 16 bits")
        picture = Image.fromarray(np.round(values / 257).astype(np.uint8))
    if picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    return picture.convert("RGB")
