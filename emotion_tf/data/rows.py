"""Rows of records, chosen and labelled for one purpose, with their pictures left on disk."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from emotion_tf import labels
from emotion_tf.data.records import Records
from emotion_tf.errors import EmotionError
from emotion_tf.labels import Kind, Target
from emotion_tf.store import Vectors
from emotion_tf.tfrecords import splits

_BATCH = 4096


@dataclasses.dataclass(frozen=True)
class Rows:
    """Some of one split. The arrays cover the whole split, and `kept` marks the chosen rows.

    `pictures` are the first 64 bits of each source file's SHA-256; `lots` are their families' lots.
    """

    records: Records
    split: str
    kept: np.ndarray
    pictures: np.ndarray
    lots: np.ndarray
    labels: Vectors

    @classmethod
    def of(cls, records: Records, split: str) -> "Rows":
        stream = records.stream(split).map(lambda record: (record["digest"], record["family"], record["labels"]))
        with records.reading():
            digests, families, batches = zip(*stream.batch(_BATCH).as_numpy_iterator(), strict=True)
        pictures = np.array([int(digest[:16], 16) for digest in itertools.chain(*digests)], np.uint64)
        lots = np.array([splits.lot(family.decode()) for family in itertools.chain(*families)])
        found = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
        return cls(records, split, np.ones(len(pictures), bool), pictures, lots, found)

    def __len__(self) -> int:
        return int(self.kept.sum())

    def where(self, condition: np.ndarray) -> "Rows":
        return dataclasses.replace(self, kept=self.kept & condition)

    def labels_as(self, target: Target) -> np.ndarray:
        """The whole split's labels in `target`'s class order; missing if the records lack that target."""
        own = next((own for own in self.records.targets if own.name == target.name), None)
        if own is None:
            return np.full((len(self.kept), len(target.missing)), np.nan, "f4")
        return translate(self.labels[own.name], own, target)


def encoded_pictures(parts: Sequence[Rows]) -> Iterator[bytes]:
    for part in parts:
        with part.records.reading():
            stream = part.records.stream(part.split).map(lambda record: record["image"])
            yield from itertools.compress(stream.as_numpy_iterator(), part.kept)


def pictures_of(parts: Sequence[Rows]) -> np.ndarray:
    return np.concatenate([np.empty(0, np.uint64), *(part.pictures[part.kept] for part in parts)])


def labels_of(parts: Sequence[Rows], target: Target) -> np.ndarray:
    return np.concatenate([part.labels_as(target)[part.kept] for part in parts])


def translate(values: np.ndarray, source: Target, target: Target) -> np.ndarray:
    """Labels moved from one class order to another, by name."""
    if source.kind is not target.kind:
        raise EmotionError(f"{source.name!r} is a {source.kind} target in the data, but a {target.kind} in the model")
    positions = source.positions_in(target)
    if unknown := [name for name, position in zip(source.classes, positions, strict=True) if position is None]:
        raise EmotionError(
            f"the data has classes that the model lacks: {', '.join(unknown[:10])}. "
            f"The model's are {', '.join(target.classes[:30])}"
        )
    if target.kind is Kind.NUMBER:
        return values
    if target.kind is Kind.CLASS:
        return np.array([*positions, np.nan], "f4")[np.nan_to_num(values, nan=-1).astype(int)]
    moved = np.full((len(values), len(target.classes)), np.nan, np.float32)
    moved[:, np.array(positions)] = values
    return moved


def merge_targets(sets: Sequence[Records]) -> tuple[Target, ...]:
    """Every target once. Sets that share a target's name share the target, with all their classes."""
    merged: dict[str, Target] = {}
    for target in (target for records in sets for target in records.targets):
        first = merged.setdefault(target.name, target)
        if (first.kind, first.bounds) != (target.kind, target.bounds):
            raise EmotionError(f"the data sets disagree on what {target.name!r} is: its kind or its scale differs")
        if first.classes != target.classes:
            merged[target.name] = dataclasses.replace(
                first, classes=labels.distinct_classes(first.classes + target.classes)
            )
    return tuple(merged.values())
