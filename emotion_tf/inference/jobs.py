"""From what a user names to single pictures: folders, videos, and the boxes that come with them."""

import collections
import io
import json
import math
import os
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, TypeAlias, cast

import numpy as np
from PIL import Image

from emotion_tf.errors import EmotionError, PictureError
from emotion_tf.inference.analysis import Job
from emotion_tf.media import files, images
from emotion_tf.media.images import PictureInput

Boxes: TypeAlias = Sequence[Sequence[float]] | np.ndarray

MAX_BOXES = 200
_DEFAULT_FPS = 1.0


def is_one(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim != 4 and value.dtype.kind not in "UTO"  # Four axes are a batch, and text is paths.
    return isinstance(value, str | os.PathLike | bytes | Image.Image) or hasattr(value, "read")


def is_many_pictures(value: object) -> bool:
    """Whether it stands for a folder's pictures, or a video's frames."""
    value = _video_behind(value) or value
    return isinstance(value, str | os.PathLike) and (os.path.isdir(value) or files.is_video(os.fspath(value)))


def _video_behind(value: object) -> str | None:
    """The path of an open video, since videos are told by their names."""
    name = value.name if isinstance(value, io.BufferedReader | io.FileIO) else None
    return name if isinstance(name, str) and files.is_video(name) else None


def expand(
    sources: Iterable[PictureInput], skipped: collections.Counter[str], videos: bool = False
) -> Iterator[PictureInput]:
    """Replaces each folder by the pictures in it, and counts its other files in `skipped`."""
    for source in sources:
        if not is_one(source):
            raise EmotionError(
                f"expected a path, bytes, an open file, a Pillow image or an RGB array; got {type(source).__name__}"
            )
        if isinstance(source, str | os.PathLike) and os.path.isdir(source):
            yield from files.pictures_in(os.fspath(source), skipped, videos)
        elif hasattr(
            source, "read"
        ):  # Now, while it is open: a picture with people is decoded twice, on other threads.
            yield _video_behind(source) or images.contents(cast(BinaryIO, source))
        else:
            yield str(source) if isinstance(source, str) else source  # NumPy has a str of its own.


def of(
    sources: Iterable[PictureInput], boxes: Mapping[str, np.ndarray] | None = None, fps: float | None = None
) -> Iterator[Job]:
    """`boxes` are by absolute path. A job's `origin` counts the sources."""
    for origin, source in enumerate(sources):
        path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
        given = None if boxes is None or path is None else boxes.get(_key(path))
        if boxes is not None and given is None:
            yield Job(PictureError("no boxes are given for it"), path, origin=origin)
        elif path and files.is_video(path):
            from emotion_tf.media import video

            try:
                for timestamp, picture in video.frames(path, fps or _DEFAULT_FPS):
                    yield Job(picture, path, timestamp, given, origin=origin)
            except PictureError as error:
                yield Job(error, path, origin=origin)
        else:
            yield Job(source, path, boxes=given, origin=origin)


def check_fps(fps: float | None) -> None:
    if fps is not None and not 0 < fps < math.inf:
        raise EmotionError(f"expected fps above zero; got {fps}")


def checked_boxes(boxes: object) -> np.ndarray:
    try:
        found = np.array(boxes, float)
    except (ValueError, TypeError, OverflowError):
        found = np.array(np.nan)
    if found.shape == (0,):
        return found.reshape(0, 4)
    if found.shape[1:] != (4,) or not np.isfinite(found).all() or (found[:, 2:] <= found[:, :2]).any():
        raise EmotionError(f"expected boxes as [[x1, y1, x2, y2], ...], with x1 < x2 and y1 < y2; got {boxes!r:.200}")
    if (tiny := (found[:, 2:] - found[:, :2] < 1).any(axis=1) | (found <= 1).all(axis=1)).any():
        raise EmotionError(
            f"the box {found[tiny][0].tolist()} is a pixel or less across: boxes are in pixels, not in fractions"
        )
    if len(found) > MAX_BOXES:
        raise EmotionError(f"a picture takes at most {MAX_BOXES} boxes; got {len(found)}")
    return found


def text_of(file: io.BufferedReader) -> io.TextIOWrapper:
    """In UTF-8, or in UTF-16 as PowerShell writes. File names in neither keep their bytes."""
    return io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]), errors="surrogateescape")


def listed_paths(file: io.BufferedReader) -> Iterator[str]:
    """A list's lines, less the empty ones."""
    with text_of(file) as lines:
        yield from filter(None, (line.rstrip("\n") for line in lines))


def read_boxes(file: Path) -> dict[str, np.ndarray]:
    """By path as written, or joined to the file's own folder where only that exists."""
    found: dict[str, np.ndarray] = {}
    seen = set()
    with file.open("rb") as content, text_of(content) as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    fields = json.loads(line)
                    path = _existing(fields["path"], file.parent)
                    if _key(path) in seen:
                        raise EmotionError(f"{path} comes twice: put all its boxes on one line")
                    seen.add(_key(path))
                    found[path] = checked_boxes(fields["boxes"])
            except (ValueError, KeyError, TypeError, RecursionError) as error:
                example = '{"path": "a.jpg", "boxes": [[x1, y1, x2, y2]]}'
                raise EmotionError(f"{file}, line {number}: expected {example}; got {line.strip()!r:.200}") from error
            except EmotionError as error:
                raise EmotionError(f"{file}, line {number}: {error}") from error
    return found


def by_absolute_path(boxes: Mapping[str, Boxes]) -> dict[str, np.ndarray]:
    return {_key(path): checked_boxes(each) for path, each in boxes.items()}


def _key(path: str) -> str:
    return unicodedata.normalize("NFC", os.path.abspath(path))


def _existing(path: str, folder: Path) -> str:
    """A path that was written on Windows or macOS may spell its slashes or its accents otherwise."""
    spellings = [path, *(unicodedata.normalize(form, path).replace("\\", "/") for form in ("NFC", "NFD"))]
    return next(filter(os.path.isfile, [*spellings, *(os.path.join(folder, each) for each in spellings)]), path)
