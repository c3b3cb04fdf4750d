"""A folder of records: writing one from a source, and streaming it back."""

import contextlib
import dataclasses
import functools
import hashlib
import io
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from emotion_tf.cache import location
from emotion_tf.data import census, leases
from emotion_tf.data.scales import check_scales as check_scales
from emotion_tf.errors import EmotionError
from emotion_tf.labels import Target, fold
from emotion_tf.system import atomic
from emotion_tf.system.progress import log
from emotion_tf.tfrecords import layouts, splits, survey
from emotion_tf.tfrecords.options import USE_FLAGS, Groups, SourceOptions, path_and_flags
from emotion_tf.vectors import Vectors

if TYPE_CHECKING:
    import tensorflow as tf

FORMAT_VERSION = 3
SUMMARY = "records.json"
_BATCH, _WHOLE = 4096, (0.0, 0.0, 1.0, 1.0)
# Up to this many rows, checking a source again is quicker than importing TensorFlow to store it.
_FEW_ROWS = 3000


class Columns(NamedTuple):
    """All but the pictures of one split, with a row for each picture or person. `places` count within a record."""

    paths: np.ndarray
    digests: np.ndarray
    families: np.ndarray
    places: np.ndarray
    boxes: np.ndarray
    faces: np.ndarray
    labels: Vectors
    votes: Vectors


