"""One HTML file that shows a job's scores, with its pictures inside."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from emotion_tf.drawing import report_html, report_pictures, report_records
from emotion_tf.drawing.report_records import Record, Scores
from emotion_tf.drawing.report_selection import Selection
from emotion_tf.errors import EmotionError
from emotion_tf.inference.question import Question
from emotion_tf.inference.schema import Scale
from emotion_tf.labels import DIMENSIONS, RATING_SCALE
from emotion_tf.results import Prediction
from emotion_tf.system import atomic
from emotion_tf.system.progress import log


def report(
    scores: Scores | Iterable[Scores],
    output: str | os.PathLike[str],
    *,
    pictures: str | os.PathLike[str] | None = None,
    title: str | None = None,
    rating_scale: Sequence[float] | None = None,
    overwrite: bool = False,
) -> Path:
    """Writes a report of the JSON lines that `predict` wrote, of several such files, or of predictions.

    `pictures` is the folder that they have moved to. `rating_scale` is the lowest and highest possible valence
    and arousal, for records that state none: with a scale ratings get words such as "pleasant", and without
    one they are compared with each other.
    """
    target, moved_to = Path(output), None if pictures is None else Path(pictures)
    _check(target, moved_to, overwrite)
    scale = Question.of(rating_scale=rating_scale).scale
    sources = [scores] if isinstance(scores, str | os.PathLike | Prediction) else scores
    selection = Selection(report_records.read(sources))
    if not selection.kept:
        raise EmotionError("there are no records to report: the scores are empty")
    notes, records = selection.notes(), [scored.record for scored in selection.kept]
    scales = dict.fromkeys(DIMENSIONS, _stated_scale(records) or scale)
    for note in notes:
        log.warning(note)
    if missing := report_pictures.add_thumbnails(selection.kept, selection.extremes, moved_to):
        files = f"{len(missing):,} file{' was' if len(missing) == 1 else 's were'} missing or changed"
        notes.append(f"{files} when this report was made. The scores are shown without the pictures.")
        log.warning("%s, such as %r. If the pictures have moved, name their folder in --pictures.", files, missing[0])
    folder = _shorten_paths(records)
    data = {
        "title": title or ": ".join(filter(None, ("Emotion report", folder))),
        "records": records,
        "scales": {"picture": scales, "person": scales},
        "notes": notes,
        "totals": selection.totals,
    }
    with atomic.staged(target) as scratch:
        scratch.write_bytes(report_html.page(data).encode())
    return target


def _check(target: Path, moved_to: Path | None, overwrite: bool) -> None:
    if target.suffix.lower() not in (".html", ".htm") or target.is_dir():
        raise EmotionError(f"expected an output file that ends in .html; got {target}")
    if target.exists() and not overwrite:
        raise EmotionError(f"{target} already exists: --overwrite replaces it")
    if moved_to and not moved_to.is_dir():
        raise EmotionError(f"expected the folder that holds the pictures in --pictures; {moved_to} is none")


def _stated_scale(records: Sequence[Record]) -> Scale | None:
    """One that all ratings are on. Those without are in a table's own units, or from a release that gave 1 to 10."""
    stated = set()
    for record in records:
        scale = tuple(record.pop("rating_scale", ()))
        if any(name in answer for answer in (record, *record.get("people", ())) for name in DIMENSIONS):
            stated.add(scale)
    if len(scales := {scale or RATING_SCALE for scale in stated}) > 1:
        listed = " and ".join(",".join(f"{end:g}" for end in scale) for scale in sorted(scales))
        raise EmotionError(f"the scores mix the rating scales {listed}, which cannot be charted together")
    return Question.of(rating_scale=min(stated, default=None) or None).scale


def _shorten_paths(records: Sequence[Record]) -> str:
    """Drops the folders that all paths share, which tell a reader only of the sender's disk. Returns the last."""
    shared = report_pictures.shared_folder(records)
    for record in records:
        record["path"] = "/".join(report_pictures.parts_of(record["path"])[len(shared) :])
    return shared[-1] if shared and shared[-1] != ".." else ""
