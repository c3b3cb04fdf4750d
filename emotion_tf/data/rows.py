"""Rows of records, chosen and labelled for one purpose, with their pictures left on disk."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from PIL import Image

from emotion_tf.data import targets
from emotion_tf.data.records import Records
from emotion_tf.framing import FACE_SIDE
from emotion_tf.labels import Target
from emotion_tf.media import images
from emotion_tf.tfrecords import splits
from emotion_tf.vectors import Vectors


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
    votes: Vectors
    paths: np.ndarray
    boxes: np.ndarray

    @classmethod
    def of(cls, records: Records, split: str) -> "Rows":
        found = records.columns(split)
        pictures = np.array([int(digest[:16], 16) for digest in found.digests], np.uint64)
        lots, kept = np.array([splits.lot(family.decode()) for family in found.families]), np.ones(len(pictures), bool)
        own = found.places, found.faces, found.labels, found.votes, found.paths, found.boxes
        return cls(records, split, kept, pictures, lots, *own)

    def __len__(self) -> int:
        return int(self.kept.sum())

    def where(self, condition: np.ndarray) -> "Rows":
        return dataclasses.replace(self, kept=self.kept & condition)

    def labels_as(self, own: Target, target: Target, offered_all: bool) -> np.ndarray:
        """The kept rows' votes, or else labels, of one of the records' `own` targets, as those of a model's."""
        return targets.translate(self.votes.get(own.name, self.labels[own.name])[self.kept], own, target, offered_all)


@dataclasses.dataclass(frozen=True)
class Record:
    """A picture and its kept `rows`. Where those are people, each has a box, and a face or else empty bytes."""

    encoded: bytes
    rows: int
    boxes: Sequence[np.ndarray] = ()
    faces: Sequence[bytes] = ()
    portraits: Sequence[bytes] = ()

    def face_for(self, person: int, portrait: bool) -> tuple[bytes, Callable[[], Image.Image] | None]:
        """A person's crop, as stored and as a picture. Records before format 3 have only the grey one."""
        if portrait and len(self.portraits) and (encoded := self.portraits[person]):
            return encoded, lambda: images.decode(encoded).image
        return (grey := self.faces[person]), functools.partial(face_image, grey) if grey else None


def face_image(face: bytes) -> Image.Image:
    return Image.frombytes("L", (FACE_SIDE, FACE_SIDE), face).convert("RGB")


def records_of(parts: Sequence[Rows]) -> Iterator[Record]:
    """Reads only the stretch of each split that holds kept rows."""
    for part in filter(len, parts):
        starts = np.flatnonzero(part.places == 0)
        first, last = np.searchsorted(starts, np.flatnonzero(part.kept)[[0, -1]], side="right") - 1
        masks = np.split(part.kept, starts[1:])[first : last + 1]
        for (encoded, people), kept in zip(
            part.records.pictures(part.split, range(first, last + 1)), masks, strict=True
        ):
            if kept.any():
                crops = (people[name][kept] for name in ("box", "face", "portrait") if name in people)
                yield Record(encoded, int(kept.sum()), *crops)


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
    """In `target`'s class order, and missing where a set lacks that target."""
    theirs = {id(part.records): part.records.targets for part in parts}
    found = []
    for part in parts:
        if own := next((own for own in part.records.targets if own.name == target.name), None):
            others = [t for key, each in theirs.items() for t in each if key != id(part.records) and t.name == own.name]
            found.append(part.labels_as(own, target, targets.offered_all(own, others)))
        else:
            found.append(np.full((len(part), len(target.missing)), np.nan, "f4"))
    if len({labels.shape[1] for labels in found}) > 1:
        found = list(map(target.shares, found))
    return np.concatenate(found)


def weights_of(parts: Sequence[Rows]) -> np.ndarray:
    return np.concatenate([np.full(len(part), part.records.weight, "f4") for part in parts])
