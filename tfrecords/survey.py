"""Opens a listing's files: which can be read, which are identical, and the split of each."""

import collections
import dataclasses
import functools
import hashlib
from collections.abc import Iterator
from pathlib import Path

from emotion_tf import images, parallel, progress
from emotion_tf.errors import EmotionError, PictureError
from emotion_tf.tfrecords import splits
from emotion_tf.tfrecords.listing import Example, Listing

_SHOWN_FAILURES = 10


@dataclasses.dataclass(frozen=True, slots=True)
class Entry:
    """A readable example. `digest` is the SHA-256 of the source file; `file` holds the bytes to store."""

    example: Example
    digest: str
    family: str
    split: str
    file: Path


class Survey:
    def __init__(self, listing: Listing, fractions: splits.Fractions) -> None:
        self.listing = listing
        self.skipped = listing.skipped.copy()
        self._fractions = fractions
        self._digests = []
        with progress.bar("Reading files", len(listing.examples)) as bar:
            for example in listing.examples:
                self._digests.append(_digest(listing.root / example.path))
                bar.update()

    @functools.cached_property
    def fingerprint(self) -> str:
        """Changes with any label, any picture's bytes, or any setting that the records depend on."""
        settings = (images.PIXELS_VERSION, self._fractions, self.listing.targets, sorted(self.listing.skipped.items()))
        digest = hashlib.sha256(ascii(settings).encode())
        for row in zip(self.listing.examples, self._digests, strict=True):
            digest.update(ascii(row).encode())
        return digest.hexdigest()

    def entries(self, spool: Path) -> list[Entry]:
        """Decodes every picture once. Those that need converting for TensorFlow are written to `spool`."""
        readable = list(self._readable(spool))
        if not readable:
            reasons = ", ".join(f"{count} {reason}" for reason, count in self.skipped.items())
            raise EmotionError(f"no picture could be read under {self.listing.root}: {reasons}")
        examples, digests, files = zip(*readable, strict=True)
        families = splits.families(examples, digests)
        assigned = splits.assign(examples, families, self._fractions)
        return list(map(Entry, examples, digests, families, assigned, files))

    def _readable(self, spool: Path) -> Iterator[tuple[Example, str, Path]]:
        def check(row: int) -> Path | PictureError:
            file = self.listing.root / self.listing.examples[row].path
            try:
                picture = images.decode(file)
            except PictureError as error:
                return error
            if not picture.plain_jpeg:
                file = spool / f"{row}.png"
                picture.image.save(file, compress_level=1)
            return file

        failures = 0
        outcomes = parallel.ordered_map(check, range(len(self._digests)), parallel.cores())
        with progress.bar("Checking pictures", len(self._digests)) as bar:
            for example, digest, outcome in zip(self.listing.examples, self._digests, outcomes, strict=True):
                bar.update()
                if isinstance(outcome, Path):
                    yield example, digest, outcome
                    continue
                self.skipped[outcome.reason] += 1
                if (failures := failures + 1) <= _SHOWN_FAILURES:
                    progress.log.warning("Skipping %r: %s", example.path, outcome)


def _digest(path: Path) -> str:
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""  # Decoding fails next, and names the cause.


def count_identical(entries: list[Entry]) -> dict[str, int]:
    """How many files have an identical twin: at all, under another label, and in another split."""
    copies = collections.Counter(entry.digest for entry in entries)
    twins = collections.defaultdict(list)
    for entry in entries:
        if copies[entry.digest] > 1:
            twins[entry.digest].append(entry)
    sets = twins.values()
    return {
        "files": sum(map(len, sets)),
        "with_other_labels": sum(len(same) for same in sets if len({repr(e.example.labels) for e in same}) > 1),
        "across_splits": sum(len(same) for same in sets if len({entry.split for entry in same}) > 1),
    }
