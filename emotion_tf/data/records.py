"""A folder of records: what it holds, and streaming it back."""

import contextlib
import dataclasses
import functools
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from emotion_tf.data import census, leases
from emotion_tf.errors import EmotionError
from emotion_tf.labels import Target
from emotion_tf.vectors import Vectors

if TYPE_CHECKING:
    import tensorflow as tf

FORMAT_VERSION = 3
SUMMARY = "records.json"
_BATCH, WHOLE = 4096, (0.0, 0.0, 1.0, 1.0)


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
            people = record.get("people", {"box": tf.constant(WHOLE), "face": tf.constant(b"")})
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
