"""A folder of records: writing one from a source, and streaming it back."""

import collections
import contextlib
import dataclasses
import functools
import hashlib
import io
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from emotion_tf.cache import location
from emotion_tf.errors import EmotionError
from emotion_tf.labels import Target
from emotion_tf.system import atomic
from emotion_tf.system.progress import log
from emotion_tf.tfrecords import layouts, splits, survey

if TYPE_CHECKING:
    import tensorflow as tf

FORMAT_VERSION = 2
SUMMARY = "records.json"


@dataclasses.dataclass(frozen=True)
class Records:
    """`dataset` is TensorFlow Datasets' own folder inside `path`. `official` splits came with the source.

    With `people`, a record is a picture, and `sizes`, `skipped` and `remarks` count the people in them.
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

    @classmethod
    def open(cls, path: Path) -> "Records":
        try:
            fields = json.loads((path / SUMMARY).read_bytes())
            if (version := fields.pop("format_version")) not in range(1, FORMAT_VERSION + 1):
                raise EmotionError(
                    f"{path} has format {version}, and this release reads up to {FORMAT_VERSION}: upgrade it"
                )
            return cls(path, **fields | {"targets": tuple(map(Target.from_json, fields["targets"]))})
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise EmotionError(f"{path / SUMMARY} is damaged: {error!r}") from error

    @functools.cached_property
    def _builder(self) -> Any:
        import tensorflow_datasets as tfds

        return tfds.builder_from_directory(self.path / self.dataset)

    def stream(self, split: str, span: range | None = None) -> "tf.data.Dataset":
        """A split's records in their stored order, with `image` still encoded and `labels` by target name."""
        import tensorflow_datasets as tfds

        from emotion_tf.tfrecords.builders import label_key

        records = self._builder.as_dataset(
            split=f"{split}[{span.start}:{span.stop}]" if span else split,
            decoders={"image": tfds.decode.SkipDecoding()},
            read_config=tfds.ReadConfig(try_autocache=False, interleave_cycle_length=1, override_buffer_size=1 << 20),
        )

        def by_name(record: dict[str, Any]) -> dict[str, Any]:
            return record | {"labels": {t.name: record["labels"][label_key(t.name)] for t in self.targets}}

        return records.map(by_name)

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
        lines = [f"{rows}: {sizes} (split {how})"]
        if self.skipped:
            lines.append("Skipped: " + ", ".join(f"{count} {reason}" for reason, count in self.skipped.items()))
        if self.remarks:
            lines.append("Kept: " + ", ".join(f"{count} {remark}" for remark, count in self.remarks.items()))
        if self.identical["files"]:
            counts = "Identical files: {files}; {with_other_labels} differ in label, {across_splits} straddle splits"
            lines.append(counts.format(**self.identical))
        return "\n".join(lines)


def prepare(layout: str, source: Path, path: Path, options: layouts.SourceOptions, overwrite: bool = False) -> Records:
    """Writes a source's records to `path`, unless those there were made from the very same data."""
    with atomic.locked(path):
        return _prepare(layout, source, path, options, overwrite)


def _prepare(layout: str, source: Path, path: Path, options: layouts.SourceOptions, overwrite: bool) -> Records:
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


def open_or_prepare(data: Path, options: layouts.SourceOptions) -> Records:
    """Records as they are, or a source's records from the cache, made afresh if the source has changed."""
    if (data / SUMMARY).exists():
        records = Records.open(data)
    else:
        layout = layouts.layout_of(data)
        surveyed = _survey(layout, data, options)
        slot = location.writable("records") / hashlib.sha256(ascii((data.resolve(), options)).encode()).hexdigest()[:24]
        slot.mkdir(mode=0o700, exist_ok=True)  # It will hold copies of the user's pictures.
        path = slot / f"{surveyed.fingerprint[:24]}.{FORMAT_VERSION}"
        with atomic.locked(slot, wait=True):
            records = Records.open(path) if (path / SUMMARY).exists() else _write(layout, surveyed, path)
            for outdated in set(slot.iterdir()) - {path}:
                shutil.rmtree(outdated, ignore_errors=True)
    log.info("%s", records.describe())
    return records


def _survey(layout: str, source: Path, options: layouts.SourceOptions) -> survey.Survey:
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
        sizes = collections.Counter(entry.split for entry in builder.entries for _ in entry.examples)
        records = Records(
            path,
            dataset=Path(builder.data_dir).relative_to(scratch).as_posix(),
            fingerprint=surveyed.fingerprint,
            targets=surveyed.listing.targets,
            sizes={split: sizes[split] for split in splits.SPLITS if sizes[split]},
            official=any(entry.examples[0].split for entry in builder.entries),
            skipped=dict(surveyed.skipped),
            identical=survey.count_identical(builder.entries),
            people=surveyed.listing.has_people,
            remarks=dict(+surveyed.remarks),
        )
        fields = {"format_version": FORMAT_VERSION, **dataclasses.asdict(records)}
        del fields["path"]
        (scratch / SUMMARY).write_text(json.dumps(fields, indent=1))
    return records
