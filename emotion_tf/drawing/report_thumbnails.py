"""Small copies of pictures, as data URLs. The more there are, the smaller, so that their sum stays bounded."""

import base64
import io
import math

from PIL import Image

_TOTAL_PIXELS, _LARGEST_SIDE, _SMALLEST_SIDE = 110_000_000, 900, 64
# What a thumbnail may cost for each pixel of its square. Few photos need more; noise would take five times that.
_BYTES_A_PIXEL = 0.2
_QUALITY = 60


def side_for(count: int) -> int:
    """The long side of each of so many."""
    return min(max(math.isqrt(_TOTAL_PIXELS // max(count, 1)), _SMALLEST_SIDE), _LARGEST_SIDE)


def thumbnail(image: Image.Image, side: int) -> str:
    allowed, image = side * side * _BYTES_A_PIXEL, image.copy()
    while True:
        image.thumbnail((side, side))
        image.save(file := io.BytesIO(), "WEBP", quality=_QUALITY, method=2)
        if file.tell() <= allowed:
            return f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"
        side = max(image.size) * 4 // 5
