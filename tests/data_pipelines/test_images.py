import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from data_pipelines.images import read_image, upright_rgb, upright_size
from refexp_core.errors import InputError
from tests.data_pipelines.made_up import refused, truncate

ORANGE = Image.new("RGB", (8, 6), (255, 153, 0))


@pytest.mark.parametrize(
    ("picture", "name", "colour"),
    [
        (Image.new("L", (8, 6), 90), "grey.png", (90, 90, 90)),
        (ORANGE.convert("P"), "palette.gif", (255, 153, 0)),
        (ORANGE.convert("RGBA"), "opaque.png", (255, 153, 0)),
        (Image.new("RGBA", (8, 6), (0, 0, 0, 0)), "clear.png", (255, 255, 255)),
        (ORANGE.convert("CMYK"), "print.jpg", (255, 153, 0)),
        (Image.fromarray(np.full((6, 8), 90 * 257, np.uint16)), "deep.png", (90, 90, 90)),
        (Image.fromarray(np.full((6, 8), 90 * 257, np.uint16)), "deep.tiff", (90, 90, 90)),
    ],
)
def test_every_mode_becomes_rgb(tmp_path, picture, name, colour):
    picture.save(tmp_path / name)
    pixels = np.asarray(read_image(tmp_path / name))
    np.testing.assert_allclose(pixels, np.broadcast_to(colour, (6, 8, 3)), atol=2)


def test_exif_turns_the_picture_upright(tmp_path):
    upright = Image.fromarray(np.arange(6 * 8 * 3, dtype=np.uint8).reshape(6, 8, 3))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    upright.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "phone.png", exif=exif)
    np.testing.assert_array_equal(read_image(tmp_path / "phone.png", (8, 6)), upright)
    with refused("phone.png is 8 x 6", "EXIF", "annotated as 6 x 8"):
        read_image(tmp_path / "phone.png", (6, 8))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tiff", "webp"])
@pytest.mark.parametrize("orientation", range(9))
def test_every_orientation_is_turned_as_pillow_turns_it(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.effect_noise((8, 6), 50).convert("RGB").save(path := tmp_path / f"a.{suffix}", exif=exif)
    expected = ImageOps.exif_transpose(Image.open(path))
    np.testing.assert_array_equal(read_image(path), expected)
    np.testing.assert_array_equal(upright_rgb(Image.open(path)), expected)


def test_a_tag_of_a_wrong_type_does_not_stop_the_turn(tmp_path):
    orientation = struct.pack("<HHII", ExifTags.Base.Orientation, 3, 1, 6)
    resolution_as_text = struct.pack("<HHI4s", ExifTags.Base.XResolution, 2, 3, b"72")
    exif = b"Exif\0\0II*\0\x08\0\0\0\x02\0" + orientation + resolution_as_text + bytes(4)
    ORANGE.save(tmp_path / "camera.jpg", exif=exif)
    assert read_image(tmp_path / "camera.jpg").size == (6, 8)


def test_a_transparent_grey_of_16_bits_becomes_white(tmp_path):
    greys = Image.fromarray(np.array([[0, 90 * 257]], np.uint16))
    greys.save(tmp_path / "deep.png", transparency=0)
    assert np.asarray(read_image(tmp_path / "deep.png"))[0, :, 0].tolist() == [255, 90]


@pytest.mark.parametrize("suffix", ["gif", "png", "tiff", "webp"])
def test_an_animation_gives_its_first_frame(tmp_path, suffix):
    later = [Image.new("RGB", ORANGE.size, "blue")]
    ORANGE.save(path := tmp_path / f"a.{suffix}", save_all=True, append_images=later)
    np.testing.assert_allclose(read_image(path).getpixel((0, 0)), (255, 153, 0), atol=4)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tiff", "webp"])
@pytest.mark.parametrize("expected", [(6, 8), (8, 6), (1, 1)])
def test_the_header_gives_the_upright_size(tmp_path, suffix, expected):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    ORANGE.save(path := tmp_path / f"phone.{suffix}", exif=exif)
    assert upright_size(path, expected) == read_image(path).size == (6, 8)


@pytest.mark.parametrize("side", [9_000, 13_000, 50_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side, recwarn):
    ORANGE.save(path := tmp_path / "huge.png")
    small = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + small[24:29]
    path.write_bytes(small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:])
    with refused("huge.png", "the limit is 80,000,000"):
        read_image(path)
    assert not recwarn.list


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_a_large_picture_is_held_twice_at_most(tmp_path):
    Image.new("RGBA", (8660, 5774), (0, 0, 0, 128)).save(tmp_path / "a.png", compress_level=1)
    code = """
import re, sys
from data_pipelines.images import read_image
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
before, picture = peak(), read_image(sys.argv[1])
assert picture.getextrema() == ((127, 127),) * 3
print((peak() - before) / (picture.width * picture.height))
"""
    assert float(subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.png"])) < 10


def test_bad_images_are_named(tmp_path):
    Image.effect_noise((64, 64), 50).save(tmp_path / "cut.jpg")
    truncate(tmp_path / "cut.jpg")
    (tmp_path / "text.png").write_text("not found")
    Image.new("F", (2, 2)).save(tmp_path / "float.tiff")
    ORANGE.save(tiff := tmp_path / "tag.tiff")
    offsets = struct.pack("<H", ExifTags.Base.StripOffsets)
    tiff.write_bytes(tiff.read_bytes().replace(offsets + b"\4\0", offsets + b"\2\0"))  # as text
    for name in ("tag.tiff", "cut.jpg", "text.png", "float.tiff", "missing.png"):
        with refused(name):
            read_image(tmp_path / name)


@pytest.mark.parametrize("suffix", [".avif", ".heic"])
def test_a_phones_picture_is_turned_once_and_a_cut_one_is_named(tmp_path, suffix):
    stored, exif, file = Image.new("RGB", (96, 64), "blue"), Image.Exif(), tmp_path / f"a{suffix}"
    stored.paste("red", (0, 0, 48, 64))
    exif[0x0112] = 6  # a quarter turn clockwise, which brings the left half to the top
    stored.save(file, exif=exif.tobytes(), quality=95)
    picture = read_image(file)
    assert picture.size == upright_size(file, (64, 96)) == (64, 96)
    assert np.argmax(picture.getpixel((32, 10))) == 0 and np.argmax(picture.getpixel((32, 86))) == 2
    file.write_bytes(file.read_bytes()[:-40])
    with pytest.raises(InputError, match=file.name):
        read_image(file)


def test_eight_bits_in_32_are_refused_and_not_read_as_black(tmp_path):
    Image.fromarray(np.full((6, 8), 200, np.int32)).save(tmp_path / "a.tif")
    with pytest.raises(InputError, match="no known range"):
        read_image(tmp_path / "a.tif")
