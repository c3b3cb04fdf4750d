"""Rows of records, chosen and labelled for one purpose, with their pictures left on disk."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from PIL import Image

from emotion_tf import labels
from emotion_tf.data.records import Records
from emotion_tf.errors import EmotionError
from emotion_tf.framing import FACE_SIDE
from emotion_tf.labels import Kind, Target
from emotion_tf.tfrecords import splits
from emotion_tf.vectors import Vectors

_BATCH = 4096


@dataclasses.dataclass(frozen=True)
class Rows:
    """Some of one split. The arrays cover the whole split, and `kept` marks the chosen rows.

    A row is a picture, or a person in one. `pictures` are the first 64 bits of each source file's SHA-256,
    `lots` are their families' lots, and `places` count a record's rows from 0.
    """

    records: Records
    split: str
    kept: np.ndarray
    pictures: np.ndarray
    lots: np.ndarray
    places: np.ndarray
    faces: np.ndarray
    labels: Vectors

    @classmethod
    def of(cls, records: Records, split: str) -> "Rows":
        import tensorflow as tf

        def columns(record: dict[str, Any]) -> tuple[Any, ...]:
            if not records.people:
                return record["digest"], record["family"], 0, False, record["labels"]
            faces = record["people"]["face"] != b""
            shared = (tf.fill(tf.shape(faces), record[name]) for name in ("digest", "family"))
            return *shared, tf.range(tf.size(faces)), faces, record["labels"]

        with records.reading():
            stream = records.stream(split).map(columns)
            batches = list((stream.unbatch() if records.people else stream).batch(_BATCH).as_numpy_iterator())
        digests, families, places, faces, found = tf.nest.map_structure(lambda *x: np.concatenate(x), *batches)
        pictures = np.array([int(digest[:16], 16) for digest in digests], np.uint64)
        lots = np.array([splits.lot(family.decode()) for family in families])
        return cls(records, split, np.ones(len(pictures), bool), pictures, lots, places, faces, found)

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


@dataclasses.dataclass(frozen=True)
class Record:
    """A picture and its kept `rows`. Where those are people, each has a box, and a face or else empty bytes."""

    encoded: bytes
    rows: int
    boxes: Sequence[np.ndarray] = ()
    faces: Sequence[bytes] = ()


def face_image(face: bytes) -> Image.Image:
    return Image.frombytes("L", (FACE_SIDE, FACE_SIDE), face).convert("RGB")


def records_of(parts: Sequence[Rows]) -> Iterator[Record]:
    """Reads only the stretch of each split that holds kept rows."""
    for part in filter(len, parts):
        starts = np.flatnonzero(part.places == 0)
        first, last = np.searchsorted(starts, np.flatnonzero(part.kept)[[0, -1]], side="right") - 1
        with part.records.reading():
            stream = part.records.stream(part.split, range(first, last + 1))
            stream = stream.map(lambda record: (record["image"], record.get("people", {})))
            masks = np.split(part.kept, starts[1:])[first : last + 1]
            for (encoded, people), kept in zip(stream.as_numpy_iterator(), masks, strict=True):
                if kept.any():
                    yield Record(encoded, int(kept.sum()), *(people[name][kept] for name in ("box", "face") if people))


def within(parts: Sequence[Rows], span: range) -> list[Rows]:
    """Those of the kept rows whose numbers, counted through all the parts, are in `span`."""
    starts = itertools.accumulate(map(len, parts), initial=0)
    numbers = (start + np.cumsum(part.kept) - 1 for part, start in zip(parts, starts, strict=False))
    return [part.where((span.start <= n) & (n < span.stop)) for part, n in zip(parts, numbers, strict=True)]


def has_face(parts: Sequence[Rows]) -> np.ndarray:
    return np.concatenate([np.empty(0), *(part.faces[part.kept] for part in parts)]).astype("f4")[:, None]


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
