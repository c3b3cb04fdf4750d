"""A video's frames as upright pictures, and pictures as a video."""

import contextlib
import fractions
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

import av
from PIL import Image

from emotion_tf.errors import PictureError
from emotion_tf.media import images

# Containers that hold their own frames. FFmpeg's playlists would open whatever files and addresses they name.
_CONTAINERS = "mov,matroska,avi,mpeg,mpegts,asf,flv,ogg"
# A video is cut short if it ends this long before the length that it states.
_MISSING_SECONDS = 1.0
_MILLISECOND = fractions.Fraction(1, 1000)


def frames(source: str | BinaryIO, fps: float) -> Iterator[tuple[float, images.Picture]]:
    """The first frame of each 1/fps of a second, with its time from the start. Raises `PictureError`."""
    try:
        with contextlib.ExitStack() as stack:
            file = stack.enter_context(open(source, "rb")) if isinstance(source, str) else source
            file.seek(0)
            video = stack.enter_context(av.open(file, "r", container_options={"format_whitelist": _CONTAINERS}))
            if not video.streams.video:
                raise PictureError("the file has no video track")
            yield from _sampled(video, fps)
    except av.FFmpegError as error:
        raise PictureError(f"the video is damaged, cut short or in an unknown format: {error.strerror}") from error
    except OSError as error:
        raise images.explain(error, "video") from error


def _sampled(video: av.container.InputContainer, fps: float) -> Iterator[tuple[float, images.Picture]]:
    stream = video.streams.video[0]
    images.check_size(stream.width, stream.height)
    gap, start, end, slot = 1 / float(stream.guessed_rate or 25), None, 0.0, -1
    for frame in video.decode(stream):
        start = (frame.time or 0.0) if start is None else start
        time = end if frame.time is None else frame.time - start
        end = time + (float(frame.duration * frame.time_base) if frame.duration and frame.time_base else gap)
        if (own := math.floor(time * fps + 1e-3)) > slot:
            slot = own
            yield round(time, 3), _upright(frame, float(stream.sample_aspect_ratio or 1))
    stated = float(stream.duration * stream.time_base) if stream.duration and stream.time_base else 0
    if slot < 0 or end < stated - _MISSING_SECONDS:
        raise PictureError(f"the video is cut short at {end:.1f} seconds", "cut short")


def _upright(frame: av.VideoFrame, pixel_aspect: float) -> images.Picture:
    width, height = max(round(frame.width * pixel_aspect), 1), frame.height
    scale = min(images.DETAIL_SIDE / min(width, height), 1)
    image = frame.to_image(width=round(width * scale), height=round(height * scale), interpolation="AREA")
    turns = round(frame.rotation / 90) % 4
    width, height = (height, width) if turns % 2 else (width, height)
    return images.Picture(image.rotate(90 * turns, expand=True) if turns else image, width, height, plain_jpeg=False)


@contextlib.contextmanager
def writing(path: Path) -> Iterator[Callable[[Image.Image, float], None]]:
    """Yields a function that adds a frame at a time in seconds. The file is H.264 in MP4, as browsers play it."""
    with path.open("wb") as file, av.open(file, "w", "mp4") as video:
        stream = video.add_stream("libx264", options={"preset": "veryfast", "tune": "zerolatency"})
        stream.time_base = stream.codec_context.time_base = _MILLISECOND
        last = -1

        def add(image: Image.Image, seconds: float) -> None:
            nonlocal last
            if last < 0:
                stream.width, stream.height = (side + side % 2 for side in image.size)
            frame = av.VideoFrame.from_image(image)
            frame.pts = last = max(round(seconds * 1000), last + 1)
            frame.time_base = _MILLISECOND
            video.mux(stream.encode(frame))

        yield add
        video.mux(stream.encode())
