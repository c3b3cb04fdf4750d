"""From what a user names to single pictures: folders, videos, and the boxes that come with them."""

import collections
import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image

from emotion_tf.errors import EmotionError, PictureError
from emotion_tf.inference.analysis import Job
from emotion_tf.media import files
from emotion_tf.media.images import PictureInput

Boxes: TypeAlias = Sequence[Sequence[float]] | np.ndarray

MAX_BOXES = 200
_DEFAULT_FPS = 1.0


def is_one(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim != 4  # Four axes are a batch.
    return isinstance(value, str | os.PathLike | bytes | Image.Image)


def is_many_pictures(value: object) -> bool:
    """Whether a path stands for a folder's pictures, or a video's frames."""
    return isinstance(value, str | os.PathLike) and (os.path.isdir(value) or files.is_video(os.fspath(value)))


def expand(
    sources: Iterable[PictureInput], skipped: collections.Counter[str], videos: bool = False
) -> Iterator[PictureInput]:
    """Replaces each folder by the pictures in it, and counts its other files in `skipped`."""
    for source in sources:
        if not is_one(source):
            raise EmotionError(f"expected a path, bytes, a Pillow image or an RGB array; got {type(source).__name__}")
        if isinstance(source, str | os.PathLike) and os.path.isdir(source):
            yield from files.pictures_in(os.fspath(source), skipped, videos)
        else:
            yield source


def of(
    sources: Iterable[PictureInput], boxes: Mapping[str, np.ndarray] | None = None, fps: float | None = None
) -> Iterator[Job]:
    """`boxes` are by absolute path. A job's `origin` counts the sources."""
    for origin, source in enumerate(sources):
        path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
        given = None if boxes is None or path is None else boxes.get(os.path.abspath(path))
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
    if len(found) > MAX_BOXES:
        raise EmotionError(f"a picture takes at most {MAX_BOXES} boxes; got {len(found)}")
    return found


def read_boxes(file: Path) -> dict[str, np.ndarray]:
    """By path as written, or joined to the file's own folder where only that exists."""
    found: dict[str, np.ndarray] = {}
    with file.open(encoding="utf-8-sig", errors="surrogateescape") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    fields = json.loads(line)
                    path, beside = fields["path"], os.path.join(file.parent, fields["path"])
                    path = beside if os.path.exists(beside) and not os.path.exists(path) else path
                    if path in found:
                        raise EmotionError(f"{path} comes twice: put all its boxes on one line")
                    found[path] = checked_boxes(fields["boxes"])
            except (ValueError, KeyError, TypeError, RecursionError) as error:
                example = '{"path": "a.jpg", "boxes": [[x1, y1, x2, y2]]}'
                raise EmotionError(f"{file}, line {number}: expected {example}; got {line.strip()!r:.200}") from error
            except EmotionError as error:
                raise EmotionError(f"{file}, line {number}: {error}") from error
    return found


def by_absolute_path(boxes: Mapping[str, Boxes]) -> dict[str, np.ndarray]:
    return {os.path.abspath(path): checked_boxes(each) for path, each in boxes.items()}
