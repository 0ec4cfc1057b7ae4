"""Decoding a picture to upright 8-bit RGB."""

import contextlib
import io
import struct
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from ..errors import MAX_PIXELS, InputError, local_path
from ..values import first_line, opening

# Named one by one because Pillow opens EPS by running it in Ghostscript.
_FORMATS: tuple[str, ...] = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "AVIF")
with contextlib.suppress(ImportError):  # an extra, since its wheels hold code under the GPL
    import pillow_heif

    pillow_heif.register_heif_opener()
    _FORMATS += ("HEIF",)
_TURNS = {  # by EXIF's orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_DECODING_ERRORS = (
    *(OSError, EOFError, SyntaxError, RuntimeError),
    *(ValueError, TypeError, IndexError, struct.error),
)
_NO_RANGE = "its pixels have no known range; save it with 8 or 16 bits"
_BAND_PIXELS = 1 << 20  # converted at a time, since each step of a conversion makes a copy
_WARNING_FILTERS = threading.Lock()


def read_image(
    path: str | Path | bytes, annotated_size: tuple[int, int] | None = None
) -> Image.Image:
    """The picture as a viewer shows it: turned as its EXIF says, and white where transparent.

    Args:
        path: The image file, or its content.
        annotated_size: The width and height that the picture's boxes assume, if known.
    """
    with _opened(path) as stored:
        stored_size = stored.size
        turn, picture = _turn(stored), _rgb(stored)
        stored.close()  # frees its pixels before the turn copies ours
    picture = picture if turn is None else picture.transpose(turn)
    if annotated_size and annotated_size != picture.size:
        turned = " once turned upright as its EXIF says" if picture.size != stored_size else ""
        raise InputError(
            f"{path!s} is {picture.width} x {picture.height}{turned}, "
            f"but is annotated as {annotated_size[0]} x {annotated_size[1]}"
        )
    return picture


def upright_size(path: Path, expected: tuple[int, int]) -> tuple[int, int]:
    """The size that `read_image` would give, from the header where that agrees with `expected`."""
    with _opened(path) as picture:
        # PNG's own method decodes the pixels, in case the EXIF follows them.
        exif = picture.getexif() if picture.size[::-1] == expected else Image.Image.getexif(picture)
        turned = exif.get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        # Pillow gives a TIFF's size upright already.
        return picture.size[::-1] if turned and picture.format != "TIFF" else picture.size


def upright_rgb(picture: Image.Image) -> Image.Image:
    """What `read_image` makes of a picture that is open already."""
    _check_pixels(picture, "the image")
    turn = _turn(picture)
    return _rgb(picture if turn is None else picture.transpose(turn))


def _turn(picture: Image.Image) -> Image.Transpose | None:
    """Pillow's `exif_transpose` writes the other tags anew, and fails on one of a wrong type."""
    picture.load()  # which turns a TIFF, and drops its tag
    return _TURNS.get(picture.getexif().get(ExifTags.Base.Orientation, 1))


@contextlib.contextmanager
def _opened(source: str | Path | bytes) -> Iterator[Image.Image]:
    path = Path("the image") if isinstance(source, bytes) else local_path(source)
    with (
        opening(path),
        io.BytesIO(source) if isinstance(source, bytes) else path.open("rb") as file,
    ):
        try:
            with _WARNING_FILTERS, warnings.catch_warnings():  # our own limit is the lower one
                warnings.simplefilter("ignore", Image.DecompressionBombWarning)
                picture = Image.open(file, formats=_FORMATS)
            _check_pixels(picture, path)
            yield picture
        except Image.UnidentifiedImageError as error:
            hint = "" if "HEIF" in _FORMATS else "; for HEIC, pip install pillow-heif"
            raise InputError(
                f"{path} is corrupt, or none of {', '.join(_FORMATS)}{hint}"
            ) from error
        except Image.DecompressionBombError as error:
            raise InputError(f"{path} has too many pixels; the limit is {MAX_PIXELS:,}") from error
        except _DECODING_ERRORS as error:
            raise InputError(f"cannot decode the image {path}: {first_line(error)}") from error


def _check_pixels(picture: Image.Image, name: str | Path) -> None:
    if picture.width * picture.height > MAX_PIXELS:
        raise InputError(
            f"{name} has {picture.width} x {picture.height} pixels; the limit is {MAX_PIXELS:,}"
        )


def _rgb(picture: Image.Image) -> Image.Image:
    # 32-bit integers may hold 8 bits or 16, and scaling the first as the second would give black.
    if picture.mode == "I" and 0 < picture.getextrema()[1] < 256:  # type: ignore[operator]
        raise ValueError(_NO_RANGE)
    whole, (width, height) = Image.new("RGB", picture.size), picture.size
    rows = max(1, _BAND_PIXELS // max(1, width))
    for top in range(0, height, rows):
        whole.paste(_rgb_band(picture.crop((0, top, width, min(top + rows, height)))), (0, top))
    return whole


def _rgb_band(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith(("I", "F")):  # Pillow would clip these at 255 instead of scaling
        values = np.asarray(picture)
        if picture.mode == "F" or values.min() < 0 or values.max() > 65535:
            raise ValueError(_NO_RANGE)
        if "transparency" in picture.info:  # a PNG may name one of its greys
            values = np.where(values == picture.info["transparency"], 65535, values)
        picture = Image.fromarray(np.round(values / 257).astype(np.uint8))
    if picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    return picture.convert("RGB")
