"""From a source to its records: written to a folder or to the cache, or read in place."""

import contextlib
import dataclasses
import hashlib
import io
import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from emotion_tf.cache import location
from emotion_tf.data import census, leases
from emotion_tf.data.records import FORMAT_VERSION, SUMMARY, Records
from emotion_tf.data.unwritten import UnwrittenRecords
from emotion_tf.errors import EmotionError
from emotion_tf.labels import Target, fold
from emotion_tf.system import atomic
from emotion_tf.system.progress import log
from emotion_tf.tfrecords import layouts, splits, survey
from emotion_tf.tfrecords.options import USE_FLAGS, Groups, SourceOptions, path_and_flags

# Up to this many rows, checking a source again is quicker than importing TensorFlow to store it.
_FEW_ROWS = 3000


def prepare(layout: str, source: Path, path: Path, options: SourceOptions, overwrite: bool = False) -> Records:
    """Writes a source's records to `path`, unless those there were made from the very same data."""
    with atomic.locked(path):
        return _prepare(layout, source, path, options, overwrite)


def _prepare(layout: str, source: Path, path: Path, options: SourceOptions, overwrite: bool) -> Records:
    existing = Records.open(path) if (path / SUMMARY).exists() else None
    ours = {SUMMARY, Path(existing.dataset).parts[0]} if existing else set()
    if path.exists() and (not path.is_dir() or set(os.listdir(path)) - ours):
        raise EmotionError(f"{path} already holds something other than records: choose another folder")
    surveyed = _survey(layout, source, options)
    if existing and not overwrite:
        if existing.fingerprint == surveyed.fingerprint:
            return existing
        raise EmotionError(f"{path} holds records of other pictures, labels or settings: --overwrite replaces them")
    return _write(layout, surveyed, path)


def open_or_prepare(data: str | Path, options: SourceOptions, for_training: bool = True) -> Records:
    """Records as they are, or a source's records from the cache, made afresh if the source has changed.

    `data` may end in flags of its own, as `PATH::flag=value`, which override `options`. A small source that is
    not `for_training` is not written at all.
    """
    path, flags = path_and_flags(data)
    options = options.with_flags(flags)
    if not (path / SUMMARY).exists():
        layout = layouts.layout_of(path)
        surveyed = _survey(layout, path, options)
        few = not for_training and len(surveyed.listing.examples) <= _FEW_ROWS
        records = _unwritten(surveyed) if few else _cached(layout, surveyed, path, options)
    elif idle := [name for name in flags if name not in USE_FLAGS]:
        raise EmotionError(f"{path} is prepared already, so {', '.join(idle)} cannot apply: give that to `prepare`")
    else:
        records = Records.open(path)
    records = dataclasses.replace(records, weight=options.weight, targets=_grouped(records, options.class_groups, path))
    log.info("%s", records.describe())
    return records


def _unwritten(surveyed: survey.Survey) -> Records:
    spool = tempfile.TemporaryDirectory(prefix="emotion-tf-")
    entries = surveyed.entries(Path(spool.name))
    return UnwrittenRecords(Path(spool.name), "", **_summary(surveyed, entries), entries=entries, spool=spool)


def _cached(layout: str, surveyed: survey.Survey, source: Path, options: SourceOptions) -> Records:
    slot = location.writable("records") / hashlib.sha256(ascii((source.resolve(), options)).encode()).hexdigest()[:24]
    slot.mkdir(mode=0o700, exist_ok=True)  # It will hold copies of the user's pictures.
    path = slot / f"{surveyed.fingerprint[:24]}.{FORMAT_VERSION}"
    with atomic.locked(slot, wait=True):
        records = Records.open(path) if (path / SUMMARY).exists() else _write(layout, surveyed, path)
        records = dataclasses.replace(records, root=os.path.abspath(surveyed.listing.root), lease=leases.Lease(path))
        leases.remove_unleased(slot)
    return records


def _grouped(records: Records, groups: Groups, source: Path) -> tuple[Target, ...]:
    """The targets, with `groups` on the first that has all the classes named."""
    named = {fold(name) for name, _ in groups}
    own = next((target for target in records.targets if named <= set(map(fold, target.classes))), None)
    if groups and not own:
        classes = [name for target in records.targets for name in target.classes]
        lacking = ", ".join(sorted(named - set(map(fold, classes)))) or "them in one target"
        raise EmotionError(
            f"--class_groups names classes, but {source} lacks {lacking}: it has {', '.join(classes[:40])}"
        )
    return tuple(dataclasses.replace(target, groups=groups) if target is own else target for target in records.targets)


def _survey(layout: str, source: Path, options: SourceOptions) -> survey.Survey:
    listing = layouts.read(layout, source, options)
    log.info("%s", "\n  ".join([f"Reading {source} as {layout}", *listing.notes]))
    return survey.Survey(listing, options.fractions)


def _write(layout: str, surveyed: survey.Survey, path: Path) -> Records:
    import tensorflow_datasets as tfds

    from emotion_tf.tfrecords import builders

    with atomic.staged(path, alone=True) as scratch:
        scratch.mkdir()
        builder = builders.BUILDERS[layout](source=surveyed, data_dir=scratch)
        with contextlib.redirect_stdout(io.StringIO()):  # It prints the scratch folder's name.
            builder.download_and_prepare(download_config=tfds.download.DownloadConfig(try_download_gcs=False))
        shutil.rmtree(scratch / "downloads", ignore_errors=True)
        dataset = Path(builder.data_dir).relative_to(scratch).as_posix()
        records = Records(path, dataset, **_summary(surveyed, builder.entries))
        fields = {"format_version": FORMAT_VERSION, **dataclasses.asdict(records)}
        del fields["path"], fields["weight"], fields["lease"]
        (scratch / SUMMARY).write_text(json.dumps(fields, indent=1))
    return records


def _summary(surveyed: survey.Survey, entries: list[survey.Entry]) -> dict[str, Any]:
    every = {split: [x for own in entries if own.split == split for x in own.examples] for split in splits.SPLITS}
    examples, targets = {split: own for split, own in every.items() if own}, surveyed.listing.targets
    return {
        "fingerprint": surveyed.fingerprint,
        "targets": targets,
        "sizes": {split: len(own) for split, own in examples.items()},
        "official": any(entry.examples[0].split for entry in entries),
        "skipped": dict(surveyed.skipped),
        "identical": survey.count_identical(entries),
        "people": surveyed.listing.has_people,
        "remarks": dict(+surveyed.remarks),
        "voted": tuple(target.name for target in surveyed.listing.voted),
        "agreement": census.agreements(targets, examples),
        "counts": census.class_counts(targets, examples),
        "ranges": census.ranges(targets, examples),
        "root": os.path.abspath(surveyed.listing.root),
    }
