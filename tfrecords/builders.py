"""TensorFlow Datasets builders. After importing this module, `tfds.load` finds them by name."""

import functools
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import tensorflow as tf
import tensorflow_datasets as tfds

from emotion_tf.errors import EmotionError
from emotion_tf.system import progress
from emotion_tf.tfrecords import layouts, splits
from emotion_tf.tfrecords.survey import Entry, Survey

# TensorFlow Datasets holds a whole shard in memory while it writes it.
_SHARD_BYTES = 32 << 20
_SHARD_EXAMPLES = 1024


def label_key(target_name: str) -> str:
    """A target's key in a record. TensorFlow Datasets would read a slash as nesting."""
    return target_name.replace("%", "%25").replace("/", "%2F")


class PictureBuilder(tfds.core.ShardBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """Labelled pictures. A label is a float32 vector, NaN where missing; see `labels.Target`."""

    VERSION = tfds.core.Version("1.0.0")
    layout: ClassVar[str]

    def __init__(self, *, source: str | os.PathLike[str] | Survey | None = None, **kwargs: Any) -> None:
        """`source` may be left out where `data_dir` already holds the records."""
        if isinstance(source, str | os.PathLike):
            options = layouts.SourceOptions()
            source = Survey(layouts.read(self.layout, Path(source), options), options.fractions)
        self.survey = source
        self.entries: list[Entry] = []
        super().__init__(**kwargs)

    def _info(self) -> tfds.core.DatasetInfo:
        if not self.survey:
            return tfds.core.DatasetInfo(builder=self)
        listing = self.survey.listing
        labels = {
            label_key(target.name): tfds.features.Tensor(shape=(len(target.missing),), dtype=tf.float32)
            for target in listing.targets
        }
        features = {name: tfds.features.Text() for name in ("path", "digest", "family")}
        features |= {"image": tfds.features.Image(shape=(None, None, 3)), "labels": labels}
        if votes := {
            label_key(target.name): tfds.features.Tensor(shape=(len(target.classes),), dtype=tf.float32)
            for target in listing.voted
        }:
            features["votes"] = tfds.features.Sequence(votes) if listing.has_people else votes
        if listing.has_people:
            box = tfds.features.Tensor(shape=(4,), dtype=tf.float32)
            crop = tfds.features.Tensor(shape=(), dtype=tf.string)
            person = {"box": box, "face_box": box, "face": crop, "portrait": crop}
            features |= {"people": tfds.features.Sequence(person), "labels": tfds.features.Sequence(labels)}
        return tfds.core.DatasetInfo(builder=self, features=tfds.features.FeaturesDict(features))

    def _download_and_prepare(self, *args: Any, **kwargs: Any) -> None:
        if not self.survey:
            raise EmotionError(f"{self.name} is not prepared yet: pass builder_kwargs={{'source': PATH}}")
        with tempfile.TemporaryDirectory(dir=self.data_dir) as spool:
            self.entries = self.survey.entries(Path(spool))
            with progress.bar("Writing records", len(self.entries)) as self._bar:
                super()._download_and_prepare(*args, **kwargs)

    def _shard_iterators_per_split(self, dl_manager: object) -> dict[str, list[Callable[[], Iterator[Any]]]]:
        # Sorting by digest shuffles the classes together, in the same order every time.
        shuffled = sorted(self.entries, key=lambda entry: entry.digest)
        members = {split: [entry for entry in shuffled if entry.split == split] for split in splits.SPLITS}
        return {
            split: [functools.partial(self._records, shard) for shard in _shards(entries)]
            for split, entries in members.items()
            if entries
        }

    def _records(self, shard: Sequence[Entry]) -> Iterator[tuple[int, dict[str, Any]]]:
        for index, entry in enumerate(shard):
            record: dict[str, Any] = {"digest": entry.digest, "family": entry.family}
            for field in ("labels", "votes") if entry.examples[0].votes else ("labels",):
                rows = [{label_key(k): np.array(v, "f4") for k, v in getattr(x, field).items()} for x in entry.examples]
                record[field] = rows if entry.people else rows[0]
            if entry.people:
                record["people"] = [person.fields() for person in entry.people]
            yield index, record | {"path": os.fsencode(entry.examples[0].path), "image": entry.file.read_bytes()}
            self._bar.update()


def _shards(entries: Sequence[Entry]) -> list[Sequence[Entry]]:
    size = sum(entry.file.stat().st_size for entry in entries)
    count = min(max(size // _SHARD_BYTES, len(entries) // _SHARD_EXAMPLES) + 1, len(entries))
    return [entries[index::count] for index in range(count)]


class ClassFolders(PictureBuilder):
    layout = "folders"


class LabelTable(PictureBuilder):
    layout = "table"


class Emoset(PictureBuilder):
    layout = "emoset"


class Emotic(PictureBuilder):
    layout = "emotic"


class Fer2013(PictureBuilder):
    layout = "fer2013"


class Unbiasedemo(PictureBuilder):
    layout = "unbiasedemo"


class Se30k8(PictureBuilder):
    layout = "se30k8"


BUILDERS = {builder.layout: builder for builder in PictureBuilder.__subclasses__()}
