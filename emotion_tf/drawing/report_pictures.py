"""Finds the files that records name, wherever they now are, and gives each record its thumbnail."""

import contextlib
import itertools
import os
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from emotion_tf.drawing import report_thumbnails
from emotion_tf.drawing.report_records import Record, Scored
from emotion_tf.errors import PictureError
from emotion_tf.media import images
from emotion_tf.system import parallel, progress

_FEATURED_SIDE = 480


def parts_of(path: str) -> list[str]:
    """Of a path from any system, since scores travel."""
    return [part for part in path.replace("\\", "/").split("/") if part not in ("", ".")]


def shared_folder(records: Sequence[Record]) -> list[str]:
    levels = zip(*(parts_of(record["path"])[:-1] for record in records), strict=False)
    return [names[0] for names in itertools.takewhile(lambda names: len(set(names)) == 1, levels)]


def add_thumbnails(kept: Sequence[Scored], featured: Sequence[Scored], moved_to: Path | None) -> list[str]:
    """Sets each record's `image`, and returns the paths of the files that gave none. The `featured` are shown large."""
    shown = [scored for scored in kept if "error" not in scored.record]
    side, depth = report_thumbnails.side_for(len(shown)), len(shared_folder([scored.record for scored in shown]))
    files = [list(same) for _, same in itertools.groupby(shown, lambda scored: (scored.record["path"], scored.folder))]

    def illustrate(file: list[Scored]) -> list[Scored]:
        own_side = max(side, _FEATURED_SIDE) if any(file[0] is scored for scored in featured) else side
        for place in _places(file[0], depth, moved_to):
            if os.path.isfile(place):
                with contextlib.suppress(PictureError):
                    _add_from(place, [scored.record for scored in file], own_side)
                if any("image" in scored.record for scored in file):
                    break
        return file

    missing = []
    with progress.bar("Making thumbnails", len(shown)) as bar:
        for file in parallel.ordered_map(illustrate, files, parallel.cores()):
            missing += [file[0].record["path"]] * (not any("image" in scored.record for scored in file))
            bar.update(len(file))
    return missing


def _places(scored: Scored, depth: int, moved_to: Path | None) -> Iterator[Path]:
    """Only folders that every path shares are dropped, so that a/1.jpg can never stand in for b/1.jpg."""
    path, parts = scored.record["path"], parts_of(scored.record["path"])

    def below(folder: Path) -> Iterator[Path]:
        tails = ("/".join(parts[dropped:]) for dropped in range(depth + 1))
        # A copy from macOS may spell its accents otherwise.
        return (
            folder / each for x in tails for each in (x, *(unicodedata.normalize(form, x) for form in ("NFC", "NFD")))
        )

    yield from below(moved_to) if moved_to else ()
    yield from (scored.folder / path, Path(path))
    yield from below(scored.folder)


def _add_from(place: Path, records: list[Record], side: int) -> None:
    by_time = {time: list(same) for time, same in itertools.groupby(sorted(records, key=_time), _time)}
    if "timestamp" in records[0]:
        from emotion_tf.media import video

        pictures = video.frames_at(os.fspath(place), by_time)
    else:
        pictures = iter([(0.0, images.decode(place, side * 3 // 4))])
    for time, picture in pictures:
        for record in by_time[time]:
            size = picture.width, picture.height
            if size != (record.get("width", size[0]), record.get("height", size[1])):
                return  # Another picture has taken the name.
            record.update(width=size[0], height=size[1], image=report_thumbnails.thumbnail(picture.image, side))


def _time(record: Record) -> float:
    return record.get("timestamp", 0.0)
