"""Scores files into an output and drawings, as `emotion-tf predict` does."""

import collections
import dataclasses
import hashlib
import itertools
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

import emotion_tf
from emotion_tf.bulk import destination
from emotion_tf.drawing import gallery
from emotion_tf.drawing.artist import Artist
from emotion_tf.errors import EmotionError
from emotion_tf.inference import jobs, predictor
from emotion_tf.inference.analysis import Analysis
from emotion_tf.media import files
from emotion_tf.system import parallel, progress


@dataclasses.dataclass(frozen=True)
class Order:
    """The binary's flags of the same names say what each field does."""

    paths: tuple[str, ...]
    files: str | None
    shard: str | None
    model: str
    engine: str
    fast: bool
    people: bool
    boxes: str | None
    labels: tuple[str, ...] | None
    rating_scale: tuple[Any, ...] | None  # Numbers or their text, which the predictor checks.
    fps: float | None
    output: str | None
    overwrite: bool
    resume: bool
    draw: str | None
    explain: bool

    def __post_init__(self) -> None:
        if not (self.paths or self.files or self.boxes):
            raise EmotionError("expected pictures or folders, as in: emotion-tf predict photos/")
        if self.explain and not self.draw:
            raise EmotionError("--explain draws heat maps: name a folder for them with --draw=DIR")
        if self.files not in (None, "-") and not os.path.exists(self.files):
            raise EmotionError(f"the list {self.files} does not exist")
        jobs.check_fps(self.fps)
        destination.check(self.output, self.overwrite, self.resume)


def score(order: Order) -> int:
    """Returns how many files failed."""
    boxes = jobs.read_boxes(Path(order.boxes)) if order.boxes else None
    skipped: collections.Counter[str] = collections.Counter()
    named: Iterable[str] = (
        itertools.chain(order.paths, _listed(order.files)) if order.paths or order.files else boxes or ()
    )
    # A list is scored as it is read, unless something needs the whole of it first.
    streamed = bool(order.files) and not (order.draw or order.resume)
    named = named if streamed else list(named)
    paths = _selected(order, named, skipped, streamed)
    known = None if streamed else list(paths)
    replace = order.overwrite or order.resume
    drawings = gallery.destinations(Path(order.draw), list(named), known, replace) if order.draw and known else {}

    model = predictor.load(order.model, order.engine, order.fast)
    people = order.people or boxes is not None or not model.picture
    timed = bool(order.fps) or any(map(files.is_video, order.paths))
    schema = model.schema(
        order.labels, people, timed, rating_scale=order.rating_scale
    )  # Refuses bad words before the output is touched.
    artist, settings = Artist(model, order.explain, order.labels), _settings(order, model, people, boxes)
    given = None if boxes is None else jobs.by_absolute_path(boxes)

    def each_file(bursts: Iterable[Iterable[str]]) -> Iterator[tuple[str, Iterator[Analysis]]]:
        for burst in bursts:
            work = jobs.of(burst, given, order.fps)
            analyses = model.analyse(work, order.labels, people, detect=boxes is None, rating_scale=order.rating_scale)
            for (_, path), same in itertools.groupby(analyses, lambda each: (each.job.origin, each.job.path)):
                yield path or "", same

    with destination.opened(order.output, schema, settings, order.overwrite, known if order.resume else None) as out:
        todo = paths if known is None else [path for path in known if path not in out.done]
        out.begin()
        total, failed = len(out.done), sum(out.done.values())
        on_screen = order.output in (None, destination.STDOUT) and sys.stdout.isatty()
        with progress.bar("Predicting", len(todo) if isinstance(todo, list) else None, " files", on_screen) as bar:
            for path, same in each_file(parallel.bursts(todo) if streamed else [todo]):
                error = False
                for analysis in gallery.drawn(artist, same, drawings[path]) if drawings else same:
                    out.write(analysis.prediction)
                    error |= bool(analysis.prediction.error)
                out.finish(path, error)
                total, failed = total + 1, failed + error
                bar.update()
    if failed or skipped:
        hint = " (--fps takes in the videos)" if skipped[files.VIDEO] else ""
        progress.log.info(
            "%d scored, %d failed, %d other files skipped%s", total - failed, failed, skipped.total(), hint
        )
    return failed


def _listed(name: str | None) -> Iterator[str]:
    if name:
        file = sys.stdin.fileno() if name == "-" else name
        with open(file, "rb", closefd=name != "-") as content:
            yield from jobs.listed_paths(content)


def _selected(order: Order, named: Iterable[str], skipped: collections.Counter[str], streamed: bool) -> Iterator[str]:
    """This job's files. A shard goes by the path alone, so jobs agree whatever order they find files in."""
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", order.shard or "0/1")
    if not match or int(match[1]) >= int(match[2]):
        raise EmotionError(f"expected --shard=I/N with I from 0 to N - 1; got {order.shard!r}")
    index, count = map(int, match.groups())

    def wanted(path: str) -> bool:
        if not order.fps and path not in order.paths and files.is_video(path):
            skipped[files.VIDEO] += 1
            return False
        return count == 1 or int.from_bytes(hashlib.sha256(os.fsencode(path)).digest()[:8]) % count == index

    found: Iterable[str] = map(str, jobs.expand(named, skipped, videos=True))
    if not streamed:
        found = list(found)
        if not any(order.fps or path in order.paths or not files.is_video(path) for path in found):
            where = ", ".join(filter(None, (*order.paths, order.files, order.boxes)))
            hint = f", and {len(found)} videos, which need --fps" if found else ""
            raise EmotionError(f"no pictures in {where}; skipped {skipped[files.OTHER_FILE]} other files{hint}")
    return filter(wanted, found)


def _settings(
    order: Order, model: predictor.Predictor, people: bool, boxes: Mapping[str, np.ndarray] | None
) -> dict[str, Any]:
    """All that a resumed job must have unchanged, under the names that a refusal gives."""
    folders = [model.model, *([model.people.model] if people else [])]
    listed = None if boxes is None else ascii({path: each.tolist() for path, each in boxes.items()})
    return {
        "model": hashlib.sha256(ascii([(x.manifest, x.checksums) for x in folders]).encode()).hexdigest(),
        "release of emotion-tf": emotion_tf.__version__,
        "face detector": people and model.people.finds_faces,
        "--boxes": listed and hashlib.sha256(listed.encode()).hexdigest(),
        "--rating_scale": order.rating_scale and list(map(float, order.rating_scale)),
        **{
            f"--{name}": getattr(order, name)
            for name in ("engine", "fast", "labels", "fps", "shard", "draw", "explain")
        },
    }
