"""What the server takes on, so that no request can cost more than a stated amount."""

import dataclasses

from emotion_tf.errors import EmotionError, PictureError

MAX_PICTURES = 64
MAX_WORDS = 100


class BadRequest(EmotionError):
    """The client can mend it."""


@dataclasses.dataclass(frozen=True)
class Limits:
    """The binary's flags of the same names say what each field does."""

    max_megabytes: int = 32
    # A WebP file of a few bytes can state any size, and decodes to several bytes a pixel. This admits 64 MP phones.
    max_megapixels: int = 65
    max_frames: int = 600
    queue: int = 64

    @property
    def body_bytes(self) -> int:
        return self.max_megabytes << 20

    def check_size(self, width: int, height: int) -> None:
        if width * height > self.max_megapixels * 1_000_000:
            limit = f"this server's limit of {self.max_megapixels} megapixels (--max_megapixels)"
            raise PictureError(f"the picture is {width} by {height}, over {limit}", "too large")

    def check_frames(self, count: int, timestamp: float) -> None:
        if count > self.max_frames:
            limit = f"this server scores {self.max_frames} frames a request (--max_frames)"
            raise PictureError(f"the video is left out from {timestamp:.1f} seconds on: {limit}", "too large")
