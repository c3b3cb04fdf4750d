"""Opens a picture's file with Pillow, and takes from its header what Pillow leaves out."""

import contextlib
import functools
from typing import Any, BinaryIO

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, UnidentifiedImageError

from emotion_tf.errors import PictureError
from emotion_tf.media import avif, colours

UNSUPPORTED = "unsupported"
# Keys of our own in an image's `info`.
CODES, CROP = "colour codes", "crop"
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF")


@functools.cache
def _configure_pillow(max_pixels: int) -> None:
    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    # The C library hands blocks this large straight back to the system; smaller ones pile up in each thread.
    Image.core.set_block_size(64 << 20)
    if Image.MAX_IMAGE_PIXELS is not None:  # Pillow's own limit refuses 200-megapixel phones.
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, max_pixels)


def open_picture(file: BinaryIO, max_pixels: int) -> Image.Image:
    _configure_pillow(max_pixels)
    if not file.read(1):
        raise PictureError("the file is empty", "empty")
    try:
        image = Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError as error:
        if cause := _unsupported(file):
            raise PictureError(cause, UNSUPPORTED) from error
        raise
    image.info[CODES], image.info[CROP] = _codes_and_crop(image, file)
    if image.format in ("WEBP", "AVIF"):
        _release_decoder_early(image)
    return image


def _codes_and_crop(image: Any, file: BinaryIO) -> tuple[colours.Codes | None, tuple[int, int, int, int] | None]:
    """What the header states and Pillow does not apply."""
    if heif := image.info.get("nclx_profile"):
        return colours.Codes(heif["color_primaries"], heif["transfer_characteristics"]), None
    if image.format == "AVIF":
        file.seek(0)
        return avif.properties(file.read(), image.size)
    if image.format == "PNG" and image.tile:
        file.seek(0)
        if chunk := file.read(image.tile[0].offset).partition(b"\0\0\0\4cICP")[2]:
            return colours.Codes(chunk[0], chunk[1]), None
    return None, None


def _unsupported(file: BinaryIO) -> str | None:
    """What Pillow has against a file that is plainly a TIFF or an AVIF. `Image.open` keeps that to itself."""
    file.seek(0)
    start = file.read(12)
    file.seek(0)
    if start[4:] == b"ftypavif":
        return "the AVIF's structure is unsupported by libavif, or it is cut short. Save it again, or as a PNG"
    if start[:4] in (b"II*\0", b"MM\0*"):
        with contextlib.suppress(Exception):
            (tags := Image.Exif()).load_from_fp(file)
            bits, names = np.ravel(tags[ExifTags.Base.BitsPerSample]), {2: "signed", 3: "floating-point"}
            kind = names.get(np.ravel(tags.get(ExifTags.Base.SampleFormat, 1))[0], "whole")
            return (
                f"this kind of TIFF is unsupported: {len(bits)} channels of {bits[0]}-bit {kind} numbers, "
                f"with compression {tags.get(ExifTags.Base.Compression, 1)}. Save it as RGB with 8 or 16 bits"
            )
    return None


def _release_decoder_early(image: Any) -> None:
    """These decoders keep up to two full frames for animation, which Pillow would hold beside its own two."""

    def load_prepare() -> None:  # Pillow calls it once the frame is out of the decoder.
        del image.load_prepare
        image._decoder = None
        image.load_prepare()

    image.load_prepare = load_prepare
