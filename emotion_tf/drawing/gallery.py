"""The folder that `--draw` fills: a drawing for each picture, and for each video another video and a timeline."""

import array
import collections
import itertools
import math
import os
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

from emotion_tf.drawing.artist import Artist
from emotion_tf.errors import EmotionError
from emotion_tf.inference.analysis import Analysis
from emotion_tf.labels import DIMENSIONS
from emotion_tf.media import files
from emotion_tf.results import Prediction
from emotion_tf.system import atomic

_MAX_NAME_BYTES = 255
_TIMELINE, _PLOTTED_LINES = ".timeline.png", 8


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


class Timeline:
    """Scores and ratings over time; for people, the mean of those in each frame. It keeps a few numbers a frame."""

    def __init__(self) -> None:
        self._times = array.array("d")
        self._panels: dict[str, dict[str, array.array[float]]] = collections.defaultdict(dict)

    def add(self, prediction: Prediction) -> None:
        self._times.append(prediction.timestamp or 0)
        for who, answers in (("picture", [prediction]), ("people", prediction.people or [])):
            ratings = [
                {name: x for name in DIMENSIONS if (x := getattr(answer, name)) is not None} for answer in answers
            ]
            for what, rows in (("scores", [answer.scores or {} for answer in answers]), ("ratings", ratings)):
                for name in rows[0] if rows else ():
                    line = self._padded(self._panels[f"{who}: {what}"].setdefault(name, array.array("f")))
                    line[-1] = statistics.fmean(row[name] for row in rows)

    def _padded(self, line: "array.array[float]") -> "array.array[float]":
        line.extend([math.nan] * (len(self._times) - len(line)))
        return line

    def save(self, path: Path) -> None:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(10, 2.4 * max(len(self._panels), 1)), layout="constrained")
        axes = figure.subplots(max(len(self._panels), 1), sharex=True, squeeze=False)[:, 0]
        for panel, (title, lines) in zip(axes, self._panels.items(), strict=False):
            for name in sorted(lines, key=lambda name: -max(filter(math.isfinite, lines[name])))[:_PLOTTED_LINES]:
                panel.plot(self._times, self._padded(lines[name]), ".-", label=f" {name}")
            panel.set_title(title, loc="left")
            for text in panel.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small").get_texts():
                text.set_parse_math(False)
        axes[-1].set_xlabel("seconds")
        figure.savefig(path, format="png", dpi=100)
