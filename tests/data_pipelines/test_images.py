import numpy as np
import pytest
from PIL import ExifTags, Image

from data_pipelines.images import read_image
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


def test_bad_images_are_named(tmp_path):
    Image.effect_noise((64, 64), 50).save(tmp_path / "cut.jpg")
    truncate(tmp_path / "cut.jpg")
    (tmp_path / "text.png").write_text("not found")
    Image.new("F", (2, 2)).save(tmp_path / "float.tiff")
    for name in ("cut.jpg", "text.png", "float.tiff", "missing.png"):
        with refused(name):
            read_image(tmp_path / name)
