import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, PngImagePlugin

from emotion_tf.errors import PictureError
from emotion_tf.framing import Framing
from emotion_tf.media import images
from tests import pictures
from tests.media import hdr

PHOTO = Image.open(pictures.TEMPLE).resize((96, 64))
FORMATS = ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF"]
# How the stored pixels lie under each orientation, from the EXIF standard's rows and columns.
STORED = {
    1: lambda a: a,
    2: lambda a: a[:, ::-1],
    3: lambda a: a[::-1, ::-1],
    4: lambda a: a[::-1],
    5: lambda a: a.swapaxes(0, 1),
    6: lambda a: a[:, ::-1].swapaxes(0, 1),
    7: lambda a: a[::-1, ::-1].swapaxes(0, 1),
    8: lambda a: a[::-1].swapaxes(0, 1),
}


@pytest.fixture(autouse=True, scope="module")
def heif_encoder():
    images.decode(pictures.TEMPLE)


def gap(source, expected):
    return np.abs(np.asarray(images.decode(source).image, float) - np.asarray(expected, float)).mean()


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_shows_the_same_picture(kind):
    assert (
        gap(pictures.encoded(PHOTO, kind, quality=95) if kind != "TIFF" else pictures.encoded(PHOTO, kind), PHOTO) < 5
    )


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF"])
@pytest.mark.parametrize("orientation", STORED)
def test_orientations_come_out_upright(kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = Image.fromarray(STORED[orientation](np.asarray(PHOTO)))
    file = pictures.encoded(stored, kind, exif=exif.tobytes())
    picture = images.decode(file)
    assert (picture.width, picture.height) == PHOTO.size
    assert gap(file, PHOTO) < 8
    assert picture.plain_jpeg == (kind == "JPEG" and orientation == 1)


@pytest.mark.parametrize("orientation", STORED)
def test_a_reduced_picture_has_the_very_same_pixels_in_every_orientation(orientation):
    upright, exif = pictures.noise(0, (1351, 901)), Image.Exif()
    exif[0x0112] = orientation
    stored = Image.fromarray(STORED[orientation](np.asarray(upright)))
    assert gap(pictures.encoded(stored, exif=exif, compress_level=0), upright.crop((0, 0, 1350, 900)).reduce(2)) == 0


def test_a_large_rotated_jpeg_reports_its_full_upright_size():
    exif = Image.Exif()
    exif[0x0112] = 6
    picture = images.decode(pictures.encoded(PHOTO.resize((3000, 2000)), "JPEG", exif=exif))
    assert (picture.width, picture.height, picture.image.size) == (2000, 3000, (500, 750))


@pytest.mark.parametrize(("kind", "dtype"), [("PNG", "<u2"), ("TIFF", "<u2"), ("TIFF", ">u2"), ("TIFF", "<i4")])
def test_wide_grey_is_scaled_not_clipped(kind, dtype):
    grey = PHOTO.convert("L")
    wide = Image.fromarray((np.asarray(grey, np.int64) * 257).astype(dtype))
    assert gap(pictures.encoded(wide, kind), grey.convert("RGB")) == 0


def test_float_tiff_runs_from_zero_to_one():
    grey = PHOTO.convert("L")
    assert gap(pictures.encoded(Image.fromarray(np.asarray(grey, "f4") / 255), "TIFF"), grey.convert("RGB")) == 0


@pytest.mark.parametrize(("mode", "kind"), [("CMYK", "JPEG"), ("CMYK", "TIFF"), ("P", "PNG"), ("RGBA", "PNG")])
def test_colour_modes(mode, kind):
    converted = PHOTO.quantize() if mode == "P" else PHOTO.convert(mode)
    assert gap(pictures.encoded(converted, kind), PHOTO) < 6


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparent_pixels_are_white_whatever_lies_under_them(mode):
    clear = Image.new(mode, (8, 8))
    options = {"transparency": 0} if mode == "P" else {}
    assert gap(pictures.encoded(clear, **options), Image.new("RGB", (8, 8), "white")) == 0


def test_a_colour_profile_is_applied():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    # A profile whose red primary is blue, and the other way round.
    swapped = profile.replace(b"rXYZ", b"temp").replace(b"bXYZ", b"rXYZ").replace(b"temp", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "swap".encode("utf-16-be"))
    stored = Image.fromarray(np.asarray(PHOTO)[..., ::-1])
    assert gap(pictures.encoded(stored, icc_profile=swapped), PHOTO) < 1
    assert gap(pictures.encoded(PHOTO, icc_profile=b"not a profile"), PHOTO) == 0


@pytest.mark.parametrize("kind", FORMATS)
def test_a_file_cut_short_is_an_error(kind):
    whole = pictures.encoded(Image.open(pictures.TEMPLE), kind)
    with pytest.raises(PictureError, match="cut short"):
        images.decode(whole[: len(whole) * 2 // 3])


@pytest.mark.parametrize(
    ("source", "cause"),
    [(b"", "empty"), (b"hello", "not a picture"), ("no/such.jpg", "no such file"), (np.zeros((4, 4, 3)), "uint8")],
)
def test_errors_name_the_cause(source, cause):
    with pytest.raises(PictureError, match=cause):
        images.decode(source)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [16_000, 60_000])
def test_an_oversized_picture_is_refused_from_its_header(side):
    file = bytearray(pictures.encoded(PHOTO))
    file[16:24] = struct.pack(">II", side, side)
    file[29:33] = struct.pack(">I", zlib.crc32(file[12:29]))
    with pytest.raises(PictureError, match="250 megapixels"):
        images.decode(bytes(file))


def test_a_200_megapixel_photo_is_read():
    picture = images.decode(pictures.encoded(Image.new("L", (16320, 12240), 90), "JPEG"))
    assert (picture.width, picture.height, picture.image.getpixel((5, 5))) == (16320, 12240, (90, 90, 90))


def test_a_callers_image_is_left_as_it_was():
    image = Image.open(io.BytesIO(pictures.encoded(PHOTO.resize((2000, 1000)), "JPEG", comment="mine")))
    images.decode(image)
    assert (image.size, image.info["comment"], image.getpixel((1999, 999)) is not None) == ((2000, 1000), b"mine", True)


@given(st.integers(1, 2000), st.integers(1, 2000), st.sampled_from(["JPEG", "BMP"]))
def test_a_working_picture_decodes_to_itself(width, height, kind):
    once = images.decode(pictures.encoded(PHOTO.resize((width, height), Image.Resampling.NEAREST), kind)).image
    assert images.decode(pictures.encoded(once, "BMP")).image.tobytes() == once.tobytes()


@given(st.sampled_from(FORMATS), st.integers(0, 2**32))
def test_damage_gives_a_picture_or_a_picture_error(kind, seed):
    file, generator = bytearray(pictures.encoded(PHOTO.reduce(4), kind)), np.random.default_rng(seed)
    for position in generator.integers(len(file), size=3):
        file[position] = generator.integers(256)
    try:
        assert images.decode(bytes(file)).image.mode == "RGB"
    except PictureError as error:
        assert error.reason


def test_framing_squeezes_or_crops():
    stripes = Image.fromarray(np.repeat(np.uint8([[0, 100, 200]]), 40, axis=1).repeat(40, axis=0)).convert("RGB")
    assert Framing(6).pixels(stripes)[0, [0, 5], 0].tolist() == [0, 200]
    assert Framing(6, crop=True).pixels(stripes)[0, 1:5, 0].tolist() == [100] * 4


def test_the_size_comes_from_the_header_alone():
    assert images.size_of(pictures.encoded(PHOTO)[:-2000]) == (96, 64)
    with pytest.raises(PictureError, match="not a picture"):
        images.size_of(b"hello")


@pytest.mark.parametrize("size", [(65_536, 1), (1, 65_536)])
def test_each_side_has_a_limit(size):
    with pytest.raises(PictureError, match="65535 a side"):
        images.decode(pictures.encoded(Image.new("L", size)))


def test_an_open_file_is_read_whole_and_left_open():
    PHOTO.save(file := io.BytesIO(), "PNG")
    assert gap(file, PHOTO) == gap(file, PHOTO) == 0


def test_an_array_with_one_channel_is_grey():
    grey = PHOTO.convert("L")
    assert gap(np.asarray(grey)[..., None], grey.convert("RGB")) == 0


@pytest.mark.parametrize("kind", ["AVIF", "HEIF", "PNG"])
@pytest.mark.parametrize("transfer", [16, 18])
def test_hdr_pictures_show_as_the_ordinary_one(kind, transfer):
    stored = Image.fromarray(np.uint8(hdr.signal_of(PHOTO, transfer) * 255 + 0.5))
    (chunks := PngImagePlugin.PngInfo()).add(b"cICP", bytes([9, transfer, 0, 1]))
    options = {"pnginfo": chunks, "color_primaries": 9, "transfer_characteristics": transfer}
    file = pictures.encoded(stored, kind, quality=100, chroma=444, subsampling="4:4:4", **options)
    if kind == "AVIF":
        start = file.index(b"colrnclx") + 8
        file = file[:start] + struct.pack(">HH", 9, transfer) + file[start + 4 :]
    assert gap(file, PHOTO) < 6 < gap(stored, PHOTO) / 2


def test_an_avif_is_cropped_and_then_turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    file = pictures.encoded(PHOTO, "AVIF", quality=100, subsampling="4:4:4", icc_profile=b"x" * 28, exif=exif)
    # The stand-in profile has the length of a crop: 40 by 20, with its centre 10 to the right and 6 up.
    file = file.replace(b"colrprof" + b"x" * 28, b"clap" + struct.pack(">8i", 40, 1, 20, 1, 10, 1, -12, 2))
    links = file.index(b"ipma") + 15
    file = (
        file[:links] + bytes(x | 0x80 for x in file[links : links + file[links - 1]]) + file[links + file[links - 1] :]
    )
    picture = images.decode(file)
    assert (picture.width, picture.height) == (20, 40)
    assert gap(file, PHOTO.crop((38, 16, 78, 36)).rotate(-90, expand=True)) < 2


def deep(values, suffix):
    return cv2.imencode(suffix, values if values.ndim == 2 else values[..., ::-1])[1].tobytes()


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_fewer_bits_kept_in_sixteen_are_not_taken_for_darkness(suffix, mode):
    values = np.asarray(PHOTO.convert(mode), np.uint16)
    assert gap(deep(values * 257, suffix), PHOTO.convert(mode).convert("RGB")) == 0
    for bits in (10, 12, 14):
        (stored := values << (bits - 8))[0, 0] = 65535
        with pytest.raises(PictureError, match="range is unclear"):
            images.decode(deep(stored, suffix))


def test_a_dark_picture_that_was_widened_stays_dark():
    dark = PHOTO.convert("L").point(lambda value: value // 8)
    assert gap(deep(np.asarray(dark, np.uint16) * 257, ".png"), dark.convert("RGB")) == 0


@pytest.mark.parametrize("white", [1, 255, 65535])
def test_a_few_hot_pixels_do_not_darken_a_float_picture(white):
    values = np.asarray(grey := PHOTO.convert("L"), "f4") * (white / 255)
    values[0, :3] = 300 * white, np.inf, np.nan
    assert gap(pictures.encoded(Image.fromarray(values), "TIFF"), grey.convert("RGB")) < 0.2


@pytest.mark.parametrize(("low", "high"), [(0, 10), (0, 4095), (-1, 1), (0, 1e7)])
def test_other_float_ranges_are_unclear(low, high):
    values = low + np.asarray(PHOTO.convert("L"), "f4") * ((high - low) / 255)
    with pytest.raises(PictureError, match="range is unclear"):
        images.decode(pictures.encoded(Image.fromarray(values), "TIFF"))


def test_an_unsupported_tiff_says_what_it_holds_and_counts_as_a_picture(tmp_path):
    (tmp_path / "scan").write_bytes(deep(np.ones((8, 8, 4), "f4"), ".tif"))
    with pytest.raises(PictureError, match="unsupported: 4 channels of 32-bit floating-point"):
        images.decode(tmp_path / "scan")
    assert images.has_picture_header(str(tmp_path / "scan"))


def test_a_camera_raw_file_is_not_scored_by_its_thumbnail(tmp_path):
    PHOTO.save(tmp_path / "shot.NEF", "TIFF")
    with pytest.raises(PictureError, match="camera raw"):
        images.decode(tmp_path / "shot.NEF")
