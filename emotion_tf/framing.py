"""How a picture becomes a network's square of pixels."""

import dataclasses

import numpy as np
from PIL import Image

FACE_SIDE = 48
PORTRAIT_SIDE = 112


@dataclasses.dataclass(frozen=True)
class Framing:
    """How a network takes a picture: squeezed into a square, or its centre cut out.

    A `face` is first made grey and 48 pixels a side, like FER-2013's, so that any crop meets what was trained on.
    A network with `portrait` takes a person's face upright and in colour, in place of that grey crop.
    """

    size: int
    crop: bool = False
    face: bool = False
    # Cached features are found by the repr, and this changes no picture's pixels.
    portrait: bool = dataclasses.field(default=False, repr=False)

    def pixels(self, image: Image.Image) -> np.ndarray:
        """The network's uint8 input, of shape (size, size, 3)."""
        if self.face:
            small = image.convert("L").resize((FACE_SIDE, FACE_SIDE), Image.Resampling.BILINEAR, self.box(image.size))
            image = small.convert("RGB")
        return np.asarray(image.resize((self.size, self.size), Image.Resampling.BILINEAR, self.box(image.size)))

    def box(self, picture_size: tuple[int, int]) -> tuple[float, float, float, float]:
        """The part of a picture that the network sees."""
        width, height = picture_size
        left, top = (max(width - height, 0) / 2, max(height - width, 0) / 2) if self.crop else (0, 0)
        return left, top, width - left, height - top
