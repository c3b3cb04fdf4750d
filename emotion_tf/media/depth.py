"""Which value is white, in pictures of more than eight bits. Their files seldom say."""

import re

import numpy as np
from PIL import ExifTags, Image

from emotion_tf.errors import PictureError

_SAMPLED_SIDE = 512
# A few hot or dead pixels must not decide the range.
_PERCENTILES = (0.1, 99.9)


def white_level(image: Image.Image) -> int:
    """Call it before the pixels are loaded. Cameras put 10 to 14 bits into 16, and that would pass for a dark scene."""
    deep_colour = bool(re.search(r";16[BLN]", str(getattr(image, "tile", ""))))
    if not (deep_colour or image.mode.startswith(("I", "F"))):
        return 255
    if getattr(image, "tag_v2", {}).get(ExifTags.Base.BitsPerSample) == (12,):
        return 4095
    image.load()
    size = (min(image.width, _SAMPLED_SIDE), min(image.height, _SAMPLED_SIDE))
    values = np.asarray(image.resize(size, Image.Resampling.NEAREST), np.float32)
    values = np.nan_to_num(values[..., :3] if values.ndim == 3 else values)
    low, high = np.percentile(values, _PERCENTILES)
    if image.mode in ("I", "F"):
        for least, white in ((0, 1), (64, 255), (16384, 65535)):
            if least <= high <= 2 * white and low >= -white / 4:
                return white
    else:
        # Of colour, Pillow keeps the high bytes. An editor's export has a profile, and 8 bits widen by 257.
        white = 65535 if image.mode.startswith("I") else 255
        finished = image.mode == "CMYK" or {"icc_profile", "srgb"} & image.info.keys()
        if high >= white / 4 or finished or not (values % 257).any():
            return white
        low, high = low * 65535 / white, high * 65535 / white
    raise PictureError(
        f"the picture's range is unclear: its values run from about {low:.5g} to {high:.5g}, and the file does not say "
        "which is white. Save it with 8 bits, or scaled to fill 16",
        "unclear range",
    )
