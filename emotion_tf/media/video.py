"""A video's frames as upright sRGB pictures, and pictures as a video."""

import contextlib
import fractions
import math
import os
import uuid
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import VideoReformatter
from PIL import Image, ImageOps

from emotion_tf.errors import PictureError
from emotion_tf.media import colours, images

# Containers that hold their own frames. FFmpeg's playlists would open whatever files and addresses they name.
_CONTAINERS = "mov,matroska,avi,mpeg,mpegts,asf,flv,ogg,mxf"
# These state no length, and may be joined end to end. FFmpeg too takes a leap of ten seconds in them for a joint.
_STREAMS, _LEAP_SECONDS = ("mpeg", "mpegts", "ogg"), 10.0
# Timestamps and stated lengths are trusted to within this.
_SLACK_SECONDS = 0.5
_ASF_FILE_PROPERTIES = uuid.UUID("8CABDCA1-A947-11CF-8EE4-00C00C205365").bytes_le
_MILLISECOND = fractions.Fraction(1, 1000)


def frames(source: str | BinaryIO, fps: float) -> Iterator[tuple[float, images.Picture]]:
    """The first frame of each 1/fps of a second, with its time from the start. Raises `PictureError`."""
    with _opened(source) as reading:
        slot = -1
        for time, frame in reading.timed_frames():
            if (own := math.floor(time * fps + 1e-3)) > slot:
                slot = own
                yield round(time, 3), reading.picture(frame)
        if slot < 0 or reading.ended_early():
            raise PictureError(f"the video is cut short at {reading.end:.1f} seconds", "cut short")


def frames_at(source: str | BinaryIO, times: Collection[float]) -> Iterator[tuple[float, images.Picture]]:
    """The frames that `frames` gave at those times. It reads no further than the last."""
    wanted = set(times)
    with _opened(source) as reading:
        for time, frame in reading.timed_frames():
            if (time := round(time, 3)) in wanted:
                wanted.remove(time)
                yield time, reading.picture(frame)
            if not wanted:
                return


def size_of(source: str | BinaryIO) -> tuple[int, int]:
    """The width and height that the header states, before any turn. Raises `PictureError`."""
    with _opened(source) as reading:
        return reading.stream.width, reading.stream.height


@contextlib.contextmanager
def _opened(source: str | BinaryIO) -> Iterator["_Reading"]:
    try:
        with open(source, "rb") if isinstance(source, str) else contextlib.nullcontext(source) as file:
            file.seek(0)
            options = {"format_whitelist": _CONTAINERS}
            with av.open(file, "r", container_options=options, metadata_errors="ignore") as video:
                yield _Reading(file, video)
    except av.FFmpegError as error:
        raise PictureError(f"the video is damaged, cut short or in an unknown format: {error.strerror}") from error
    except OSError as error:
        raise images.explain(error, "video") from error


