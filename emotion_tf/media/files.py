"""Finding the pictures and videos in folders."""

import collections
import contextlib
import os
from collections.abc import Iterator

from emotion_tf.media import images

PICTURE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".avif"),
    *(".heic", ".heif", ".hif", ".tif", ".tiff", ".bmp", ".gif"),
)
VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi"),
    *(".mpg", ".mpeg", ".mts", ".m2ts", ".wmv", ".flv", ".ogv"),
    *(".qt", ".3g2", ".f4v", ".asf", ".divx", ".vob", ".m2t", ".mxf", ".ts"),
)
# TypeScript has these names too.
_SHARED_SUFFIXES = (".ts", ".mts")
OTHER_FILE, VIDEO = "other file", "video"


def is_video(path: str) -> bool:
    name = path.lower()
    if not name.endswith(VIDEO_SUFFIXES) or not os.path.isfile(path) or images.has_picture_header(path):
        return False
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return not name.endswith(_SHARED_SUFFIXES) or b"\0" in file.read(4096)
    return True  # Decoding it then reports the cause.


def pictures_in(
    folder: str, skipped: collections.Counter[str], videos: bool = False, above: tuple[str, ...] = ()
) -> Iterator[str]:
    """The pictures at any depth, sorted by name. Counts other files in `skipped`."""
    real_path = os.path.realpath(folder)
    if real_path in above:  # A link back to a folder that is being searched.
        return
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        yield folder  # Decoding it then reports the cause, like that of any unreadable file.
        return
    for name in names:
        path = os.path.join(folder, name)
        if os.path.isdir(path):
            yield from pictures_in(path, skipped, videos, (*above, real_path))
        elif _is_picture(path, name.lower()) or (videos and is_video(path) and not name.startswith("._")):
            yield path
        else:
            skipped[OTHER_FILE] += 1


def _is_picture(path: str, name: str) -> bool:
    named_like_one = name.endswith(PICTURE_SUFFIXES) and not name.startswith("._")  # macOS's sidecars.
    if not os.path.isfile(path):
        return named_like_one and not os.path.exists(path)  # A broken link is an error; a pipe is not.
    return named_like_one or (not name.endswith(images.RAW_SUFFIXES) and images.has_picture_header(path))
