"""Records that are read from a source's own files, which needs no TensorFlow."""

import dataclasses
import os
from collections.abc import Iterator, Sequence

import numpy as np

from emotion_tf.data.records import WHOLE, Columns, Records
from emotion_tf.tfrecords import survey
from emotion_tf.vectors import Vectors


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
            np.array([person.box if person else WHOLE for person in people], "f4"),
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
