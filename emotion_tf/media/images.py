"""From a picture as people save it to the upright sRGB pixels that training and prediction share."""

import contextlib
import dataclasses
import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TypeAlias

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from emotion_tf.errors import PictureError
from emotion_tf.media import colours, depth, headers, memory

PictureInput: TypeAlias = str | os.PathLike[str] | bytes | BinaryIO | Image.Image | np.ndarray

# Part of every cache key: raise it when a picture that records hold would decode to other pixels.
PIXELS_VERSION = 1
MAX_PIXELS = 250_000_000
# JPEG's own limit. A narrow picture is not reduced, so its length alone decides the memory that it takes.
MAX_SIDE = 65_535
# Larger pictures shrink by a whole factor towards this short side, twice what the networks take.
WORKING_SIDE = 448
# The same for cutting out people, who may fill little of a picture.
DETAIL_SIDE = 896
# Camera raw files pass for TIFF, but only their thumbnails would be read.
RAW_SUFFIXES = (".arw", ".cr2", ".dng", ".nef", ".nrw", ".orf", ".pef", ".rw2", ".srw")

_STRIP_PIXELS = 1 << 20
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclasses.dataclass(frozen=True)
class Picture:
    """A decoded picture. `width` and `height` are its full, upright size; `image` may be smaller."""

    image: Image.Image
    width: int
    height: int
    # Whether any JPEG decoder, knowing nothing of EXIF or profiles, would show the same picture.
    plain_jpeg: bool


_budget = memory.PixelBudget(30_000_000)


def decode(source: PictureInput, side: int = WORKING_SIDE) -> Picture:
    """Reads a path, encoded bytes, an open file, a Pillow image or a uint8 array. Raises `PictureError`."""
    with contextlib.ExitStack() as stack:
        image = stack.enter_context(_opened(source))
        full_size = image.size
        if image is not source:
            image.draft(None, (side, side))
        with _budget.reserve(image.width * image.height):
            picture = _working_picture(image, full_size, side)
            stack.close()  # Frees the full-size pixels before the next large picture starts.
            return picture


def size_of(source: PictureInput) -> tuple[int, int]:
    """The width and height that the header states, before any turn. Raises `PictureError`."""
    with _opened(source) as image:
        return image.size


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise explain(Image.DecompressionBombError(), "picture")
    if max(width, height) > MAX_SIDE:
        raise PictureError(f"the picture is {width} by {height}, over the limit of {MAX_SIDE} a side", "too large")


def contents(file: BinaryIO) -> bytes:
    """All of an open file, wherever its position is: one that has just been written stands at its end."""
    if isinstance(file, io.TextIOBase):
        raise PictureError('the file is open as text: open it with "rb"', "unreadable")
    with contextlib.suppress(OSError, AttributeError):  # A pipe or a download has no start to go back to.
        file.seek(0)
    return file.read()


@contextlib.contextmanager
def _opened(source: PictureInput) -> Iterator[Image.Image]:
    """The picture with its pixels still unread. Whatever fails in the block becomes a `PictureError`."""
    kind = "picture"
    try:
        with contextlib.ExitStack() as stack:
            if isinstance(source, np.ndarray):
                image = _from_array(source)
            elif isinstance(source, Image.Image):
                image = source
            else:
                file = stack.enter_context(_as_file(source))
                image = stack.enter_context(contextlib.closing(headers.open_picture(file, MAX_PIXELS)))
            kind = image.format or kind
            check_size(*image.size)
            yield image
    except PictureError:
        raise
    except Exception as error:  # Decoders fail on damaged files with errors of every type.
        raise explain(error, kind) from error


def has_picture_header(path: str) -> bool:
    """Whether a file is a picture, whatever its name."""
    try:
        with Path(path).open("rb") as file:
            headers.open_picture(file, MAX_PIXELS)
    except Exception as error:
        return isinstance(error, Image.DecompressionBombError) or getattr(error, "reason", "") == headers.UNSUPPORTED
    return True