@dataclasses.dataclass(frozen=True)
class Records:
    """`dataset` is TensorFlow Datasets' own folder inside `path`. `official` splits came with the source.

    With `people`, a record is a picture, and `sizes`, `skipped` and `remarks` count the people in them. The `voted`
    targets have shares as well as labels. `agreement` is the raters', by split and target, as are the
    `counts` of each class. `ranges` are those of the numbers. `root` is the folder that paths are relative to.
    """

    path: Path
    dataset: str
    fingerprint: str
    targets: tuple[Target, ...]
    sizes: dict[str, int]
    official: bool
    skipped: dict[str, int]
    identical: dict[str, int]
    people: bool = False
    remarks: dict[str, int] = dataclasses.field(default_factory=dict)
    voted: tuple[str, ...] = ()
    agreement: dict[str, dict[str, dict[str, float]]] = dataclasses.field(default_factory=dict)
    counts: census.Counts = dataclasses.field(default_factory=dict)
    ranges: census.Figures = dataclasses.field(default_factory=dict)
    root: str = ""
    weight: float = 1.0
    lease: leases.Lease | None = dataclasses.field(default=None, compare=False, repr=False)

    @classmethod
    def open(cls, path: Path) -> "Records":
        try:
            fields = json.loads((path / SUMMARY).read_bytes())
            if (version := fields.pop("format_version")) not in range(1, FORMAT_VERSION + 1):
                raise EmotionError(
                    f"{path} has format {version}, and this release reads up to {FORMAT_VERSION}: upgrade it"
                )
            targets = tuple(map(Target.from_json, fields["targets"]))
            return cls(path, **fields | {"targets": targets, "voted": tuple(fields.get("voted", ()))})
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise EmotionError(f"{path / SUMMARY} is damaged: {error!r}") from error

    @functools.cached_property
    def _builder(self) -> Any:
        import tensorflow_datasets as tfds

        return tfds.builder_from_directory(self.path / self.dataset)

    def stream(self, split: str, span: range | None = None) -> "tf.data.Dataset":
        """A split's records in their stored order, with `image` still encoded and `labels` and `votes` by target."""
        import tensorflow_datasets as tfds

        from emotion_tf.tfrecords.builders import label_key

        records = self._builder.as_dataset(
            split=f"{split}[{span.start}:{span.stop}]" if span else split,
            decoders={"image": tfds.decode.SkipDecoding()},
            read_config=tfds.ReadConfig(try_autocache=False, interleave_cycle_length=1, override_buffer_size=1 << 20),
        )

        def by_name(record: dict[str, Any]) -> dict[str, Any]:
            names = {"labels": [target.name for target in self.targets], "votes": self.voted}
            return record | {key: {name: record[key][label_key(name)] for name in names[key]} for key in names}

        return records.map(by_name)

    def columns(self, split: str) -> Columns:
        import tensorflow as tf

        def of(record: dict[str, Any]) -> Columns:
            people = record.get("people", {"box": tf.constant(_WHOLE), "face": tf.constant(b"")})
            faces = people["face"] != b""
            path, digest, family = (tf.fill(tf.shape(faces), record[name]) for name in ("path", "digest", "family"))
            places = tf.reshape(tf.range(tf.size(faces)), tf.shape(faces))
            return Columns(path, digest, family, places, people["box"], faces, record["labels"], record["votes"])

        with self.reading():
            stream = self.stream(split).map(of)
            batches = list((stream.unbatch() if self.people else stream).batch(_BATCH).as_numpy_iterator())
        return tf.nest.map_structure(lambda *parts: np.concatenate(parts), *batches)

    def pictures(self, split: str, span: range) -> Iterator[tuple[bytes, Vectors]]:
        """Some records' encoded pictures, each with its people's boxes and crops."""
        with self.reading():
            yield from self.stream(split, span).map(lambda x: (x["image"], x.get("people", {}))).as_numpy_iterator()

    def shards(self, split: str) -> list[tuple[str, int]]:
        """Each shard's path and length, in the order that `stream` reads them."""
        info = self._builder.info.splits[split]
        return list(zip(map(os.fspath, info.filepaths), info.shard_lengths, strict=True))

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Explains the failures that a missing or damaged shard causes inside the block."""
        import tensorflow as tf

        try:
            yield
        except (tf.errors.DataLossError, tf.errors.NotFoundError, tf.errors.FailedPreconditionError) as error:
            raise EmotionError(f"the records in {self.path} are damaged or incomplete: delete them") from error

    def describe(self) -> str:
        sizes = ", ".join(f"{count} {split}" for split, count in self.sizes.items())
        rows, how = "People" if self.people else "Pictures", "as given" if self.official else "by content"
        lines = [f"{rows}: {sizes} (split {how})" + (f", at weight {self.weight:g}" if self.weight != 1 else "")]
        lines += [line for target in self.targets for line in census.class_lines(target, self.counts)]
        lines += [
            f"{name}: {own['count']} from {own['low']:.4g} to {own['high']:.4g}" for name, own in self.ranges.items()
        ]
        for split, agreement in self.agreement.items():
            for name, figures in agreement.items():
                shown = ", ".join(f"{figure} {value:.3g}" for figure, value in figures.items())
                lines.append(f"Raters' agreement on {name} in {split}: {shown}")
        if self.skipped:
            lines.append("Skipped: " + ", ".join(f"{count} {reason}" for reason, count in self.skipped.items()))
        if self.remarks:
            lines.append("Kept: " + ", ".join(f"{count} {remark}" for remark, count in self.remarks.items()))
        if self.identical["files"]:
            counts = "Identical files: {files}; {with_other_labels} differ in label, {across_splits} straddle splits"
            lines.append(counts.format(**self.identical))
        return "\n".join(lines)


@dataclasses.dataclass(frozen=True)
class UnwrittenRecords(Records):
    """What a source's records would hold, read from its own files. It cannot be streamed for training."""

    entries: Sequence[survey.Entry] = dataclasses.field(default=(), repr=False)
    spool: object = None

    def columns(self, split: str) -> Columns:
        rows = [(entry, place) for entry in self._entries(split) for place in range(len(entry.examples))]
        people = [entry.people[place] if entry.people else None for entry, place in rows]
        examples, names = [entry.examples[place] for entry, place in rows], [target.name for target in self.targets]
        return Columns(
            np.array([os.fsencode(entry.examples[0].path) for entry, _ in rows], object),
            np.array([entry.digest.encode() for entry, _ in rows], object),
            np.array([entry.family.encode() for entry, _ in rows], object),
            np.array([place for _, place in rows]),
            np.array([person.box if person else _WHOLE for person in people], "f4"),
            np.array([bool(person and person.face) for person in people]),
            {name: np.array([example.labels[name] for example in examples], "f4") for name in names},
            {name: np.array([example.votes[name] for example in examples], "f4") for name in self.voted},
        )

    def pictures(self, split: str, span: range) -> Iterator[tuple[bytes, Vectors]]:
        for entry in self._entries(split)[span.start : span.stop]:
            people = [person.fields() for person in entry.people]
            kinds = {"box": np.float32, "face": object, "portrait": object} if people else {}
            yield (
                entry.file.read_bytes(),
                {key: np.array([x[key] for x in people], kind) for key, kind in kinds.items()},
            )

    def _entries(self, split: str) -> list[survey.Entry]:
        return [entry for entry in self.entries if entry.split == split]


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
