"""The folder that `--draw` fills: a drawing for each picture, and for each video another video and a timeline."""

import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from emotion_tf.drawing.artist import Artist
from emotion_tf.drawing.timeline import Timeline
from emotion_tf.errors import EmotionError
from emotion_tf.inference.analysis import Analysis
from emotion_tf.media import files
from emotion_tf.system import atomic

_MAX_NAME_BYTES = 255
_TIMELINE = ".timeline.png"


def destinations(folder: Path, arguments: Sequence[str], paths: Sequence[str], overwrite: bool) -> dict[str, Path]:
    """Where each file's drawing goes: at its own path below the folder that the arguments share."""
    roots = [os.path.abspath(path if os.path.isdir(path) else os.path.dirname(path)) for path in arguments]
    shared, inputs, found = os.path.commonpath(roots), set(map(os.path.realpath, paths)), {}
    for path in paths:
        # The whole name is kept, so that a.png and a.jpg do not collide.
        stem = folder / os.path.relpath(os.path.abspath(path), shared)
        targets = [Path(f"{stem}{suffix}") for suffix in ((".mp4", _TIMELINE) if files.is_video(path) else (".jpg",))]
        for target in targets:
            if len(os.fsencode(target.name)) > _MAX_NAME_BYTES:
                raise EmotionError(f"the drawing's name would be too long: {target}")
            if os.path.realpath(target) in inputs:
                raise EmotionError(f"the drawing {target} would replace one of the pictures: choose another folder")
            if target.exists() and not overwrite:
                raise EmotionError(f"{target} already exists: --overwrite replaces it")
        found[path] = targets[0]
    return found


def drawn(artist: Artist, analyses: Iterator[Analysis], target: Path) -> Iterator[Analysis]:
    """Passes one file's analyses on, and draws them on the way."""
    first = next(analyses)
    if first.job.timestamp is not None and first.image:
        yield from _filmed(artist, itertools.chain([first], analyses), target)
        return
    if first.image:
        with atomic.staged(target) as scratch:
            artist.draw(first).save(scratch, "JPEG", quality=90)
    yield from itertools.chain([first], analyses)


def _filmed(artist: Artist, analyses: Iterator[Analysis], target: Path) -> Iterator[Analysis]:
    from emotion_tf.media import video

    timeline = Timeline()
    with atomic.staged(target) as scratch, video.writing(scratch) as add:
        for analysis in analyses:
            if analysis.image and analysis.job.timestamp is not None:
                add(artist.draw(analysis), analysis.job.timestamp)
                timeline.add(analysis.prediction)
            yield analysis
    with atomic.staged(target.with_suffix(_TIMELINE)) as scratch:
        timeline.save(scratch)