def explain(error: Exception, kind: str) -> PictureError:
    if isinstance(error, Image.DecompressionBombError | Image.DecompressionBombWarning):
        return PictureError(f"the picture is over the limit of {MAX_PIXELS // 1_000_000} megapixels", "too large")
    if isinstance(error, FileNotFoundError):
        return PictureError("no such file", "missing")
    if isinstance(error, OSError) and error.strerror:
        return PictureError(f"the file cannot be read: {error.strerror}", "unreadable")
    if isinstance(error, UnidentifiedImageError):
        return PictureError(
            "not a picture in a known format (JPEG, PNG, WebP, AVIF, HEIC, TIFF, BMP, GIF), "
            "or its header is damaged or cut short",
            "not a picture",
        )
    if isinstance(error, EOFError) or "truncated" in str(error).lower():
        return PictureError(f"the {kind} is cut short", "cut short")
    return PictureError(f"the {kind} is damaged or cut short: {str(error).strip()}")


def _as_file(source: str | os.PathLike[str] | bytes | BinaryIO) -> BinaryIO:
    if isinstance(source, str | os.PathLike):
        if Path(source).suffix.lower() in RAW_SUFFIXES:
            raise PictureError("camera raw files are unsupported: export it as a JPEG", headers.UNSUPPORTED)
        return Path(source).open("rb")
    return io.BytesIO(source if isinstance(source, bytes) else contents(source))


def _from_array(array: np.ndarray) -> Image.Image:
    if array.dtype != np.uint8 or not array.size or array.ndim < 2 or array.shape[2:] not in ((), (1,), (3,), (4,)):
        raise PictureError(f"expected a uint8 array of shape (height, width, 3), got {array.dtype} {array.shape}")
    return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)


def _working_picture(image: Image.Image, full_size: tuple[int, int], side: int) -> Picture:
    white = depth.white_level(image)
    image.load()  # TIFF turns itself upright here, and drops the tag.
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    turn = _UPRIGHT.get(orientation)
    to_srgb = colours.transform_for(image.info.get("icc_profile") or b"", image.mode == "CMYK")
    codes = image.info.get(headers.CODES)
    if codes and codes.is_hdr:  # A profile beside such codes is only a stand-in, for older viewers.
        to_srgb = None
    table = None if to_srgb else colours.table_for(codes)
    plain_jpeg = image.format in ("JPEG", "MPO") and image.mode != "CMYK" and turn is None and not to_srgb

    if crop := image.info.get(headers.CROP):
        image = image.crop(crop)
        full_size = image.size
    image = _shrunk(image, side, white, from_right=orientation in (2, 3, 7, 8), from_bottom=orientation in (3, 4, 6, 7))
    if turn is not None:
        image = image.transpose(turn)
    if image.mode != "CMYK" or not to_srgb:
        image = image.convert("RGB")
    if to_srgb:
        image = to_srgb.apply(image)
    if table:
        image = image.filter(table)
    image.info = {}
    width, height = reversed(full_size) if orientation in (5, 6, 7, 8) else full_size
    return Picture(image, width, height, plain_jpeg)


def _shrunk(image: Image.Image, side: int, white: int, from_right: bool, from_bottom: bool) -> Image.Image:
    """Opaque, 8-bit and reduced, made strip by strip so that no second full-size copy exists.

    Whole cells are counted from the corner that will be the top left, so every orientation gives the same pixels.
    """
    factor = max(min(image.size) // side, 1)
    (width, spare_x), (height, spare_y) = (divmod(length, factor) for length in image.size)
    left, top = spare_x * from_right, spare_y * from_bottom
    rows = max(_STRIP_PIXELS // (image.width * factor), 1)
    shrunk = Image.new("CMYK" if image.mode == "CMYK" else "RGB", (width, height))
    for row in range(0, height, rows):
        box = (left, top + row * factor, left + width * factor, top + min(row + rows, height) * factor)
        shrunk.paste(_opaque_8_bit(image.crop(box), white).reduce(factor), (0, row))
    return shrunk


def _opaque_8_bit(image: Image.Image, white: int) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        # Pillow's own conversion clips at 255, which turns 16-bit grey white.
        return image.convert("F").point(lambda value: value * (255 / white) + 0.5).convert("L")
    if image.has_transparency_data:
        layer, paper = image.convert("RGBA"), Image.new("RGB", image.size, "white")
        paper.paste(layer, mask=layer)
        return paper
    return image if image.mode in ("RGB", "L", "CMYK") else image.convert("RGB")
