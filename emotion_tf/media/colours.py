"""Other colour spaces to sRGB: by an ICC profile, or by the codes of ITU-T H.273 that videos and newer pictures use."""

import functools
import io
import threading
from typing import NamedTuple

import numpy as np
from PIL import ImageCms, ImageFilter

_BT709, _SRGB = 1, 13
# Linear, PQ and HLG; BT.2020, DCI-P3 and Display P3. Players show the other common codes as if they were sRGB.
_OTHER_TRANSFERS, _WIDE_PRIMARIES = (8, 16, 18), (9, 11, 12)
_TABLE_SIDE = 65
_one_at_a_time = threading.Lock()


class Codes(NamedTuple):
    primaries: int
    transfer: int

    @property
    def is_hdr(self) -> bool:
        return self.transfer in _OTHER_TRANSFERS


def table_for(codes: Codes | None) -> ImageFilter.Color3DLUT | None:
    """A filter that gives sRGB, or None where there is nothing to convert."""
    if not codes or (codes.primaries not in _WIDE_PRIMARIES and not codes.is_hdr):
        return None
    with _one_at_a_time:
        return _table(
            codes.primaries if codes.primaries in _WIDE_PRIMARIES else _BT709,
            codes.transfer if codes.is_hdr else _SRGB,
        )


@functools.cache
def _table(primaries: int, transfer: int) -> ImageFilter.Color3DLUT:
    """FFmpeg takes seconds to set up for each size of picture, so it converts a grid of colours, once."""
    import av

    steps = np.linspace(0, 65535, _TABLE_SIDE).round().astype(np.uint16)
    grid = np.stack(np.meshgrid(steps, steps, steps, indexing="ij")[::-1], axis=-1)  # Red changes fastest.
    frame = av.VideoFrame.from_ndarray(grid.reshape(_TABLE_SIDE, -1, 3), "rgb48le")
    frame.color_primaries, frame.color_trc = primaries, transfer
    converted = frame.reformat(dst_color_primaries=_BT709, dst_color_trc=_SRGB).to_ndarray()
    return ImageFilter.Color3DLUT(_TABLE_SIDE, converted.ravel() / np.float32(65535))


@functools.lru_cache(maxsize=16)
def transform_for(profile: bytes, cmyk: bool) -> ImageCms.ImageCmsTransform | None:
    """None where there is nothing to convert. Like a browser, it ignores a profile that does not fit."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if "srgb" in ImageCms.getProfileDescription(source).lower():
            return None
        return ImageCms.buildTransform(
            source,
            ImageCms.createProfile("sRGB"),
            "CMYK" if cmyk else "RGB",
            "RGB",
            flags=ImageCms.Flags.NOCACHE,  # The cache is not safe across threads.
        )
    except (OSError, ImageCms.PyCMSError):
        return None
