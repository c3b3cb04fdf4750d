"""Finds and fetches pictures and runs through Apache Beam's file systems. A local path is used where it lies."""

import collections
import glob
import hashlib
import io
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import BinaryIO, cast

from apache_beam.io.filesystem import CompressionTypes
from apache_beam.io.filesystems import FileSystems

from emotion_tf.cache import location
from emotion_tf.errors import EmotionError, PictureError
from emotion_tf.inference import jobs
from emotion_tf.media import files, images
from emotion_tf.models import stored
from emotion_tf.system import atomic


def is_local(path: str) -> bool:
    return FileSystems.get_scheme(path) is None


def matching(pattern: str, limit: int | None = None) -> list[str]:
    return [file.path for file in FileSystems.match([pattern], [limit])[0].metadata_list]


def named(name: str, videos: bool) -> Iterator[str]:
    """A pattern's matches, a folder's pictures, or the one file that is named."""
    if _is_pattern(name):
        yield from matching(name)
    elif _is_folder(name):
        yield from _wanted(name, videos)
    else:
        yield name


def names_nothing(name: str, videos: bool) -> bool:
    """Whether a pattern or a folder is empty, told without listing all of it."""
    if _is_pattern(name):
        return not matching(name, 1)
    if _is_folder(name):
        return not (any(_wanted(name, videos)) if is_local(name) else matching(f"{glob.escape(name)}**", 1))
    return False


def listed(listing: str, videos: bool) -> Iterator[str]:
    """The files of a list, whose lines are paths and never patterns."""
    with _opened(listing) as content:
        for line in jobs.listed_paths(io.BufferedReader(cast(io.RawIOBase, content))):
            yield from _wanted(line, videos)


def _is_pattern(name: str) -> bool:
    return glob.escape(name) != name and not os.path.exists(name)


def _is_folder(name: str) -> bool:
    return os.path.isdir(name) if is_local(name) else name.endswith("/")


def _wanted(name: str, videos: bool) -> Iterator[str]:
    """As `predict` takes a folder or a list's line. Far files are told by their names, which costs no request."""
    if is_local(name):
        found = map(str, jobs.expand([name], collections.Counter(), videos=True))
        return (path for path in found if videos or not files.is_video(path))
    if not _is_folder(name):
        return iter([name] if videos or not name.lower().endswith(files.VIDEO_SUFFIXES) else [])
    suffixes = files.PICTURE_SUFFIXES + files.VIDEO_SUFFIXES * videos
    return (path for path in matching(f"{glob.escape(name)}**") if path.lower().endswith(suffixes))


def local_copy(path: str, scratch: str) -> str | PictureError:
    """A lost connection is raised instead, so that the runner tries again: it is no fault of the file."""
    if is_local(path):
        return path
    try:
        if not FileSystems.exists(path):
            raise FileNotFoundError
        # Videos are told by their suffixes.
        with tempfile.NamedTemporaryFile(dir=scratch, suffix=PurePosixPath(path).suffix[:8], delete=False) as copy:
            with _opened(path) as content:
                shutil.copyfileobj(content, copy)
            return copy.name
    except (ConnectionError, TimeoutError):
        raise
    except FileNotFoundError as error:
        return images.explain(error, "file")
    except Exception as error:  # Each file system has errors of its own.
        return PictureError(f"the file cannot be read: {error}", "unreadable")


def local_model(model: str) -> str:
    """A far run is copied into the cache, once for each machine."""
    if is_local(model):
        return model
    if not FileSystems.exists(FileSystems.join(model, stored.MANIFEST)):
        raise EmotionError(f"expected a finished run's folder, with a {stored.MANIFEST}; got {model!r}")
    folder = location.writable("runs") / _digest(model)
    with atomic.locked(folder, wait=True):
        if not folder.exists():
            with atomic.staged(folder, alone=True) as scratch:
                _copy_run(model, str(scratch))
                copy = stored.ModelFolder.open(scratch)
                for name in copy.checksums:
                    copy.read(name)  # A run that is still being uploaded must not stay in the cache.
    return str(folder)


def reachable_model(model: str, prefix: str) -> str:
    """Copies a run from this machine to beside the output, which every worker can reach."""
    if not is_local(model) or stored.ModelFolder.open(model).path.parent == stored.SHIPPED:
        return model
    _copy_run(model, folder := f"{prefix}.model-{_digest(model)}")
    return folder


def _digest(run: str) -> str:
    with _opened(FileSystems.join(run, stored.MANIFEST)) as manifest:
        return hashlib.sha256(manifest.read()).hexdigest()[:24]


def _copy_run(run: str, folder: str) -> None:
    for name in stored.FILE_NAMES:
        if FileSystems.exists(source := FileSystems.join(run, name)):
            with _opened(source) as content, FileSystems.create(FileSystems.join(folder, name)) as copy:
                shutil.copyfileobj(content, copy)


def _opened(path: str) -> BinaryIO:
    return FileSystems.open(path, compression_type=CompressionTypes.UNCOMPRESSED)