class _Reading:
    """One pass over a container. `end` is where the last frame so far ends, in seconds from the first."""

    def __init__(self, file: BinaryIO, video: InputContainer) -> None:
        stills = Disposition.attached_pic | Disposition.timed_thumbnails
        if not (moving := [stream for stream in video.streams.video if not stream.disposition & stills]):
            raise PictureError("the file has no video track")
        self.stream = max(moving, key=lambda stream: bool(stream.disposition & Disposition.default))
        if not self.stream.codec_context:
            raise PictureError("the video's codec is unsupported", "unsupported")
        images.check_size(self.stream.width, self.stream.height)
        self._file, self._video, self.end = file, video, 0.0
        self._upright: _Upright | None = None
        self._longest_gap = 1 / float(self.stream.guessed_rate or 25)
        self._reached = dict.fromkeys(range(len(video.streams)), 0.0)

    def timed_frames(self) -> Iterator[tuple[float, av.VideoFrame]]:
        usual_gap, start, time = self._longest_gap, None, 0.0
        leap = max(_LEAP_SECONDS, 2 * usual_gap) if self._video.format.name in _STREAMS else math.inf
        for frame in self._decoded():
            self._upright = self._upright or _Upright(self.stream, frame)
            if frame.time is not None and (start is None or not -_SLACK_SECONDS < frame.time - start - time < leap):
                start = frame.time - self.end
            before, time = time, self.end if frame.time is None or start is None else frame.time - start
            self._longest_gap = max(self._longest_gap, time - before)
            self.end = time + (
                float(frame.duration * frame.time_base) if frame.duration and frame.time_base else usual_gap
            )
            yield time, frame

    def picture(self, frame: av.VideoFrame) -> images.Picture:
        assert self._upright
        return self._upright(frame)

    def _decoded(self) -> Iterator[av.VideoFrame]:
        for packet in self._video.demux():
            index, stamp = packet.stream.index, packet.dts if packet.pts is None else packet.pts
            if stamp is not None and packet.time_base:
                reached = float((stamp + (packet.duration or 0)) * packet.time_base)
                self._reached[index] = max(self._reached.get(index, 0), reached)
            if index == self.stream.index:
                try:
                    yield from self.stream.decode(packet)
                except av.FFmpegError:
                    if self.end:  # Else the recording began between key frames.
                        raise

    def ended_early(self) -> bool:
        kind, stream = self._video.format.name.split(",")[0], self.stream
        reached, tick = self._reached[stream.index], stream.time_base or 0
        if kind == "asf":
            return _lacks_bytes(self._file)
        if kind == "mov":
            stated = float(((stream.start_time or 0) + (stream.duration or 0)) * tick)
        elif kind == "avi":  # FFmpeg scales a cut file's duration down, but keeps its count of frames.
            stated = float(stream.frames * tick)
        else:  # The length is the whole file's, and its sound may outlast its picture.
            stated, reached = (self._video.duration or 0) / av.time_base, max(self._reached.values())
        return kind not in _STREAMS and reached < stated - _SLACK_SECONDS - self._longest_gap


def _lacks_bytes(wmv: BinaryIO) -> bool:
    """FFmpeg drops the length that a cut WMV states, so the size in its header has to tell."""
    wmv.seek(0)
    properties = wmv.read(1 << 16).partition(_ASF_FILE_PROPERTIES)[2]
    return wmv.seek(0, os.SEEK_END) < 0.99 * int.from_bytes(properties[24:32], "little")


class _Upright:
    """Makes frames into pictures as a player shows them: stretched, turned, mirrored and in sRGB."""

    def __init__(self, stream: av.VideoStream, first: av.VideoFrame) -> None:
        self._reformatter, self._pixel_aspect = VideoReformatter(), float(stream.sample_aspect_ratio or 1)
        matrix = first.side_data.get("DISPLAYMATRIX")
        # A point (x, y) is shown at (a x + c y, b x + d y).
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        self._sideways = abs(b) > abs(a)
        across, down = (c, b) if self._sideways else (a, d)
        self._turns = [
            *[Image.Transpose.TRANSPOSE] * self._sideways,
            *[Image.Transpose.FLIP_LEFT_RIGHT] * (across < 0),
            *[Image.Transpose.FLIP_TOP_BOTTOM] * (down < 0),
        ]

    def __call__(self, frame: av.VideoFrame) -> images.Picture:
        width, height = max(round(frame.width * self._pixel_aspect), 1), frame.height
        images.check_size(width, height)
        scale = min(images.DETAIL_SIDE / min(width, height), 1)
        small = self._reformatter.reformat(
            frame, round(width * scale), round(height * scale), "rgb24", interpolation="AREA"
        )
        image = Image.fromarray(small.to_ndarray())
        if table := colours.table_for(colours.Codes(frame.color_primaries, frame.color_trc)):
            image = image.filter(table)
        for turn in self._turns:
            image = image.transpose(turn)
        return images.Picture(image, *((height, width) if self._sideways else (width, height)), plain_jpeg=False)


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
            if abs(image.width - stream.width) > 1 or abs(image.height - stream.height) > 1:
                image = ImageOps.pad(image, (stream.width, stream.height), color="white", centering=(0, 0))
            frame = av.VideoFrame.from_image(image)
            frame.pts = last = max(round(seconds * 1000), last + 1)
            frame.time_base = _MILLISECOND
            video.mux(stream.encode(frame))

        yield add
        video.mux(stream.encode())
